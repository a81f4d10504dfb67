"""`ncrft download`"""

import argparse
import sys
from pathlib import Path

from ncrft_allennlp.errors import UserError

HELP = "fetch a public corpus or word vectors into the data folder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", metavar="NAME", nargs="*", help="what to fetch; without one, list the names")
    parser.add_argument("-o", "--output", default="data", metavar="DIR", help="(default: data)")
    parser.add_argument("--force", action="store_true", help="replace files that are there already")


def run(args: argparse.Namespace) -> None:
    from ncrft_allennlp.corpus.downloads import download
    from ncrft_allennlp.corpus.public_data import RESOURCES

    folder = Path(args.output)
    if not args.names:
        for name, resource in RESOURCES.items():
            print(f"{name:<12} {resource.description}{'' if resource.files else ' (bring your own copy)'}")
    for name in args.names:
        if name not in RESOURCES:
            raise UserError(f"There is no {name!r} to download. Choose from: {', '.join(RESOURCES)}.")
    for name in args.names:
        resource = RESOURCES[name]
        if not resource.files:
            instructions = resource.instructions.format(data=folder)
            raise UserError(f"{name} cannot be downloaded ({resource.terms}). {instructions}")
        print(f"{name}: {resource.description}. Terms: {resource.terms}.", file=sys.stderr)
        for file in resource.files:
            print(download(file, folder, args.force), flush=True)
