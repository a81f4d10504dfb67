"""The way in: any supported file, or one JSON object, to sentences."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import Any

from ncrft_allennlp.corpus import formats
from ncrft_allennlp.corpus.columns import choose_columns
from ncrft_allennlp.corpus.json_lines import parse_record, read_json_lines, read_text
from ncrft_allennlp.corpus.lines import read_line_batches
from ncrft_allennlp.corpus.options import AUTO, ReadOptions
from ncrft_allennlp.corpus.sample import sample_table
from ncrft_allennlp.corpus.sentence import Sentence, Tokenize, place
from ncrft_allennlp.corpus.tables import read_table
from ncrft_allennlp.corpus.tasks import Task, look_ahead
from ncrft_allennlp.errors import UserError

_DEFAULTS = ReadOptions()


def read_sentences(
    path: str | os.PathLike[str],
    options: ReadOptions = _DEFAULTS,
    *,
    tagged: bool = True,
    tokenize: Tokenize | None = None,
) -> Iterator[Sentence]:
    """Stream the sentences of a file, a URL, or standard input (`-`).

    With `tagged=False` the input is to be tagged: its own tags are ignored, and it may be empty or raw text.
    """
    if not tagged:
        yield from _parse(os.fspath(path), options, False, tokenize)
    elif options.tag_column is None:
        yield from read_as_written(path, options, tokenize)
    else:
        sample, sentences = look_ahead(read_as_written(path, options, tokenize))
        task = Task(sample, options.scheme)
        yield from map(task.tagged, sentences)
        task.warn()


def read_as_written(
    path: str | os.PathLike[str], options: ReadOptions, tokenize: Tokenize | None = None
) -> Iterator[Sentence]:
    """At least one sentence, with `written_tags` that nothing has checked."""
    sentences = _parse(os.fspath(path), options, options.tag_column is not None, tokenize)
    first = next(sentences, None)
    if first is None:
        raise UserError(
            f"{place(os.fspath(path), 0)}: there are no sentences in it. Check the path and --format."
        )
    return chain([first], sentences)


def sentence_from_json(
    record: Any, *, tagged: bool = False, tokenize: Tokenize | None = None, path: str = "", line: int = 0
) -> Sentence:
    """The sentence in one JSON object, which has `sentence`, `text` or `tokens`."""
    sentence = parse_record(record, _DEFAULTS, tagged, tokenize, path, line)
    return Task([sentence], AUTO).tagged(sentence) if tagged else sentence


def _parse(path: str, options: ReadOptions, tagged: bool, tokenize: Tokenize | None) -> Iterator[Sentence]:
    with closing(read_line_batches(path, options.encoding)) as batches:
        format, suffix, where = options.format, formats.suffix_of(path), place(path, 0)
        is_live = not tagged and (path == "-" or not os.path.isfile(path))
        first, taken = (
            ([], []) if format in ("jsonl", "text") else formats.first_lines(batches, eager=is_live)
        )
        lines = chain(taken, chain.from_iterable(batches))
        if format == "jsonl" or (format == AUTO and formats.is_json(first, suffix)):
            yield from read_json_lines(lines, options, tagged, tokenize, path)
            return
        sample = sample_table(first, options, suffix)
        may_be_text = format == AUTO and not tagged and options.token_column == AUTO
        if format == "text" or (may_be_text and formats.is_raw_text(sample, suffix, where)):
            if tagged:
                raise UserError(f"{where}: raw text has no tags. To read it without, say --tag-column none.")
            yield from read_text(lines, tokenize, path)
        else:
            yield from read_table(lines, choose_columns(sample, options, tagged, where), path)
