"""Parses the command line, runs a command, and turns failures into short messages.

A command is a module of this package with `HELP`, `add_arguments(parser)` and `run(args)`. All of them are
imported for every call, so they import anything heavy inside `run`.
"""

import argparse
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from ncrft_allennlp import __version__
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.interrupts import plain_interrupts

COMMANDS = ("train", "tag", "score", "convert", "compare", "download", "configs")

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with _warnings_on_stderr(), plain_interrupts():
            args.run(args)
        sys.stdout.flush()
    except UserError as error:
        return _fail(f"error: {error}")
    except BrokenPipeError:
        _discard_stdout()
        return _BROKEN_PIPE
    except OSError as error:
        return _fail(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="ncrft", description="Sequence tagging with neural CRF transducers."
    )
    parser.add_argument("--version", action="version", version=f"ncrft {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"ncrft_allennlp.cli.{name}")
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


@contextmanager
def _warnings_on_stderr() -> Iterator[None]:
    handler = logging.StreamHandler(sys.stderr)
    handler.setLevel(logging.WARNING)
    handler.setFormatter(logging.Formatter("ncrft: warning: %(message)s"))
    logger = logging.getLogger("ncrft_allennlp")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def _fail(message: str, status: int = 1) -> int:
    try:
        sys.stdout.flush()
    except OSError:
        _discard_stdout()
    print(f"ncrft: {message}", file=sys.stderr)
    return status


def _discard_stdout() -> None:
    """Keep Python's own last flush from failing again, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
