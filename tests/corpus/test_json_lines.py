import pytest

from ncrft_allennlp import UserError
from ncrft_allennlp.corpus import sentence_from_json, span_records, spans_of


def test_other_keys_are_kept():
    sentence = sentence_from_json({"id": 7, "tokens": ["a"], "known_tags": [None], "tags": "ignored"})
    assert (sentence.tokens, sentence.tags, sentence.fields) == (["a"], None, {"id": 7, "known_tags": [None]})


@pytest.mark.parametrize("record", [{"tokens": []}, {"text": ""}, {"sentence": " "}])
def test_empty_input_can_be_tagged_but_not_trained_on(record):
    assert sentence_from_json(record).tokens == []
    with pytest.raises(UserError, match="empty"):
        sentence_from_json({**record, "tags": []}, tagged=True)


def test_a_span_that_ends_inside_a_token_splits_it():
    text = "😀 proOslonian"
    record = {"text": text, "spans": [{"start": 5, "end": 9.0, "label": "LOC"}]}
    sentence = sentence_from_json(record, tagged=True, tokenize=lambda _: [(0, 1), (2, 13)])
    assert sentence.tokens == ["😀", "pro", "Oslo", "nian"]
    assert span_records(sentence, spans_of(sentence.tags)) == [
        {"start": 2, "end": 3, "label": "LOC", "text": "Oslo", "start_char": 5, "end_char": 9}
    ]


def test_spans_over_tokens():
    sentence = sentence_from_json({"tokens": ["a", "b", "c"], "spans": [[1, 3, "X"]]}, tagged=True)
    assert span_records(sentence, spans_of(sentence.tags)) == [
        {"start": 1, "end": 3, "label": "X", "text": "b c"}
    ]


def test_token_objects_beside_the_text():
    record = {"text": "a b", "tokens": [{"text": "a"}, {"text": "b"}], "spans": [[2, 3, "X"]]}
    assert sentence_from_json(record, tagged=True).tags == ["O", "B-X"]


@pytest.mark.parametrize(
    "record, message",
    [
        ("text", "expected an object"),
        ({"words": ["a"]}, "there is no"),
        ({"tokens": "a b", "tags": []}, "list of strings"),
        ({"tokens": ["a", 1], "tags": []}, "item 1"),
        ({"text": ["a"], "tags": []}, "must be a string"),
        ({"text": "\ud83d", "tags": []}, "half of a character"),
        ({"text": "a"}, "there is no"),
        ({"tokens": ["a"], "tags": "O"}, "must be a list"),
        ({"tokens": ["a"], "tags": [True]}, "strings or null"),
        ({"text": "a b", "spans": [[0, 9, "X"]]}, "runs past"),
        ({"text": "a b", "spans": [[1, 1, "X"]]}, "end after"),
        ({"text": "a b", "spans": [[1, 2, "X"]]}, "only spaces"),
        ({"text": "a b", "spans": [{"start": "0", "end": 1, "label": "X"}]}, "a span is"),
        ({"text": "a b", "tokens": ["a", "b"], "spans": [[0, 1, "X"]]}, "either"),
    ],
)
def test_bad_records(record, message):
    with pytest.raises(UserError, match=f"in.jsonl, line 4: .*{message}"):
        sentence_from_json(record, tagged=True, path="in.jsonl", line=4)
