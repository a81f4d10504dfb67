"""Sentences from the rows of a column file, a CoNLL-U file or a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import tee

from ncrft_allennlp.corpus import headers
from ncrft_allennlp.corpus.layout import (
    DOCUMENT_MARKER,
    Layout,
    csv_rows,
    from_text,
    split_at_spaces,
    trimmed,
)
from ncrft_allennlp.corpus.limits import MAX_SEQUENCE_LENGTH, sequence_too_long
from ncrft_allennlp.corpus.schemes import UNKNOWN, is_span_tag
from ncrft_allennlp.corpus.sentence import Rows, Sentence, place, quoted
from ncrft_allennlp.errors import UserError

_METADATA = re.compile(r"#+ *\w[\w.:-]*( \w+)? =( |$)")
_HEADING = re.compile(r"#+ *\w[\w.-]*[=:] ?\S|#+$")
_WORDS = re.compile(r"[a-z]{3}")
_CONLLU_TAG_FIELDS = ("upos", "xpos", "deprel")  # in which `_` means that the value is not given


class Kind(Enum):
    """What a line is, if not a token."""

    BLANK = auto()
    MARKER = auto()
    OTHER = auto()  # a comment, title or header, or a CoNLL-U range or empty node


def read_table(lines: Iterable[str], layout: Layout, path: str) -> Iterator[Sentence]:
    """Sentences with `written_tags`, each as soon as the line that ends it is read."""
    return _TableReader(layout, path).sentences(lines)


def tags_in(rows: Rows, column: int) -> list[str]:
    tags = [cells[column].strip(" ") for cells in rows.cells]
    return list(map(from_text, tags)) if rows.layout.is_spreadsheet else tags


def is_document_marker(cells: list[str], layout: Layout) -> bool:
    candidates = cells[:1] + cells[layout.token_column : layout.token_column + 1]
    return any(DOCUMENT_MARKER.fullmatch(cell.strip(" ").partition(" ")[0]) for cell in candidates)


class _TableReader:
    def __init__(self, layout: Layout, path: str) -> None:
        self.layout = layout
        self.path = path
        self.sentence_id = ""
        self.has_span_tags = sum(map(is_span_tag, layout.usual_tags)) * 2 > len(layout.usual_tags)
        # Named sentence ids say all there is to say about where sentences end.
        self.blanks_end_sentences = layout.sentence_column not in headers.sentence_columns(
            layout.header or []
        )

    def sentences(self, source: Iterable[str]) -> Iterator[Sentence]:
        layout = self.layout
        width, token_column = layout.width, layout.token_column
        is_simple = not (layout.header or layout.conllu_fields) and layout.sentence_column is None
        _, lines, positions, numbers, table = rows = self._no_rows()
        for number, (line, cells) in self._records(source):
            # Nearly every line passes this one test, which is what makes reading fast.
            if not (
                is_simple
                and len(cells) == width
                and line[:1] not in "# \t"
                and cells[token_column]
                and "start" not in line.lower()
            ):
                row = self._interpret(line, cells, number, in_sentence=bool(table))
                if isinstance(row, Kind):
                    lines.append(line)
                    if table and row is not Kind.OTHER:
                        yield self._sentence(rows)
                        _, lines, positions, numbers, table = rows = self._no_rows()
                    elif len(lines) > 2 * MAX_SEQUENCE_LENGTH:
                        raise self._error(number, "millions of lines in a row hold no token. Check --format.")
                    continue
                cells = row
                if self._changes_sentence(cells) and table:
                    yield self._sentence(rows)
                    _, lines, positions, numbers, table = rows = self._no_rows()
            if len(table) == MAX_SEQUENCE_LENGTH:
                raise sequence_too_long(place(self.path, numbers[0]))
            positions.append(len(lines))
            lines.append(line)
            numbers.append(number)
            table.append(cells)
        if table:
            yield self._sentence(rows)
        else:
            layout.tail = lines

    def _no_rows(self) -> Rows:
        return Rows(self.layout, [], [], [], [])

    def _records(self, source: Iterable[str]) -> Iterator[tuple[int, tuple[str, list[str]]]]:
        if self.layout.is_csv:
            return self._csv_records(iter(source))
        lines, copies = tee(source)
        return enumerate(zip(lines, map(self.layout.splitter(), copies)), start=1)

    def _csv_records(self, source: Iterator[str]) -> Iterator[tuple[int, tuple[str, list[str]]]]:
        taken: list[str] = []  # a quoted cell may run over several lines

        def take() -> Iterator[str]:
            for line in source:
                taken.append(line)
                yield line + "\n"

        for number, line in zip(range(1, self.layout.header_line), source):
            yield number, (line, [])
        number = max(self.layout.header_line, 1)
        try:
            for cells in csv_rows(take(), self.layout.separator, strict=True):
                yield number, ("\n".join(taken), cells)
                number += len(taken)
                taken.clear()
        except csv.Error as error:
            raise self._error(number, f'bad quoting ({error}). In CSV the token " is written """".') from None

    def _interpret(self, line: str, cells: list[str], number: int, in_sentence: bool) -> list[str] | Kind:
        """A token's cells, as many as the file has columns, or the kind of line that this is instead."""
        layout = self.layout
        filled = trimmed(cells)
        if number <= layout.header_line or (filled == layout.header and len(filled) > 1):
            return Kind.OTHER
        if not filled or not line.strip():
            return Kind.BLANK if self.blanks_end_sentences else Kind.OTHER
        if line.lstrip(" ").startswith("#") and self._is_comment(line.lstrip(" "), filled, in_sentence):
            return Kind.OTHER
        if "start" in line.lower() and is_document_marker(filled, layout):
            layout.document_markers += 1
            return Kind.MARKER
        if layout.conllu_fields and not self._is_conllu_word(cells[0], number):
            return Kind.OTHER
        return self._fitted(line, cells, filled, number)

    def _is_comment(self, line: str, cells: list[str], in_sentence: bool) -> bool:
        layout = self.layout
        if layout.conllu_fields or _METADATA.match(line):
            return True
        if not in_sentence and layout.width > 1 and _HEADING.match(line) and not self._ends_in_tag(cells):
            return True
        if layout.token_column > 0 and len(cells) != layout.width:
            return True
        if layout.separator != " ":
            has_words = " " in cells[0].strip(" ") and not is_span_tag(line.split()[-1])
            return has_words and (len(cells) != layout.width or self._is_prose(line, cells))
        if len(cells) > layout.width:
            return not is_span_tag(cells[-1]) or not in_sentence
        return not in_sentence and not cells[0].strip("#") and self._is_prose(line, cells)

    def _ends_in_tag(self, cells: list[str]) -> bool:
        last = cells[-1].strip(" ")
        return len(cells) > 1 and (is_span_tag(last) or last in self.layout.usual_tags or last == UNKNOWN)

    def _is_prose(self, line: str, cells: list[str]) -> bool:
        """Whether a line that starts with `#` holds words where the file's rows hold a tag."""
        if len(cells) == 1:
            return True
        if self._ends_in_tag(cells) or not _WORDS.search(line):
            return False
        tags_are_words = not self.has_span_tags and any(map(_WORDS.search, self.layout.usual_tags))
        return len(cells) != self.layout.width or not tags_are_words

    def _is_conllu_word(self, cell: str, number: int) -> bool:
        if cell.isdigit():
            return True
        from conllu.exceptions import ParseException
        from conllu.parser import parse_id_value

        try:
            return not isinstance(parse_id_value(cell.strip(" ")), tuple)
        except (ParseException, ValueError):
            raise self._error(
                number, f"{quoted(cell)} is no CoNLL-U id. Separate the columns with tabs, or check --format."
            ) from None

    def _fitted(self, line: str, cells: list[str], filled: list[str], number: int) -> list[str]:
        layout = self.layout
        if layout.separator == "\t" and len(filled) < layout.width:
            words = split_at_spaces(line)  # spaces typed for a tab
            if len(words) == layout.width and self._ends_in_tag(words):
                return words
        may_be_short = layout.tag_column is None and len(cells) > layout.token_column
        if len(filled) > layout.width or (len(cells) < layout.width and not may_be_short):
            cure = (
                "quote cells that hold the separator" if layout.is_csv else "use tabs if tokens hold spaces"
            )
            raise self._error(
                number,
                f"expected {layout.width} columns but found {len(filled)} in {quoted(line)}. "
                f"Give every row one token and the same columns, and {cure}.",
            )
        if not cells[layout.token_column]:
            if layout.is_csv and " " in line.split(layout.separator)[layout.token_column :][:1]:
                cells[layout.token_column] = " "
            else:
                raise self._error(number, f"the token's column is empty in {quoted(line)}. Fill it in.")
        return cells[: layout.width]

    def _changes_sentence(self, cells: list[str]) -> bool:
        column = self.layout.sentence_column
        new_id = cells[column].strip(" ") if column is not None and column < len(cells) else ""
        if new_id in ("", self.sentence_id):
            return False
        self.sentence_id = new_id
        return True

    def _sentence(self, rows: Rows) -> Sentence:
        layout, column = self.layout, self.layout.token_column
        tokens = [cells[column] for cells in rows.cells]
        if layout.separator != " ":
            tokens = [token.strip(" ") or token for token in tokens]
        sentence = Sentence(tokens, path=self.path, line=rows.numbers[0], rows=rows)
        if layout.is_csv:
            _refuse_runaway_quotes(sentence)
        if layout.tag_column is not None:
            sentence.written_tags = self._tags(rows, layout.tag_column)
        return sentence

    def _tags(self, rows: Rows, column: int) -> list[str | None]:
        tags = tags_in(rows, column)
        if "" in tags:
            raise self._error(
                rows.numbers[tags.index("")],
                "the tag's column is empty. Fill it in, with ? if it is unknown.",
            )
        fields = self.layout.conllu_fields
        if fields and column < len(fields) and fields[column] in _CONLLU_TAG_FIELDS:
            return [None if tag == "_" else tag for tag in tags]
        return [*tags]

    def _error(self, number: int, message: str) -> UserError:
        return UserError(f"{place(self.path, number)}: {message}")


def _refuse_runaway_quotes(sentence: Sentence) -> None:
    for index, token in enumerate(sentence.tokens):
        if "\n" in token.strip("\n"):
            raise UserError(
                f'{sentence.where(index)}: a quote runs on into the next rows. In CSV the token " is '
                'written """".'
            )
