"""`allennlp train` with a progress bar and one line per epoch. The full log goes to the run's `out.log`."""

import contextlib
import copy
import io
import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import allennlp_models.tagging.models.crf_tagger  # noqa: F401
from allennlp.common import Params, Tqdm
from allennlp.common.checks import ConfigurationError
from overrides import overrides
from tqdm import tqdm

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.training.files import METRICS
from ncrft_allennlp.plugin.training.launch import is_staged, train_model, train_staged
from ncrft_allennlp.plugin.training.stage import progress


class _Bar(tqdm):
    """Shown on a terminal only, gone when done, and without AllenNLP's list of metrics."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **{**options, "leave": False, "disable": None})

    @overrides(check_signature=False)
    def set_description(self, desc: str | None = None, refresh: bool = True) -> None:
        pass


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    root, handler = logging.getLogger(), logging.StreamHandler(sys.stderr)
    before = root.handlers[:], root.level, sys.excepthook
    progress.addHandler(handler)
    try:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            mock.patch.object(Tqdm, "tqdm", _Bar),
            mock.patch.object(logging, "raiseExceptions", False),  # A full disk is reported once, by us.
        ):
            yield
    finally:
        progress.removeHandler(handler)
        root.handlers[:], level, sys.excepthook = before
        root.setLevel(level)


def train_quietly(config: dict[str, Any], folder: Path, resume: bool = False) -> dict[str, Any]:
    """Train into `folder`, and return the run's metrics."""
    params = Params(copy.deepcopy(config))
    try:
        with _quietly():
            if is_staged(params):
                train_staged(params, folder, resume, within=_quietly)
            else:
                train_model(params, folder, recover=resume, include_package=["ncrft_allennlp"])
    except ConfigurationError as error:
        raise UserError(str(error)) from error
    return json.loads((folder / METRICS).read_text())
