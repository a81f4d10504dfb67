"""The first lines of a file, split into a table: which separator, how many columns, and any header."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ncrft_allennlp.corpus import headers
from ncrft_allennlp.corpus.layout import (
    DOCUMENT_MARKER,
    QUOTED_CELL,
    SPREADSHEET_SEPARATORS,
    Layout,
    split_at_spaces,
    trimmed,
)
from ncrft_allennlp.corpus.options import AUTO, ReadOptions
from ncrft_allennlp.corpus.schemes import UNKNOWN, is_span_tag

_MAX_TITLE_LINES = 20
_CONLLU_ID = re.compile(r"[0-9]+([-.][0-9]+)?")
_CONLLU_PLUS = "# global.columns ="


@dataclass
class Sample:
    layout: Layout  # without its choice of columns
    rows: list[list[str]]  # all that look like tokens, ragged or not
    blocks: int  # runs of lines between blank lines
    has_markers: bool  # of documents

    @property
    def has_breaks(self) -> bool:
        return self.blocks > 1

    def column(self, index: int) -> list[str]:
        return [row[index].strip(" ") if index < len(row) else "" for row in self.rows]

    def holds_span_tags(self, index: int) -> bool:
        return share(is_span_tag(cell) for cell in self.column(index) if cell != UNKNOWN) >= 0.7

    def holds_spans(self, index: int) -> bool:
        return self.holds_span_tags(index) and any(len(cell) > 2 for cell in self.column(index))


def share(flags: Iterable[bool]) -> float:
    counts = Counter(flags)
    return counts[True] / max(counts.total(), 1)


def sample_table(lines: list[str], options: ReadOptions, suffix: str) -> Sample:
    """Split the first lines of a file, whose name ends in `suffix`, in the way that suits them best."""
    separators = _separators(options.format, suffix)
    sample = _table_with_header(lines, separators, options, suffix) or _table_without_header(
        lines, separators
    )
    sample.layout.usual_tags = frozenset(row[-1].strip(" ") for row in sample.rows)
    if options.format == "conllu" or (options.format in (AUTO, "conll") and _is_conllu(sample, lines)):
        sample.layout.conllu_fields = _conllu_fields(lines)
        sample.layout.unquote = sample.layout.padded = False
    return sample


def _separators(format: str, suffix: str) -> str:
    if format in ("tsv", "conllu"):
        return "\t"
    if format == "conll":
        return "\t "
    if format == "csv":
        return SPREADSHEET_SEPARATORS + "\t"
    return SPREADSHEET_SEPARATORS + "\t " if suffix == ".csv" else "\t" + SPREADSHEET_SEPARATORS + " "


def _content(lines: list[str]) -> list[str]:
    """The lines that are surely no blank, marker or comment."""
    filled = [
        line for line in lines if (words := split_at_spaces(line)) and not DOCUMENT_MARKER.match(words[0])
    ]
    return [line for line in filled if not line.lstrip(" ").startswith("#")] or filled


def _table(lines: list[str], layout: Layout) -> Sample:
    split = layout.splitter()
    rows = [row for line in _content(lines) if (row := trimmed(split(line)))]
    blanks = "".join("x" if line.strip(" \t" + layout.separator) else " " for line in lines)
    # On a tie the wider wins: a row is likelier to lack a cell than to have one too many.
    widths = Counter(map(len, rows))
    layout.width = max(widths, key=lambda width: (widths[width], width), default=1)
    return Sample(layout, rows, len(blanks.split()), any(map(DOCUMENT_MARKER.match, lines)))


def _table_without_header(lines: list[str], separators: str) -> Sample:
    for separator in separators.replace(" ", ""):
        sample = _tab_table(lines) if separator == "\t" else _table(lines, Layout(separator))
        if _fits(sample, could_be_spaces=" " in separators):
            return sample
    sample = _table(lines, Layout(" " if " " in separators else separators[0]))
    if sample.layout.width == 1 and sample.layout.separator == " ":
        return _table(lines, Layout(separators[0]))  # one token a line, which may hold spaces
    return sample


def _fits(sample: Sample, could_be_spaces: bool) -> bool:
    rows, layout = sample.rows, sample.layout
    if share(len(row) > 1 for row in rows) < (0.8 if layout.is_csv else 0.5):
        return False
    if not could_be_spaces:
        return True
    if layout.is_csv:  # and not a column file whose tags hold commas
        return share(" " in row[0].strip() for row in rows) < 0.5 or sample.holds_span_tags(layout.width - 1)
    word_counts = {len(split_at_spaces(" ".join(row))) for row in rows}
    mixes_spaces_and_tabs = len(rows) > 2 and len(word_counts) == 1 and all(" " in r[0].strip() for r in rows)
    return not mixes_spaces_and_tabs


def _tab_table(lines: list[str]) -> Sample:
    sample = _table(lines, Layout("\t"))
    widths = {len(row) for row in sample.rows}
    padded = len(widths) > 1 and len({len(row) - row.count("") for row in sample.rows}) == 1
    with_quotes = _cells_with_quotes(lines)
    unquote = all(map(QUOTED_CELL.fullmatch, with_quotes)) and (
        any('"' in cell[1:-1] or cell == '","' for cell in with_quotes)
        or share(row[-1].startswith('"') for row in sample.rows) > 0.5
    )
    return _table(lines, Layout("\t", unquote=unquote, padded=padded)) if unquote or padded else sample


def _cells_with_quotes(lines: list[str]) -> list[str]:
    return [
        cell for line in lines if '"' in line and "\t" in line for cell in line.split("\t") if '"' in cell
    ]


def _table_with_header(lines: list[str], separators: str, options: ReadOptions, suffix: str) -> Sample | None:
    asked = [name for name in (options.token_column, options.tag_column) if isinstance(name, str)]
    asked = [headers.simplified(name) for name in asked if name != AUTO]
    is_first = True
    for number, line in enumerate(lines[:_MAX_TITLE_LINES], start=1):
        splits = [trimmed(Layout(separator, unquote=True).splitter()(line)) for separator in separators]
        if any(len(cells) > 1 and is_span_tag(cells[-1].strip()) for cells in splits):
            return None  # the rows have begun
        for separator, cells in zip(separators, splits):
            evidence = _header_evidence(cells, asked, lone=suffix in (".csv", ".tsv") and is_first)
            is_alone = len(cells) == 1 and separator != separators[0]
            if not evidence or is_alone or (separator == " " and line.startswith("#")):
                continue
            sample = _table(lines[number:], Layout(separator, unquote=True))
            if _is_header(cells, sample, sure=evidence > 1, is_first=is_first):
                return _with_header(sample, cells, number, lines)
        is_first = is_first and (not line.strip() or line.startswith("#"))
    return None


def _header_evidence(cells: list[str], asked: Sequence[str], lone: bool) -> int:
    """How many kinds of column the cells name."""
    if len(cells) < 2:
        return 2 * (lone and bool(headers.columns_named(cells, ("token", "word"))))
    finders = (headers.tag_columns, headers.pos_columns, headers.sentence_columns, headers.id_columns)
    return (
        bool(headers.columns_named(cells, headers.TOKEN_NAMES))
        + any(find(cells) for find in finders)
        + bool(headers.prediction_columns(cells))
        + 2 * bool(headers.columns_named(cells, asked))
    )


def _is_header(cells: list[str], below: Sample, sure: bool, is_first: bool) -> bool:
    last = len(cells) - 1
    if below.rows and not last:
        return below.layout.width == 1
    if any(is_span_tag(cell.strip()) for cell in cells[1:]):
        return False
    if any(row != cells and row[last:] == cells[last:] for row in below.rows):
        return False  # its last cell is a tag, as in `form POS`
    if below.layout.separator == " ":
        fits = share(len(row) == len(cells) for row in below.rows) > 0.5
        return fits and is_first and (sure or _names_span_column(cells, below))
    fits = not below.rows or 1 < below.layout.width <= len(cells) + 1 or len(cells) == 2
    return fits and (sure or (below.layout.width == len(cells) and _names_span_column(cells, below)))


def _names_span_column(cells: list[str], below: Sample) -> bool:
    """Whether the last cell is a name above span tags, and not a mistyped tag."""
    name = cells[-1].strip()
    is_name = headers.tag_columns([name]) or (len(name) > 3 and name.isalpha() and not name.isupper())
    return bool(is_name) and below.holds_span_tags(len(cells) - 1)


def _with_header(sample: Sample, cells: list[str], number: int, lines: list[str]) -> Sample:
    layout = sample.layout
    layout.header, layout.header_line = cells, number
    # A column without a name may follow the named ones.
    layout.width = max(layout.width, len(cells))
    layout.unquote = all(map(QUOTED_CELL.fullmatch, _cells_with_quotes(lines)))
    return sample


def _is_conllu(sample: Sample, lines: list[str]) -> bool:
    if sample.layout.separator != "\t" or sample.layout.header is not None:
        return False
    if lines and lines[0].startswith(_CONLLU_PLUS):
        return True
    return (
        sample.layout.width in (10, 11)
        and share(bool(_CONLLU_ID.fullmatch(cell)) for cell in sample.column(0)) > 0.9
        and share(cell == "_" or cell.isdigit() for cell in sample.column(6)) > 0.9
    )


def _conllu_fields(lines: list[str]) -> list[str]:
    from conllu.parser import DEFAULT_FIELDS

    if lines and lines[0].startswith(_CONLLU_PLUS):
        return lines[0].removeprefix(_CONLLU_PLUS).lower().split()
    return list(DEFAULT_FIELDS)
