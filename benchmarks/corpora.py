"""Corpora derived from others, or invented, for the benchmarks: `python -m benchmarks.corpora KIND ...`."""

import argparse
import random
import sys
from collections.abc import Iterable, Iterator
from itertools import chain

from more_itertools import chunked

from ncrft_allennlp.corpus import Sentence, read_sentences, spans_of, tags_of, write_conll


def joined(sentences: Iterable[Sentence], count: int) -> list[Sentence]:
    """Every `count` sentences as one."""
    return [
        Sentence([token for one in group for token in one.tokens], [tag for one in group for tag in one.tags])
        for group in chunked(sentences, count)
    ]


def recut(sentences: list[Sentence], length: int) -> list[list[str]]:
    """The same tokens in sequences of one length."""
    tokens = chain.from_iterable(sentence.tokens for sentence in sentences)
    return [piece for piece in chunked(tokens, length) if len(piece) == length]


def half_hidden(sentences: Iterable[Sentence], filler: str, share_of_outside: float) -> Iterator[Sentence]:
    """Half of the spans, and a share of the O tags, replaced by `filler`."""
    draw = random.Random(0)
    for sentence in sentences:
        tags = [filler if draw.random() < share_of_outside and tag == "O" else tag for tag in sentence.tags]
        for start, end, _ in spans_of(sentence.tags):
            if draw.random() < 0.5:
                tags[start:end] = [filler] * (end - start)
        yield Sentence(sentence.tokens, tags)


def many_labels(count: int, seed: int) -> Iterator[Sentence]:
    """1,001 labels: 250 types, each with a few names of its own."""
    draw = random.Random(seed)
    for _ in range(count):
        tokens, spans = [], []
        for _ in range(3):
            tokens += [f"w{_letters(draw.randrange(50))}" for _ in range(draw.randint(1, 4))]
            kind, length = draw.randrange(250), draw.randint(1, 3)
            spans.append((len(tokens), len(tokens) + length, f"T{kind}"))
            tokens += [f"{_letters(kind)}-{draw.choice('xyz')}" for _ in range(length)]
        yield Sentence(tokens, tags_of(spans, len(tokens)))


def _letters(number: int) -> str:
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = parser.add_subparsers(required=True)
    hide = kinds.add_parser("hide", help="hide half of a corpus's spans")
    hide.add_argument("file")
    hide.add_argument("filler", choices=["?", "O"])
    hide.add_argument("--outside", type=float, default=0.0, help="hide this share of the O tags too")
    hide.set_defaults(make=lambda args: half_hidden(read_sentences(args.file), args.filler, args.outside))
    labels = kinds.add_parser("labels", help="invent a corpus with 1,001 labels")
    labels.add_argument("sentences", type=int)
    labels.set_defaults(make=lambda args: many_labels(args.sentences, seed=args.sentences))
    args = parser.parse_args()
    write_conll(((one, one.tags) for one in args.make(args)), sys.stdout)


if __name__ == "__main__":
    main()
