"""One sequence of tokens, with its tags and the place it came from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ncrft_allennlp.corpus.layout import Layout
from ncrft_allennlp.corpus.schemes import is_span_tag
from ncrft_allennlp.errors import UserError

Tokenize = Callable[[str], list[tuple[int, int]]]


class Rows(NamedTuple):
    """The part of a column file or spreadsheet that holds one sentence."""

    layout: Layout
    lines: list[str]  # every line since the sentence before, tokens or not
    positions: list[int]  # per token, its index in `lines`
    numbers: list[int]  # per token, its line number
    cells: list[list[str]]  # per token


@dataclass(slots=True)
class Sentence:
    tokens: list[str]
    tags: list[str | None] | None = None  # IOB2 for a span task; an element None is unknown
    has_spans: bool = False
    path: str = ""
    line: int = 0
    text: str | None = None
    offsets: list[tuple[int, int]] | None = None  # of each token in `text`
    fields: dict[str, Any] = field(default_factory=dict)  # a JSON line's other keys
    written_tags: list[str | None] | None = field(default=None, repr=False)  # in the file's own scheme
    rows: Rows | None = field(default=None, repr=False, compare=False)
    record: dict[str, Any] | None = field(default=None, repr=False, compare=False)  # the whole JSON line

    def where(self, index: int | None = None) -> str:
        """The file and line of the sentence, or of one of its tokens, for a message."""
        if index is not None and self.rows is not None:
            return place(self.path, self.rows.numbers[index])
        return place(self.path, self.line)

    def tags_as(self, spans: bool) -> list[str | None] | None:
        """The tags under a model's task, which may not be the task that this file alone suggests."""
        if self.tags is None or spans == self.has_spans:
            return self.tags
        if not spans:
            return self.written_tags or self.tags
        for index, tag in enumerate(self.tags):
            if tag is not None and not is_span_tag(tag):
                raise UserError(
                    f"{self.where(index)}: the task marks spans, with tags such as B-PER and O, but this "
                    f"file has plain tags such as {quoted(tag)}. Correct the tag, or check --tag-column."
                )
        raise UserError(
            f"{self.where()}: the task marks spans, but this file's tags are read as plain tags. "
            "Name its scheme with --scheme, or check --tag-column."
        )


def place(path: str, line: int) -> str:
    name = {"-": "standard input", "": "input"}.get(path, path)
    return f"{name}, line {line}" if line else name


def quoted(value: object) -> str:
    """A user's value, cut to a length that suits a message."""
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def span_records(sentence: Sentence, spans: Iterable[tuple[int, int, str]]) -> list[dict[str, Any]]:
    """Spans in the form in which they are printed as JSON."""
    tokens, text, offsets = sentence.tokens, sentence.text, sentence.offsets
    if text is None or offsets is None:
        return [
            {"start": start, "end": end, "label": label, "text": " ".join(tokens[start:end])}
            for start, end, label in spans
        ]
    return [_text_span_record(span, text, offsets) for span in spans]


def _text_span_record(
    span: tuple[int, int, str], text: str, offsets: Sequence[tuple[int, int]]
) -> dict[str, Any]:
    start, end, label = span
    first, last = offsets[start][0], offsets[end - 1][1]
    return {
        "start": start,
        "end": end,
        "label": label,
        "text": text[first:last],
        "start_char": first,
        "end_char": last,
    }
