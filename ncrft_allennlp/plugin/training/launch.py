"""A run of the `staged` trainer, from its folder to its archive.

AllenNLP's `train_model` rewrites the config, vocabulary, metrics and archive in place on every `--recover`,
where a kill would ruin them. So importing this module takes that function over, for this trainer alone.
"""

import logging
import tempfile
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from allennlp.commands import train as train_command
from allennlp.common import Params
from allennlp.common import logging as allennlp_logging
from allennlp.common.meta import META_NAME, Meta
from allennlp.common.util import SigTermReceived
from allennlp.models import Model
from allennlp.models.archival import CONFIG_NAME, load_archive, verify_include_in_archive
from allennlp.training.util import create_serialization_dir

from ncrft_allennlp.atomic import atomic_path, discard, is_unused
from ncrft_allennlp.interrupts import plain_interrupts
from ncrft_allennlp.plugin.archive import ARCHIVE, Location, write_archive
from ncrft_allennlp.plugin.training import start
from ncrft_allennlp.plugin.training.files import METRICS
from ncrft_allennlp.plugin.training.processes import Group, Surroundings, train_here, train_in_workers

logger = logging.getLogger(__name__)
_stock_train_model = train_command.train_model


def is_staged(params: Params) -> bool:
    return params.as_dict(quiet=True).get("trainer", {}).get("type") == "staged"


def _open_folder(params: Params, folder: Path, resume: bool) -> None:
    """Record the config, or check it against the run's. A run that was killed before that starts anew."""
    if not is_unused(folder):
        create_serialization_dir(params, folder, resume, force=False)
    folder.mkdir(parents=True, exist_ok=True)
    for name, write in ((CONFIG_NAME, params.to_file), (META_NAME, Meta.new().to_file)):
        if not (folder / name).exists():
            with atomic_path(folder / name) as draft:
                write(draft)


@plain_interrupts()
def _train(params: Params, folder: Path, node_rank: int, within: Surroundings) -> Model | None:
    allennlp_logging.prepare_global_logging(folder)
    for key in ("evaluation", "include_in_archive"):
        params.pop(key, None)
    if (folder / start.RECORD).exists():
        start.resume_from(params, folder)
    if (options := params.pop("distributed", None)) is None:
        return train_here(params, folder)
    train_in_workers(params, folder, Group.of(options, node_rank), within)
    return None


def train_staged(
    params: Params, folder: Path, resume: bool, node_rank: int = 0, within: Surroundings = nullcontext
) -> Model | None:
    """Do what is left to do. Returns the model if this process trained it. Workers run `within`."""
    if node_rank and "distributed" in params:  # The first node keeps the run, shared folder or not.
        with tempfile.TemporaryDirectory() as scratch:
            return _train(params, Path(scratch), node_rank, within)
    extras = params.get("include_in_archive", None)
    verify_include_in_archive(extras)
    _open_folder(params, folder, resume)
    if (folder / ARCHIVE).exists():
        logger.info("The run in %s has already finished.", folder)
        return None
    model = None if (folder / METRICS).exists() else _train(params, folder, node_rank, within)
    write_archive(folder, extras or [])
    return model


def train_model(
    params: Params,
    serialization_dir: Location,
    recover: bool = False,
    force: bool = False,
    node_rank: int = 0,
    include_package: list[str] | None = None,
    dry_run: bool = False,
    file_friendly_logging: bool = False,
    return_model: bool | None = None,
) -> Model | None:
    """AllenNLP's function of this name."""
    if not is_staged(params) or dry_run or (recover and force):
        options: Any = (
            recover,
            force,
            node_rank,
            include_package,
            dry_run,
            file_friendly_logging,
            return_model,
        )
        return _stock_train_model(params, serialization_dir, *options)
    allennlp_logging.FILE_FRIENDLY_LOGGING, folder = file_friendly_logging, Path(serialization_dir)
    if force and not node_rank:
        discard(folder)
    try:
        model = train_staged(params, folder, recover, node_rank)
    except (KeyboardInterrupt, SigTermReceived) as signal:
        flag = "--recover in place of --force" if force else "--recover"
        raise type(signal)(f"The run is kept. Give the same command with {flag} to go on.") from None
    if return_model and model is None and not node_rank:
        return load_archive(folder / ARCHIVE).model
    return None if return_model is False else model


train_command.train_model = train_model
