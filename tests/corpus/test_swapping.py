"""Swapping spans among training sentences."""

import random

import pytest

from ncrft_allennlp.corpus import Sentence, read_sentences, spans_of
from ncrft_allennlp.corpus.swapping import swap_spans
from tests.support import DEMO


def mentions(sentence):
    return [(label, *sentence.tokens[start:end]) for start, end, label in spans_of(sentence.tags)]


def frame(sentence):
    """The words outside spans, with each span's type in its place."""
    pairs = zip(sentence.tokens, sentence.tags, strict=True)
    return [token if tag == "O" else tag for token, tag in pairs if not tag.startswith("I-")]


def test_only_the_words_of_spans_change_and_only_to_those_of_their_type():
    random.seed(0)
    old = list(read_sentences(DEMO / "train.conll"))
    new = list(swap_spans(old, 0.3))
    before, after = ([each for one in corpus for each in mentions(one)] for corpus in (old, new))
    assert list(map(frame, new)) == list(map(frame, old))
    assert set(after) <= set(before)
    assert sum(map(tuple.__ne__, before, after)) / len(before) == pytest.approx(0.3, abs=0.05)
    assert old == list(read_sentences(DEMO / "train.conll"))


def test_a_span_that_may_go_on_neither_moves_nor_gives_way():
    random.seed(0)
    whole = Sentence(["Ana", "left"], ["B-PER", "O"], True)
    unsure = Sentence(["Bo", "Li", "and", "so", "Cy"], ["B-PER", None, "O", None, "I-PER"], True)
    assert list(swap_spans([whole, unsure] * 20, 1)) == [whole, unsure] * 20


def test_plain_tags_are_no_spans():
    plain = [Sentence([word], ["B-X"], False) for word in "abcdef"]
    assert list(swap_spans(plain, 1)) == plain
