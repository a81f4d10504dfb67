"""Sentences back to rows: beside their source, or on their own."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TextIO

from ncrft_allennlp.corpus.headers import PREDICTED
from ncrft_allennlp.corpus.layout import Layout, as_text, trimmed
from ncrft_allennlp.corpus.reading import sentence_from_json
from ncrft_allennlp.corpus.schemes import OUTSIDE, UNKNOWN
from ncrft_allennlp.corpus.sentence import Rows, Sentence, quoted
from ncrft_allennlp.corpus.tables import is_document_marker
from ncrft_allennlp.errors import UserError


def write_conll(pairs: Iterable[tuple[Sentence, list[str]]], out: TextIO) -> None:
    """Write each sentence's source rows with its tags as one more column.

    JSON and raw text give rows of the token, the gold tag if the first record has any, and the tag.
    """
    layout = None
    has_gold = None
    for sentence, tags in pairs:
        if sentence.rows is not None:
            layout = sentence.rows.layout
            out.write(_appended(sentence.rows, tags))
        elif sentence.tokens:
            gold = _gold_tags(sentence) if has_gold is not False else None
            has_gold = gold is not None if has_gold is None else has_gold
            out.write(token_rows(sentence, *([gold or [None] * len(tags)] if has_gold else []), tags))
    if layout is not None:
        out.writelines(_other_line(line, layout) + "\n" for line in layout.tail)


def token_rows(sentence: Sentence, *columns: Sequence[str | None]) -> str:
    """The tokens and the given columns, split by tabs, and a blank line."""
    filled = [[UNKNOWN if tag is None else tag for tag in tags] if None in tags else tags for tags in columns]
    text = "\n".join(map("\t".join, zip(sentence.tokens, *filled)))
    length = len(sentence.tokens)
    if text.count("\n") != length - 1 or text.count("\t") != length * len(columns) or "\r" in text:
        cell = next(cell for cell in chain(sentence.tokens, *filled) if set(cell or "") & set("\t\n\r"))
        raise UserError(
            f"{sentence.where()}: {quoted(cell)} holds a tab or a line end, which a column file cannot. "
            "Use --to jsonl."
        )
    return text + "\n\n"


def _gold_tags(sentence: Sentence) -> list[str | None] | None:
    """A JSON line's own tags, if it has any that fit the tokens that were tagged."""
    if sentence.record is None:
        return None
    offsets = sentence.offsets or []
    try:
        gold = sentence_from_json(sentence.record, tagged=True, tokenize=lambda _: offsets)
    except UserError:
        return None
    if gold.offsets is None or gold.tags is None or gold.offsets == offsets:
        return gold.tags
    # A token that a gold span splits has no one right tag.
    whole = dict(zip(gold.offsets, gold.tags))
    return [whole.get(offset) for offset in offsets]


def _appended(rows: Rows, tags: Sequence[str]) -> str:
    layout = rows.layout
    tag_at = dict(zip(rows.positions, tags))
    lines = [
        _with_cell(line, tag_at[position], layout) if position in tag_at else _other_line(line, layout)
        for position, line in enumerate(rows.lines)
    ]
    return "\n".join(lines) + "\n"


def _other_line(line: str, layout: Layout) -> str:
    """A line without a token. Those that have the file's columns get one more, like the rest."""
    cells = trimmed(layout.splitter()(line))
    if cells == layout.header:
        return _with_cell(line, PREDICTED, layout)
    if len(cells) == layout.width and not line.startswith("#"):
        if is_document_marker(cells, layout):
            return _with_cell(line, OUTSIDE, layout)
        if layout.conllu_fields:
            return _with_cell(line, "_", layout)
    return line


def _with_cell(line: str, cell: str, layout: Layout) -> str:
    separator = layout.separator
    if separator == " ":
        if " " in cell:
            raise UserError(
                f"The tag {quoted(cell)} holds a space, which splits this file's columns. Use --to jsonl."
            )
        return " ".join(
            [line.rstrip(" \t"), *[UNKNOWN] * (layout.width - len(layout.splitter()(line))), cell]
        )
    if layout.is_spreadsheet:
        cell = as_text(cell)
        if (layout.is_csv or layout.unquote) and (
            separator in cell or '"' in cell or _quotes_all(line, layout)
        ):
            cell = '"' + cell.replace('"', '""') + '"'
    missing = layout.width - len(layout.splitter()(line))
    if missing > 0 and separator == "\t" and len(line.split()) == layout.width:
        line, missing = "\t".join(line.split()), 0  # spaces typed for tabs
    for _ in range(-missing):  # empty cells after the last column
        line = line.rstrip(" ").removesuffix('""').removesuffix(separator)
    return separator.join([line, *[UNKNOWN] * missing, cell])


def _quotes_all(line: str, layout: Layout) -> bool:
    return line.startswith('"') and line.endswith('"') and layout.width > 1
