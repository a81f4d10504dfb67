"""How a model's search and confidences do on a tagged file. Nothing here is timed."""

import argparse
import math

from benchmarks.corpora import joined
from ncrft_allennlp import Tagger
from ncrft_allennlp.corpus import Scorer, Sentence, read_sentences, spans_of
from ncrft_allennlp.experiments.calibration import calibration_error


def describe(tagger: Tagger, sentences: list[Sentence]) -> str:
    scorer, confidences, right = Scorer(spans=True), [], []
    for sentence, result in zip(sentences, tagger.tag([sentence.tokens for sentence in sentences])):
        scorer.add(sentence.tags, result.tags)
        gold = set(spans_of(sentence.tags))
        confidences += [span.confidence for span in result.spans]
        right += [(span.start, span.end, span.label) in gold for span in result.spans]
    f1 = 100 * scorer.metrics()["f1-measure-overall"]
    return f"F1 {f1:.2f}, span calibration error {calibration_error(confidences, right):.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--margins", type=float, nargs="*", default=[], help="to try beside the default")
    args = parser.parse_args()
    tagger, sentences = Tagger.load(args.model), list(read_sentences(args.file))
    words = [sentence.tokens for sentence in sentences]
    full = [result.tags for result in tagger.stream(words, beam=512, margin=math.inf)]
    for margin in [None, *args.margins]:
        differing = sum(one.tags != tags for one, tags in zip(tagger.stream(words, margin=margin), full))
        print(
            f"margin {margin or 'default'}: {differing} of {len(words)} differ from width 512 with no margin"
        )
    if sentences[0].has_spans:
        print("sentences:", describe(tagger, sentences))
        print("40 joined into one:", describe(tagger, joined(sentences, 40)))


if __name__ == "__main__":
    main()
