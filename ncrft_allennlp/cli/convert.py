"""`ncrft convert`"""

import argparse
import json
import logging
import sys
from collections.abc import Sequence
from typing import Any

from ncrft_allennlp.cli.options import add_reader_options, reader_options
from ncrft_allennlp.corpus import Sentence, convert_tags, read_sentences, span_records, spans_of
from ncrft_allennlp.corpus.schemes import SCHEMES, scheme_named
from ncrft_allennlp.corpus.writing import token_rows
from ncrft_allennlp.errors import UserError

HELP = "convert a corpus to JSON lines or to two columns, in any tag scheme"

logger = logging.getLogger(__name__)
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a path, a URL, or - for stdin")
    parser.add_argument("--to", choices=("jsonl", "conll"), default="jsonl", help="default: jsonl")
    parser.add_argument("--to-scheme", metavar="SCHEME", help=f"{', '.join(SCHEMES)} (default: IOB2)")
    add_reader_options(parser)


def run(args: argparse.Namespace) -> None:
    scheme = scheme_named(args.to_scheme) if args.to_scheme else None
    merged = 0
    for sentence in read_sentences(args.file, reader_options(args)):
        tags = sentence.tags if scheme is None else _in_scheme(sentence, scheme)
        if scheme == "IO":
            merged += len(spans_of(sentence.tags or [])) - len(spans_of(tags or []))
        if args.to == "jsonl":
            sys.stdout.write(_encode(_record(sentence, tags)) + "\n")
        elif sentence.tokens:
            sys.stdout.write(token_rows(sentence) if tags is None else token_rows(sentence, tags))
    if merged:
        logger.warning("IO cannot part neighbours of one type, so %d span(s) joined the one before.", merged)


def _in_scheme(sentence: Sentence, scheme: str) -> list[str | None]:
    if sentence.tags is None or not sentence.has_spans:
        raise UserError(
            f"{sentence.where()}: --to-scheme needs tags that mark spans, and this file has none. "
            "Leave it out, or check --tag-column; for types without prefixes, say --scheme IO."
        )
    return convert_tags(sentence.tags, scheme)


def _record(sentence: Sentence, tags: Sequence[str | None] | None) -> dict[str, Any]:
    record = dict(sentence.fields)
    if sentence.text is not None:
        record["text"] = sentence.text
    record["tokens"] = sentence.tokens
    if tags is not None:
        record["tags"] = tags
    record["spans"] = span_records(sentence, spans_of(tags)) if tags and sentence.has_spans else []
    return record
