"""Tags to spans and back. Spans are the hub through which every scheme is converted."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ncrft_allennlp.errors import UserError

OUTSIDE = "O"
UNKNOWN = "?"


class Span(NamedTuple):
    start: int
    end: int  # exclusive
    label: str


class Prefixes(NamedTuple):
    """What a scheme writes on a span's first, middle and last token, and on a span of one token."""

    first: str
    middle: str
    last: str
    only: str


SCHEMES = {
    "IOB2": Prefixes("B", "I", "I", "B"),
    "IOB1": Prefixes("I", "I", "I", "I"),  # and B between two spans of one type
    "IO": Prefixes("I", "I", "I", "I"),
    "BIOES": Prefixes("B", "I", "E", "S"),
    "BILOU": Prefixes("B", "I", "L", "U"),
    "BMES": Prefixes("B", "M", "E", "S"),
}
_OTHER_NAMES = {
    "BIO": "IOB2",
    "IOB": "IOB1",
    "IOBES": "BIOES",
    "BIOUL": "BILOU",
    "BILUO": "BILOU",
    "BMEOS": "BMES",
}
_OPENING = frozenset("BSU")
_CLOSING = frozenset("ELSU")


def scheme_named(name: str, others: Sequence[str] = ()) -> str:
    """The usual name of a scheme, or the one of `others` that `name` spells."""
    if name.lower() in others:
        return name.lower()
    scheme = _OTHER_NAMES.get(name.upper(), name.upper())
    if scheme not in SCHEMES:
        raise UserError(f"Unknown scheme {name!r}. Choose from {', '.join([*SCHEMES, *others])}.")
    return scheme


def prefixes_in(scheme: str) -> set[str]:
    return {"B", "I"} if scheme == "IOB1" else set(SCHEMES[scheme])


@lru_cache(maxsize=1 << 16)
def split_tag(tag: str | None) -> tuple[str, str] | None:
    """The upper-case prefix and the type of a span's tag. The type of a bare `B` is empty."""
    if not tag or tag[0] not in "BIESLUMbieslum":
        return None
    if len(tag) == 1 or (len(tag) > 2 and tag[1] in "-_"):
        return tag[0].upper(), tag[2:]
    return None


def is_outside(tag: str | None) -> bool:
    return tag == OUTSIDE or tag == "o"


def is_span_tag(tag: str) -> bool:
    """Whether `tag` is `O` or has both a prefix and a type."""
    return is_outside(tag) or (len(tag) > 1 and split_tag(tag) is not None)


def spans_of(tags: Sequence[str | None]) -> list[Span]:
    """Read tags of any scheme as conlleval does: a tag that cannot continue a span starts one."""
    spans = []
    start = 0
    current = None  # the type of the open span
    for index, tag in enumerate(tags):
        parts = None if tag == OUTSIDE else split_tag(tag)
        if parts is None:
            if current is not None:
                spans.append(Span(start, index, current))
                current = None
            continue
        prefix, label = parts
        if label != current or prefix in _OPENING:
            if current is not None:
                spans.append(Span(start, index, current))
            start, current = index, label
        if prefix in _CLOSING:
            spans.append(Span(start, index + 1, label))
            current = None
    if current is not None:
        spans.append(Span(start, len(tags), current))
    return spans


def tags_of(spans: Iterable[Span], length: int, scheme: str = "IOB2") -> list[str]:
    """Write spans, which are in order and do not overlap, as `length` tags."""
    if scheme not in SCHEMES:
        scheme = scheme_named(scheme)
    tags = [OUTSIDE] * length
    previous_end, previous_label = -1, ""
    for start, end, label in spans:
        first, middle, last, only = _spellings(scheme, label)
        if end - start == 1:
            tags[start] = only
        else:
            tags[start:end] = [first, *[middle] * (end - start - 2), last]
        if scheme == "IOB1":
            if start == previous_end and label == previous_label:
                tags[start] = _join("B", label)
            previous_end, previous_label = end, label
    return tags


def convert_tags(tags: Sequence[str | None], scheme: str = "IOB2") -> list[str | None]:
    """Rewrite tags in `scheme`. Unknown tags stay unknown, and a span that may run into one stays open."""
    spans = spans_of(tags)
    converted: list[str | None] = [*tags_of(spans, len(tags), scheme)]
    if None not in tags:
        return converted
    for span in spans:
        _leave_open(span, tags, converted, scheme)
    return [None if tag is None else new for tag, new in zip(tags, converted)]


def well_formed_spans(tags: Sequence[str | None], scheme: str) -> list[Span]:
    """The spans that are written just as `scheme` would write them."""
    proper = convert_tags(tags, scheme)
    return [
        span
        for span in spans_of(tags)
        if all(split_tag(tags[index]) == split_tag(proper[index]) for index in range(span.start, span.end))
    ]


def _leave_open(span: Span, tags: Sequence[str | None], converted: list[str | None], scheme: str) -> None:
    start, end, label = span
    after_unknown = start > 0 and tags[start - 1] is None
    open_left = after_unknown and _prefix(tags[start]) not in _OPENING
    open_right = end < len(tags) and tags[end] is None and _prefix(tags[end - 1]) not in _CLOSING
    if open_left or open_right:
        length = end - start + open_left + open_right
        longer = tags_of([Span(0, length, label)], length, scheme)
        keep_boundary = scheme == "IOB1" and not open_left
        converted[start + keep_boundary : end] = longer[open_left + keep_boundary : length - open_right]
    if scheme == "IOB1" and after_unknown and not open_left:
        converted[start] = _join("B", label)


def _prefix(tag: str | None) -> str:
    return (tag or OUTSIDE)[0].upper()


def _join(prefix: str, label: str) -> str:
    return f"{prefix}-{label}" if label else prefix


@lru_cache(maxsize=1 << 16)
def _spellings(scheme: str, label: str) -> tuple[str, ...]:
    return tuple(_join(prefix, label) for prefix in SCHEMES[scheme])
