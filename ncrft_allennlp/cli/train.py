"""`ncrft train`."""

import argparse
import errno
import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ncrft_allennlp.atomic import discard, is_unused
from ncrft_allennlp.cli.options import add_reader_options, reader_options
from ncrft_allennlp.errors import UserError

HELP = "Train a tagger on a corpus, with no config to write."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", help="a tagged corpus")
    parser.add_argument("--dev", metavar="FILE", help="(default: a tenth of the training file, up to 2,000)")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="DIR", help="gets model.tar.gz")
    parser.add_argument(
        "--model", choices=("ncrf_transducer", "rnn_transducer", "crf_tagger"), help="(default: the first)"
    )
    parser.add_argument("--vectors", metavar="FILE", help="GloVe, word2vec text or fastText .vec")
    parser.add_argument("--transformer", metavar="NAME", help="a Hugging Face name or folder to fine-tune")
    parser.add_argument("--from", dest="base", metavar="MODEL", help="go on from a trained model")
    parser.add_argument("--epochs", type=int, metavar="N", help="in all (default: by the corpus's size)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="(default: 1)")
    existing = parser.add_mutually_exclusive_group()
    existing.add_argument("--resume", action="store_true", help="go on with the run in DIR, as it was set up")
    existing.add_argument("--force", action="store_true", help="replace the run in DIR")
    add_reader_options(parser)


def _config_of_run(folder: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        config = json.loads((folder / "config.json").read_text())
        if isinstance(config, dict) and "trainer" in config:
            return config
    raise UserError(f"{folder} holds files that are not a training run. Give -o a new folder.")


def _check(args: argparse.Namespace) -> None:
    folder = args.output
    if args.epochs is not None and args.epochs < 1:
        raise UserError("--epochs must be 1 or more")
    if not 0 <= args.seed < 2**32:
        raise UserError("--seed must be from 0 to 4294967295")
    if is_unused(folder) or (_config_of_run(folder) and args.resume):
        return
    if not args.force:
        raise UserError(f"{folder} holds a run. Add --resume to go on with it, or --force to replace it.")
    for name in (args.train, args.dev, args.vectors, args.transformer, args.base):
        if name is not None and Path(name).resolve().is_relative_to(folder.resolve()):
            raise UserError(f"--force would delete {name}, which this run needs. Give -o a new folder.")


def _choose_threads(config: dict[str, Any]) -> None:
    """Only ELMo and transformers gain from torch's threads. On a busy machine they slow the rest a lot."""
    import torch

    embedders = config["model"].get("text_field_embedder", {}).get("token_embedders", {})
    kinds = " ".join(embedder.get("type", "") for embedder in embedders.values())
    if "OMP_NUM_THREADS" not in os.environ and "elmo" not in kinds and "transformer" not in kinds:
        torch.set_num_threads(1)


def run(args: argparse.Namespace) -> None:
    _check(args)
    options, folder = reader_options(args), args.output
    from ncrft_allennlp.plugin.training.running import train_quietly
    from ncrft_allennlp.plugin.training.settings import Wishes, choose_config

    resume = args.resume and not is_unused(folder)
    if resume:
        config = _config_of_run(folder)
    else:
        choices = args.model, args.vectors, args.transformer, args.base, args.epochs, args.seed
        config = choose_config(Wishes(args.train, args.dev, options, *choices))
        if args.force:
            discard(folder)
    _choose_threads(config)
    cure = f"the same command with --resume{' in place of --force' * args.force} to go on."
    try:
        metrics = train_quietly(config, folder, resume)
    except KeyboardInterrupt:
        print(f"\nThe run is kept. Give {cure}", file=sys.stderr)
        raise
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"{error.filename or folder}: {error.strerror}. Make room, and give {cure}"
        ) from error
    scores = {
        name.removeprefix("best_validation_"): value
        for name, value in metrics.items()
        if name.startswith("best_validation_") and name.endswith(("overall", "accuracy"))
    }
    print(json.dumps({"model": str(folder / "model.tar.gz"), "dev": scores}))
