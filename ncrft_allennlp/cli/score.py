"""`ncrft score`"""

import argparse
import json
from typing import Any

from ncrft_allennlp.cli.options import add_reader_options, reader_options
from ncrft_allennlp.corpus import Scorer
from ncrft_allennlp.corpus.comparing import score_file, score_files
from ncrft_allennlp.errors import UserError

HELP = "score predicted tags as conlleval does"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE|GOLD",
        help="a file whose last two columns are gold and predicted tags, or the gold file; - for stdin",
    )
    parser.add_argument(
        "predicted", nargs="?", metavar="PREDICTED", help="the same tokens with predicted tags"
    )
    parser.add_argument("--strict", action="store_true", help="give no credit to ill-formed spans")
    parser.add_argument("--json", action="store_true", help="print one JSON object, with scores from 0 to 1")
    add_reader_options(parser)


def run(args: argparse.Namespace) -> None:
    options = reader_options(args)
    if options.tag_column is None:
        raise UserError("Scoring needs gold tags. Name their column with --tag-column, or leave it out.")
    if args.predicted is None:
        scorer, document_markers = score_file(args.file, options, args.strict, as_written=not args.json)
    else:
        scorer, document_markers = score_files(args.file, args.predicted, options, args.strict), 0
    if args.json:
        print(json.dumps(_summary(scorer), ensure_ascii=False))
    else:
        print(scorer.report(document_markers), end="")


def _summary(scorer: Scorer) -> dict[str, Any]:
    summary: dict[str, Any] = {"tokens": scorer.counts["tokens"], "sequences": scorer.counts["sequences"]}
    if scorer.spans:
        summary.update(zip(("gold-spans", "predicted-spans", "correct-spans"), scorer.totals()))
    return {**summary, **scorer.metrics(), **scorer.metrics(per_type=True)}
