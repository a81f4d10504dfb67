"""Which columns of a table hold the tokens, the tags and the sentence ids."""

import logging
from itertools import pairwise
from statistics import median

from ncrft_allennlp.corpus import headers
from ncrft_allennlp.corpus.layout import Layout
from ncrft_allennlp.corpus.options import DEFAULT_COLUMN, ReadOptions
from ncrft_allennlp.corpus.sample import Sample, share
from ncrft_allennlp.errors import UserError

logger = logging.getLogger(__name__)


def choose_columns(sample: Sample, options: ReadOptions, tagged: bool, where: str) -> Layout:
    """Complete the sample's layout from the user's options, the header and the cells."""
    layout = sample.layout
    if not sample.rows:  # nothing to go by, should any rows follow
        layout.width = max(layout.width, 1 + tagged)
        layout.tag_column = layout.width - 1 if tagged else None
        return layout
    if options.token_column == DEFAULT_COLUMN:
        layout.token_column = _usual_token_column(sample)
        _refuse_whole_sentences(sample, tagged, where)
    else:
        layout.token_column = _column_index(options.token_column, layout, "--token-column", where)
    layout.sentence_column = _sentence_column(sample)
    if not tagged or options.tag_column is None:
        return layout
    if options.tag_column == DEFAULT_COLUMN:
        layout.tag_column = _usual_tag_column(sample)
        _mention_other_spans(sample, where)
    else:
        layout.tag_column = _column_index(options.tag_column, layout, "--tag-column", where)
    if layout.tag_column is None or layout.tag_column == layout.token_column:
        raise UserError(
            f"{where}: there is no column of tags beside the tokens. Separate the columns with tabs or "
            "spaces, and count them from 0 in --tag-column; for a file without tags, use --tag-column none."
        )
    return layout


def _column_index(column: int | str, layout: Layout, option: str, where: str) -> int:
    names = layout.header or layout.conllu_fields or []
    if isinstance(column, int):
        found = [column % layout.width] if -layout.width <= column < layout.width else []
    else:
        found = headers.columns_named(names, [headers.simplified(column)])
    if not found or found[0] >= layout.width:
        choices = f"0 to {layout.width - 1}" + (f", or {', '.join(names[:20])}" if names else "")
        raise UserError(f"{where}: there is no column {column!r}. For {option}, this file has {choices}.")
    return found[0]


def _usual_token_column(sample: Sample) -> int:
    layout = sample.layout
    named = headers.columns_named(layout.header or layout.conllu_fields or [], headers.TOKEN_NAMES)
    if named and named[0] < layout.width:
        return named[0]
    if _has_tags_first(sample):
        return 1
    header = layout.header or []
    taken = headers.sentence_columns(header) + headers.id_columns(header) + headers.tag_columns(header)
    for column in range(layout.width - 1):
        if column not in taken and any(sample.column(column)) and not _is_numbering(sample, column):
            return column
    return layout.width - 1 if header else 0


def _has_tags_first(sample: Sample) -> bool:
    return sample.layout.width > 1 and sample.holds_spans(0) and not sample.holds_span_tags(1)


def _is_numbering(sample: Sample, column: int) -> bool:
    """Whether a column in front of the tokens counts them or their sentences."""
    if column + 2 >= sample.layout.width or sample.holds_span_tags(column + 1):
        return False
    cells = sample.column(column)
    if not sample.has_breaks and _are_sentence_ids(cells):
        return all(any(map(str.isdigit, cell)) for cell in cells if cell)
    if len(cells) < 3 or not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    return share(after - before in (0, 1) or after <= 1 for before, after in pairwise(map(int, cells))) > 0.9


def _are_sentence_ids(cells: list[str]) -> bool:
    return bool(cells[0]) and share(after in ("", before) for before, after in pairwise(cells)) >= 0.5


def _sentence_column(sample: Sample) -> int | None:
    layout = sample.layout
    header = layout.header or []
    named = [column for column in headers.sentence_columns(header) if column != layout.token_column]
    if named:  # of an id and the sentence's text, the id is the shorter
        return min(named, key=lambda column: max(map(len, sample.column(column))))
    if sample.has_breaks or layout.conllu_fields:
        return None
    candidates = [
        column
        for column in [*headers.id_columns(header), *range(layout.token_column)]
        if _are_sentence_ids(cells := sample.column(column))
        and column not in headers.tag_columns(header) + headers.pos_columns(header)
        and (column in headers.id_columns(header) or any(map(str.isdigit, cells[0])))
    ]
    # Of a document's id and a sentence's, the sentence's changes more often.
    return max(candidates, key=lambda column: len(set(sample.column(column))), default=None)


def _usual_tag_column(sample: Sample) -> int | None:
    layout = sample.layout
    if layout.conllu_fields and "upos" in layout.conllu_fields[: layout.width]:
        return layout.conllu_fields.index("upos")
    if layout.header is None:
        return 0 if _has_tags_first(sample) else layout.width - 1
    header = layout.header
    taken = [layout.token_column, *headers.sentence_columns(header), *headers.id_columns(header)]
    free = [column for column in range(layout.width) if column not in taken]
    gold = [column for column in free if column not in headers.prediction_columns(header)]
    named = [column for column in headers.tag_columns(header) if column in gold]
    with_spans = [column for column in gold if sample.holds_span_tags(column)]
    both = [column for column in named if column in with_spans]
    candidates = both or named or with_spans or headers.pos_columns(header) or gold or free
    return candidates[-1] if candidates else None


def _mention_other_spans(sample: Sample, where: str) -> None:
    layout = sample.layout
    if layout.tag_column is None or layout.conllu_fields or sample.holds_span_tags(layout.tag_column):
        return
    other = next(filter(sample.holds_spans, reversed(range(layout.width))), None)
    if other is not None:
        logger.warning(
            "%s: the tags are read from column %d, which marks no spans. For those that do, say "
            "--tag-column %d.",
            *(where, layout.tag_column, other),
        )


def _refuse_whole_sentences(sample: Sample, tagged: bool, where: str) -> None:
    """A table with a sentence in each row would otherwise lose its text, and have its ids tagged."""
    layout = sample.layout
    if layout.separator == " ":
        is_ragged = share(len(row) == layout.width for row in sample.rows) < 0.7
        found = not tagged and is_ragged and median(map(len, sample.rows)) >= 4
    else:
        found = _holds_sentences(sample.column(layout.token_column)) or (
            not tagged
            and not sample.has_breaks
            and not layout.conllu_fields
            and any(
                _holds_sentences(cells := sample.column(column)) and len(set(cells)) > 0.7 * len(cells)
                for column in range(layout.width)
            )
        )
    if found:
        raise UserError(
            f"{where}: the rows hold whole sentences, where one token a row is expected. Use JSON lines, or "
            "save the text alone, one sequence a line, and say --format text. If a column does hold tokens, "
            "name it with --token-column."
        )


def _holds_sentences(cells: list[str]) -> bool:
    return median(len(cell.split()) for cell in cells) >= 3
