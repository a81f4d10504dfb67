"""Which format a file is in, told from its first lines."""

import re
from collections.abc import Iterator
from pathlib import PurePath
from statistics import median

from ncrft_allennlp.corpus.layout import DOCUMENT_MARKER, split_at_spaces
from ncrft_allennlp.corpus.sample import Sample, share
from ncrft_allennlp.corpus.schemes import is_span_tag
from ncrft_allennlp.errors import UserError

_SAMPLE_LINES = 1_000
_SAMPLE_CHARACTERS = 200_000
_MOST_LINES = 100_000
_LINE_END_LENGTH = 50_000
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*("[^"]*"\s*:|\} *$)', re.MULTILINE)
_TABLE_SUFFIXES = (".conll", ".conllu", ".csv", ".tsv", ".iob", ".iob2", ".bio", ".bioes", ".bmes")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


def suffix_of(path: str) -> str:
    name = path.partition("?")[0] if "://" in path else path
    return PurePath(name.lower().removesuffix(".gz")).suffix


def first_lines(batches: Iterator[list[str]], eager: bool) -> tuple[list[str], list[str]]:
    """A sample to tell the format from, and all the lines that were taken to get it.

    If `eager`, someone may be waiting for an answer before sending more, so the least that will do is taken.
    """
    lines: list[str] = []
    sample: list[str] = []
    filled = characters = 0
    for batch in batches:
        lines += batch
        for line in batch:
            sample.append(_shortened(line))
            filled += bool(line.strip()) and not line.startswith("#")
            characters += len(line)
            if filled >= _SAMPLE_LINES or characters >= _SAMPLE_CHARACTERS or len(sample) >= _MOST_LINES:
                return sample, lines
        if eager and filled and _is_enough(sample):
            break
    return sample, lines


def _shortened(line: str) -> str:
    """The two ends of an enormous line tell its format as well as the whole does."""
    return line if len(line) <= 2 * _LINE_END_LENGTH else line[:_LINE_END_LENGTH] + line[-_LINE_END_LENGTH:]


def _is_enough(lines: list[str]) -> bool:
    content = [line for line in lines if line.strip() and not line.startswith("# ")]
    content = [line for line in content if not DOCUMENT_MARKER.match(line)]
    ends_sentence = len(content) > 1 and not lines[-1].strip()
    return ends_sentence or is_json(lines, "") or not all(map(_could_be_row, content))


def _could_be_row(line: str) -> bool:
    words = split_at_spaces(line)
    if len(words) == 1:
        return len(line) < 15 or line.isascii()
    return (
        "\t" in line
        or (len(words) <= 5 and is_span_tag(words[-1]))
        or not any(map(str.islower, "".join(words[1:])))
    )


def is_json(lines: list[str], suffix: str) -> bool:
    start = "\n".join([line[:1000] for line in lines if line.strip()][:3])
    return suffix in _JSON_SUFFIXES or bool(_JSON_START.match(start))


def is_raw_text(sample: Sample, suffix: str, where: str) -> bool:
    """Whether input that need not have tags is one sequence a line, and not one token a line."""
    layout, rows = sample.layout, sample.rows
    if suffix in _TABLE_SUFFIXES or layout.conllu_fields or layout.header or sample.has_markers:
        return False
    if not rows:
        return True
    has_span_tags = sample.holds_spans(0) or any(map(sample.holds_span_tags, range(1, layout.width)))
    if len(rows) == 1:
        return not (layout.separator == "\t" and has_span_tags)
    if has_span_tags and share(len(row) == layout.width for row in rows) > 0.6:
        return False
    if median(max(len(cell.split()) for cell in row) for row in rows) >= 3:
        return True
    if layout.width == 1:
        return _are_unspaced_sequences(sample, where)
    if layout.separator == "\t":
        return False
    is_even = share(len(row) == layout.width for row in rows) >= 0.9
    if not is_even or sample.blocks == len(rows) or not _has_plain_tags(sample):
        return True
    if sample.has_breaks or any(map(_is_punctuation, sample.column(0))):
        return False
    raise _ambiguous(where)


def _are_unspaced_sequences(sample: Sample, where: str) -> bool:
    """Lines of one word are tokens, unless they are sentences in a script without spaces."""
    words = sample.column(0)
    if share(" " in word for word in words) > 0.2 or sample.blocks == len(words):
        return True
    if median(map(len, words)) >= 15 or share(len(word) > 1 and word[-1] in "。！？" for word in words) > 0.5:
        return True
    if sample.has_breaks or any(map(_is_punctuation, words)):
        return False
    raise _ambiguous(where)


def _has_plain_tags(sample: Sample) -> bool:
    """Whether all that follows the first word is like NN or PRP$, or the last column repeats as tags do."""
    last = sample.column(sample.layout.width - 1)
    if all(cell == cell.upper() for row in sample.rows for cell in row[1:]) and any(map(str.isupper, last)):
        return True
    return len(last) >= 8 and 1 < len(set(last)) <= len(set(sample.column(0))) * 0.7


def _is_punctuation(word: str) -> bool:
    return bool(word) and not any(map(str.isalnum, word))


def _ambiguous(where: str) -> UserError:
    return UserError(
        f"{where}: each line could be a token or a whole sequence. "
        "Say --format conll for tokens, or --format text for sequences."
    )
