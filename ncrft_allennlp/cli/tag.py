"""`ncrft tag`."""

import argparse
import gc
import json
import sys

from ncrft_allennlp.cli.options import add_reader_options, reader_options
from ncrft_allennlp.errors import UserError

HELP = "Tag raw text or a corpus file with a trained model."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a model.tar.gz, or the folder that holds it")
    parser.add_argument(
        "file", nargs="?", default="-", help="text with one sequence a line, or a corpus (default: stdin)"
    )
    parser.add_argument("--to", choices=("jsonl", "conll", "html"), default="jsonl", help="(default: jsonl)")
    parser.add_argument("--n-best", type=int, metavar="N", help="list the N best tag sequences")
    parser.add_argument("--beam", type=int, metavar="N", help="the most hypotheses that the search keeps")
    parser.add_argument("--margin", type=float, metavar="X|inf", help="drop those this far below the best")
    parser.add_argument(
        "--at-most-once", metavar="TYPE,...", help="span types that may occur only once in a sequence"
    )
    parser.add_argument("--cuda-device", type=int, default=-1, metavar="N", help="(default: the CPU)")
    add_reader_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.n_best is not None and args.to != "jsonl":
        raise UserError(f"--to {args.to} shows one sequence; for --n-best, use --to jsonl")
    # The imports and the tagging make millions of objects and few cycles, and a collection stops all threads.
    gc.set_threshold(200_000)
    from ncrft_allennlp import Tagger
    from ncrft_allennlp.corpus import read_sentences, write_conll
    from ncrft_allennlp.corpus.html import write_html
    from ncrft_allennlp.plugin.tagging.results import Request

    once = [kind.strip() for kind in args.at_most_once.split(",")] if args.at_most_once else ()
    request, options = Request(args.n_best, args.beam, args.margin, once), reader_options(args)
    tagger = Tagger.load(args.model, args.cuda_device)
    gc.freeze()
    sentences = read_sentences(args.file, options, tagged=False, tokenize=tagger.tokenizer.offsets)
    tagged = tagger.tag_sentences(sentences, request, at_once=args.file == "-" and sys.stdin.isatty())
    if args.to == "conll":
        write_conll(((sentence, result.tags) for sentence, result in tagged), sys.stdout)
    elif args.to == "html":
        write_html((result for _, result in tagged), sys.stdout)
    else:
        encode = json.JSONEncoder(ensure_ascii=False).encode
        sys.stdout.writelines(encode(result) + "\n" for _, result in tagged)
