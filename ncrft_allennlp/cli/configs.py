"""`ncrft configs`."""

import argparse
import shutil
from pathlib import Path

import ncrft_allennlp
from ncrft_allennlp.atomic import is_unused
from ncrft_allennlp.errors import UserError

HELP = "Print the folder of the installed training configs, or copy them to edit."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="a new folder to copy them into")


def run(args: argparse.Namespace) -> None:
    installed = Path(ncrft_allennlp.__file__).with_name("training_config")
    if args.folder is not None:
        if not is_unused(args.folder):
            raise UserError(f"{args.folder} is not empty. Give a new folder.")
        shutil.copytree(installed, args.folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    print(args.folder or installed)
