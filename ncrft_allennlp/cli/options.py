"""The flags of every command that reads a corpus."""

import argparse

from ncrft_allennlp.corpus.options import AUTO, DEFAULT_COLUMN, FORMATS, PLAIN, VERBATIM, ReadOptions
from ncrft_allennlp.corpus.schemes import SCHEMES


def add_reader_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading files", "What is not given is recognised from the file.")
    group.add_argument("--format", default=AUTO, help=", ".join(FORMATS))
    group.add_argument(
        "--encoding", default="utf-8", help="such as latin-1 (default: UTF-8, or what a BOM says)"
    )
    group.add_argument(
        "--token-column",
        default=DEFAULT_COLUMN,
        metavar="N",
        help="a number from 0, or a name in the header or JSON (default: the first)",
    )
    group.add_argument(
        "--tag-column",
        default=DEFAULT_COLUMN,
        metavar="N|none",
        help="likewise, or none for a file without tags (default: the last; UPOS in CoNLL-U)",
    )
    group.add_argument(
        "--scheme",
        default=AUTO,
        help=f"{', '.join(SCHEMES)}; {PLAIN} for tags that mark no spans; {VERBATIM} if ? is one of those",
    )


def reader_options(args: argparse.Namespace) -> ReadOptions:
    return ReadOptions(args.encoding, args.token_column, args.tag_column, args.scheme, args.format)
