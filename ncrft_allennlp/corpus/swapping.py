"""New training sentences from old ones, by swapping spans of one type among them."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ncrft_allennlp.corpus.schemes import Span, spans_of, tags_of
from ncrft_allennlp.corpus.scoring import is_judged
from ncrft_allennlp.corpus.sentence import Sentence


def _whole_spans(sentence: Sentence) -> list[Span]:
    """A span beside an unknown tag may go on there, so it neither moves nor gives way."""
    tags = sentence.tags if sentence.has_spans and sentence.tags else []
    return [span for span in spans_of(tags) if is_judged(span, tags)]


def swap_spans(sentences: Sequence[Sentence], rate: float) -> Iterator[Sentence]:
    """Each sentence, with this share of its spans replaced. One that keeps them all is not copied."""
    spans, pools = list(map(_whole_spans, sentences)), defaultdict(list)
    for sentence, own in zip(sentences, spans):
        for start, end, label in own:
            pools[label].append(sentence.tokens[start:end])
    for sentence, own in zip(sentences, spans):
        chosen = [(span, random.choice(pools[span.label])) for span in own if random.random() < rate]
        yield _replaced(sentence, chosen) if chosen else sentence


def _replaced(sentence: Sentence, replacements: list[tuple[Span, list[str]]]) -> Sentence:
    tokens, tags = list(sentence.tokens), list(sentence.tags or [])
    for (start, end, label), words in reversed(replacements):
        tokens[start:end] = words
        tags[start:end] = tags_of([Span(0, len(words), label)], len(words))
    return Sentence(tokens, tags, True, sentence.path, sentence.line)
