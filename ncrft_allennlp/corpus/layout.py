"""The shape of a column file or spreadsheet, and how its lines split into cells."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

SPREADSHEET_SEPARATORS = ",;|"
QUOTED_CELL = re.compile(r'"(?:[^"]|"")*"')
DOCUMENT_MARKER = re.compile(r"\W*DOC[-_]?START\W*|[-<=_\[]+(?i:doc[-_]?start)\W*")
_WORD = re.compile(r"[^ \t]+")


@dataclass
class Layout:
    separator: str
    width: int = 0
    token_column: int = 0
    tag_column: int | None = None
    sentence_column: int | None = None  # holds ids that stand in for blank lines
    header: list[str] | None = None
    header_line: int = 0  # the lines above it are a title
    conllu_fields: list[str] | None = None
    unquote: bool = False  # of a tab file: a spreadsheet has quoted its cells
    padded: bool = False  # of a tab file: runs of tabs line the columns up
    usual_tags: frozenset[str] = frozenset()  # the last cells of the first rows
    # Filled in while the file is read.
    document_markers: int = 0
    tail: list[str] = field(default_factory=list)  # the lines after the last sentence

    @property
    def is_csv(self) -> bool:
        return self.separator in SPREADSHEET_SEPARATORS

    @property
    def is_spreadsheet(self) -> bool:
        return self.is_csv or (self.separator == "\t" and (self.header is not None or self.unquote))

    def splitter(self) -> Callable[[str], list[str]]:
        if self.separator == " ":
            return split_at_spaces
        if self.is_csv:
            return self._split_csv
        return self._split_at_tabs

    def _split_csv(self, line: str) -> list[str]:
        try:
            return next(csv_rows([line], self.separator, strict=False), [])
        except csv.Error:
            return [line]

    def _split_at_tabs(self, line: str) -> list[str]:
        cells = line.split("\t")
        if self.padded:
            cells = [cell for cell in cells if cell]
        if self.unquote and '"' in line:
            cells = [cell[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(cell) else cell for cell in cells]
        return cells


def split_at_spaces(line: str) -> list[str]:
    # `str.split` is fast but also splits at no-break spaces and the like, none of which is printable.
    return line.split() if line.isprintable() else _WORD.findall(line)


def csv_rows(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last one that holds something."""
    end = len(cells)
    while end and not cells[end - 1].strip(" "):
        end -= 1
    return cells[:end]


def as_text(cell: str) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    return "'" + cell if cell.lstrip("'").startswith(("=", "+", "-", "@")) else cell


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell.startswith("'") and as_text(cell) != cell else cell
