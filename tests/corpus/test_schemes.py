import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from ncrft_allennlp import UserError
from ncrft_allennlp.corpus import Span, convert_tags, spans_of, tags_of

LOSSLESS = ["IOB1", "IOB2", "BIOES", "BILOU", "BMES"]
SPANS = [Span(0, 3, "a-b"), Span(3, 4, "a-b"), Span(5, 7, "C"), Span(7, 8, "a-b")]
seeded = settings(derandomize=True, deadline=None, database=None)


@st.composite
def spans_and_length(draw):
    pieces = draw(st.lists(st.tuples(st.integers(1, 4), st.sampled_from([None, "A", "B", "x-y", ""]))))
    spans, length = [], 0
    for size, label in pieces:
        if label is not None:
            spans.append(Span(length, length + size, label))
        length += size
    return spans, length


@pytest.mark.parametrize(
    "scheme, prefixes",
    [
        ("IO", "IIIIOIII"),
        ("IOB1", "IIIBOIII"),
        ("IOB2", "BIIBOBIB"),
        ("BIOES", "BIESOBES"),
        ("BILOU", "BILUOBLU"),
        ("bioul", "BILUOBLU"),
        ("BMES", "BMESOBES"),
    ],
)
def test_each_scheme_is_written_as_defined(scheme, prefixes):
    labels = ["-a-b"] * 4 + ["", "-C", "-C", "-a-b"]
    assert tags_of(SPANS, 8, scheme) == [prefix + label for prefix, label in zip(prefixes, labels)]


@seeded
@given(spans_and_length(), st.sampled_from(LOSSLESS), st.sampled_from(LOSSLESS))
def test_conversions_round_trip(case, one, other):
    spans, length = case
    tags = tags_of(spans, length, one)
    assert spans_of(convert_tags(tags, other)) == spans
    assert convert_tags(convert_tags(tags, other), one) == tags


@seeded
@given(st.lists(st.sampled_from(["O"] + [f"{prefix}-{label}" for prefix in "BIES" for label in "XY"])))
def test_any_tags_are_read_as_seqeval_reads_them(tags):
    assert spans_of(tags) == [(start, last + 1, label) for label, start, last in get_entities(tags)]


def test_prefixes_in_lower_case_and_tags_that_are_no_span():
    assert spans_of(["b-x", "i-x", "IN", "I-x", None, "i_x", "o"]) == [(0, 2, "x"), (3, 4, "x"), (5, 6, "x")]


@pytest.mark.parametrize(
    "tags, scheme, expected",
    [
        ("? I-X O I-X", "IOB2", "? I-X O B-X"),
        ("? E-X ? S-X", "IOB2", "? I-X ? B-X"),
        ("B-X ? I-X O", "BIOES", "B-X ? E-X O"),
        ("? I-X ? S-X ?", "BILOU", "? I-X ? U-X ?"),
        ("? B-X B-X ? I-X", "IOB1", "? B-X B-X ? I-X"),
    ],
)
def test_a_span_beside_an_unknown_tag_stays_open(tags, scheme, expected):
    converted = convert_tags([None if tag == "?" else tag for tag in tags.split()], scheme)
    assert [tag or "?" for tag in converted] == expected.split()


def test_unknown_scheme():
    with pytest.raises(UserError, match="IOB2"):
        tags_of([], 0, "XYZ")
