"""Sentences from JSON objects and from raw text."""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any

from ncrft_allennlp.corpus.limits import MAX_LINE_LENGTH, MAX_SEQUENCE_LENGTH, sequence_too_long
from ncrft_allennlp.corpus.options import DEFAULT_COLUMN, PLAIN, VERBATIM, ReadOptions
from ncrft_allennlp.corpus.schemes import Span, tags_of
from ncrft_allennlp.corpus.sentence import Sentence, Tokenize, place, quoted
from ncrft_allennlp.errors import UserError

_INPUT_KEYS = ("tokens", "sentence", "text")
_ANNOTATION_KEYS = ("tags", "ner_tags", "spans", "labels", "entities", "label")
_OUTPUT_KEYS = ("tags", "spans")
_SPAN_KEYS = (("start_char", "start", "start_offset"), ("end_char", "end", "end_offset"), ("label", "type"))


def read_json_lines(
    lines: Iterable[str], options: ReadOptions, tagged: bool, tokenize: Tokenize | None, path: str
) -> Iterator[Sentence]:
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError) as error:
            reason = (
                f"{error.msg}, column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too big"
            )
            raise UserError(
                f"{place(path, number)}: this is not JSON ({reason}). Put one whole object on each line; "
                "jq -c '.[]' does that for an array."
            ) from None
        yield parse_record(record, options, tagged, tokenize, path, number)


def read_text(lines: Iterable[str], tokenize: Tokenize | None, path: str) -> Iterator[Sentence]:
    """One sequence for each line that is not blank."""
    for number, line in enumerate(lines, start=1):
        if line.strip():
            sentence = Sentence([], path=path, line=number)
            _set_text(sentence, line, tokenize, cuts=[])
            yield sentence


def parse_record(
    record: Any, options: ReadOptions, tagged: bool, tokenize: Tokenize | None, path: str, line: int
) -> Sentence:
    """A sentence with `written_tags`, and with `tags` too if the record gives spans."""
    sentence = Sentence([], path=path, line=line, record=record)
    if not isinstance(record, dict):
        cure = (
            "; jq -c '.[]' puts each object of an array on its own line" if isinstance(record, list) else ""
        )
        raise _error(sentence, f'expected an object such as {{"text": "..."}}, not {quoted(record)}{cure}.')
    input_key = _input_key(sentence, record, options)
    tag_key = _annotation_key(sentence, record, options) if tagged else None
    sentence.fields = {
        key: value for key, value in record.items() if key not in (input_key, tag_key, *_OUTPUT_KEYS)
    }
    annotation = record[tag_key] if tag_key else []
    spans = _spans(sentence, annotation) if tag_key and _holds_spans(tag_key, annotation) else None
    if input_key == "tokens" or (input_key not in _INPUT_KEYS and isinstance(record[input_key], list)):
        _set_tokens(sentence, record[input_key], input_key)
    elif isinstance(record[input_key], str):
        _set_text(sentence, record[input_key], tokenize, [cut for span in spans or [] for cut in span[:2]])
    else:
        raise _error(sentence, f'"{input_key}" must be a string, not {quoted(record[input_key])}.')
    if tagged and not sentence.tokens:
        raise _error(sentence, f'"{input_key}" is empty. Remove the line.')
    if spans is not None:
        sentence.has_spans = True
        sentence.tags = sentence.written_tags = [
            *tags_of(_token_spans(sentence, spans), len(sentence.tokens))
        ]
    elif tag_key:
        sentence.written_tags = _tags(sentence, annotation, tag_key, options)
    if sentence.text is None:
        _locate_tokens(sentence, record.get("text", record.get("sentence")))
    return sentence


def _locate_tokens(sentence: Sentence, text: Any) -> None:
    """Give offsets to tokens that come beside the very text that they were cut from."""
    if not isinstance(text, str):
        return
    offsets, end = [], 0
    for token in sentence.tokens:
        start = text.find(token, end)
        if start < 0 or text[end:start].strip():
            return
        end = start + len(token)
        offsets.append((start, end))
    sentence.text, sentence.offsets = text, offsets


def _input_key(sentence: Sentence, record: dict[str, Any], options: ReadOptions) -> str:
    if isinstance(options.token_column, str) and options.token_column != DEFAULT_COLUMN:
        return _first_key(sentence, record, [options.token_column], "Check --token-column.")
    tokens = record.get("tokens")
    # Annotation tools put token objects beside the text that their spans refer to.
    has_token_objects = (
        isinstance(tokens, list) and tokens and isinstance(tokens[0], dict) and "text" in record
    )
    keys = _INPUT_KEYS[1:] if has_token_objects else _INPUT_KEYS
    return _first_key(sentence, record, keys, "Add one, or name the key with --token-column.")


def _annotation_key(sentence: Sentence, record: dict[str, Any], options: ReadOptions) -> str:
    named = isinstance(options.tag_column, str) and options.tag_column != DEFAULT_COLUMN
    keys = [str(options.tag_column)] if named else _ANNOTATION_KEYS
    key = _first_key(sentence, record, keys, "Name the key with --tag-column, or say --tag-column none.")
    if not isinstance(record[key], list):
        raise _error(sentence, f'"{key}" must be a list, not {quoted(record[key])}.')
    return key


def _first_key(sentence: Sentence, record: dict[str, Any], keys: Iterable[str], cure: str) -> str:
    present = [key for key in keys if key in record]
    if not present:
        wanted = " or ".join(f'"{key}"' for key in list(keys)[:3])
        raise _error(sentence, f"there is no {wanted} among the keys {quoted(list(record))}. {cure}")
    return next((key for key in present if record[key] is not None), present[0])


def _holds_spans(key: str, annotation: Any) -> bool:
    if key in ("tags", "ner_tags"):
        return False
    return key == "spans" or not annotation or isinstance(annotation[0], dict | list)


def _set_tokens(sentence: Sentence, tokens: Any, key: str) -> None:
    if not isinstance(tokens, list | tuple):
        raise _error(
            sentence, f'"{key}" must be a list of strings, not {quoted(tokens)}. Raw text is "text".'
        )
    if len(tokens) > MAX_SEQUENCE_LENGTH:
        raise sequence_too_long(sentence.where())
    for index, token in enumerate(tokens):
        if not isinstance(token, str) or not token:
            raise _error(sentence, f'"{key}" must be non-empty strings, but item {index} is {quoted(token)}.')
    _refuse_surrogates(sentence, "".join(tokens))
    sentence.tokens = list(tokens)


def _set_text(sentence: Sentence, text: str, tokenize: Tokenize | None, cuts: list[int]) -> None:
    if len(text) > MAX_LINE_LENGTH:
        raise _error(sentence, f"the text is over the limit of {MAX_LINE_LENGTH:,} characters. Split it.")
    _refuse_surrogates(sentence, text)
    tokenize = tokenize or _default_tokenize()
    # Ever longer beginnings show that a text has too many tokens before they can fill the memory.
    length = 2 * MAX_SEQUENCE_LENGTH
    while length < len(text) and len(tokenize(text[:length])) <= MAX_SEQUENCE_LENGTH:
        length *= 2
    if length < len(text):
        raise sequence_too_long(sentence.where())
    offsets = tokenize(text)
    if cuts:
        offsets = [piece for start, end in offsets for piece in _cut(start, end, cuts)]
    if len(offsets) > MAX_SEQUENCE_LENGTH:
        raise sequence_too_long(sentence.where())
    sentence.text, sentence.offsets = text, offsets
    sentence.tokens = [text[start:end] for start, end in offsets]


@cache
def _default_tokenize() -> Tokenize:
    from ncrft_allennlp.corpus.tokenizer import Tokenizer

    return Tokenizer().offsets


def _cut(start: int, end: int, cuts: list[int]) -> Iterable[tuple[int, int]]:
    """A token's pieces, when it is split at the sorted `cuts` that fall inside it."""
    inside = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
    return pairwise([start, *dict.fromkeys(inside), end])


def _refuse_surrogates(sentence: Sentence, text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise _error(sentence, f"{text[error.start]!a} is half of a character. Remove it.") from None


def _tags(sentence: Sentence, tags: list[Any], key: str, options: ReadOptions) -> list[str | None]:
    if len(tags) != len(sentence.tokens):
        raise _error(
            sentence,
            f'there are {len(sentence.tokens)} tokens but {len(tags)} "{key}". Give each token one tag.',
        )
    for tag in tags:
        if type(tag) is int and options.scheme not in (PLAIN, VERBATIM):
            raise _error(
                sentence,
                f'"{key}" holds numbers, which do not say where spans are. Replace them with their names, '
                "such as B-PER, or read them as they are with --scheme plain.",
            )
        if not (tag is None or type(tag) is int or (isinstance(tag, str) and tag.strip())):
            raise _error(sentence, f'"{key}" must be non-empty strings or null, not {quoted(tag)}.')
    return [None if tag is None else str(tag).strip() for tag in tags]


def _spans(sentence: Sentence, items: Any) -> list[Span]:
    """Spans in order, in the record's own unit: characters for text, and otherwise tokens."""
    spans = sorted(_span(sentence, item) for item in items)
    for before, after in pairwise(spans):
        if after.start < before.end:
            raise _error(
                sentence,
                f"the spans {quoted(list(before))} and {quoted(list(after))} overlap. "
                "A token has one tag, so keep one of them.",
            )
    return spans


def _span(sentence: Sentence, item: Any) -> Span:
    parts = item
    if isinstance(item, dict):
        parts = [next((item[key] for key in keys if key in item), None) for keys in _SPAN_KEYS]
    match parts:
        case [start, end, str() as label] if _is_whole(start) and _is_whole(end) and label.strip():
            if not 0 <= start < end:
                raise _error(sentence, f"the span {quoted(parts)} must start from 0 and end after its start.")
            return Span(int(start), int(end), label.strip())
    raise _error(sentence, f'a span is {{"start": 0, "end": 4, "label": "PER"}}, not {quoted(item)}.')


def _is_whole(number: Any) -> bool:
    return type(number) is int or (isinstance(number, float) and number.is_integer())


def _token_spans(sentence: Sentence, spans: list[Span]) -> list[Span]:
    if sentence.text is None and spans and ("text" in sentence.fields or "sentence" in sentence.fields):
        raise _error(
            sentence,
            "with both tokens and text, spans could count either. For characters, say --token-column text; "
            "for tokens, remove the text.",
        )
    unit, length = (
        ("tokens", len(sentence.tokens)) if sentence.text is None else ("characters", len(sentence.text))
    )
    if spans and spans[-1].end > length:
        raise _error(
            sentence,
            f"the span {quoted(list(spans[-1]))} runs past the {length} {unit}. Correct its offsets.",
        )
    if sentence.offsets is None:
        return spans
    starts = [start for start, _ in sentence.offsets]
    found = [Span(bisect_left(starts, start), bisect_left(starts, end), label) for start, end, label in spans]
    for span, (start, end, _) in zip(spans, found):
        if start == end:
            raise _error(sentence, f"the span {quoted(list(span))} covers only spaces. Correct its offsets.")
    return found


def _error(sentence: Sentence, message: str) -> UserError:
    return UserError(f"{sentence.where()}: {message}")
