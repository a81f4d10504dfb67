"""The processes of a run on one node: this one, or a worker for each device in the `distributed` setting."""

import tempfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest import mock

import torch
import torch.distributed as distributed
from allennlp.commands.train import TrainModel
from allennlp.common import Params, Registrable
from allennlp.common.checks import ConfigurationError, check_for_gpu
from allennlp.common.logging import prepare_global_logging
from allennlp.common.util import dump_metrics, find_open_port, prepare_environment
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.training.util import evaluate, make_vocab_from_params

from ncrft_allennlp.plugin.training import files, start
from ncrft_allennlp.plugin.workers import gathered

Surroundings = Callable[[], AbstractContextManager[Any]]


@dataclass(frozen=True)
class Group:
    """AllenNLP's `distributed` setting, as one node sees it."""

    devices: list[int]
    size: int
    first_rank: int
    address: str

    @classmethod
    def of(cls, options: Params, node_rank: int) -> "Group":
        devices, nodes = options.pop("cuda_devices", None), options.pop_int("num_nodes", 1)
        host, port = options.pop("primary_address", "127.0.0.1"), options.pop_int("primary_port", None)
        if options.pop("ddp_accelerator", {}).get("type", "torch") != "torch":
            raise ConfigurationError("The staged trainer works with the torch ddp_accelerator only.")
        options.assert_empty("distributed")
        if not isinstance(devices, list) or nodes * len(devices) < 2:
            raise ConfigurationError("distributed needs cuda_devices, and two or more workers in all.")
        if not 0 <= node_rank < nodes:
            raise ConfigurationError(f"--node-rank must be less than num_nodes, which is {nodes}.")
        if port is None and nodes > 1:
            raise ConfigurationError("Several nodes need a primary_port to meet at.")
        check_for_gpu(devices)
        address = f"tcp://{host}:{port or find_open_port()}"
        return cls(devices, nodes * len(devices), node_rank * len(devices), address)

    def join(self, local_rank: int) -> None:
        if (device := self.devices[local_rank]) >= 0:
            torch.cuda.set_device(device)
        backend, rank = "nccl" if device >= 0 else "gloo", self.first_rank + local_rank
        distributed.init_process_group(backend, self.address, world_size=self.size, rank=rank)


def build(params: Params, folder: Path) -> TrainModel:
    """The data, model and trainer. The trainer saves the vocabulary, once and whole."""
    prepare_environment(params)
    with mock.patch.object(Vocabulary, "save_to_files"):
        return TrainModel.from_params(params, serialization_dir=str(folder), local_rank=0)


def train_here(params: Params, folder: Path) -> Model:
    """Train, score the test data if that is asked for, and write the metrics."""
    run = build(params, folder)
    metrics = run.run()
    if run.evaluate_on_test and run.evaluation_data_loader is not None:
        scores = evaluate(
            run.model, run.evaluation_data_loader, run.trainer.cuda_device, run.batch_weight_key
        )
        if losses := [share["loss"] for share in gathered(scores) if "loss" in share]:
            scores["loss"] = fmean(losses)
        metrics.update({f"test_{name}": float(value) for name, value in scores.items()})
    files.write_json(metrics, folder / files.METRICS)
    dump_metrics(None, metrics, log=True)
    return run.model


def train_in_workers(params: Params, folder: Path, group: Group, within: Surroundings = nullcontext) -> None:
    # A worker starts afresh, so it must import whatever has registered a class here.
    modules = {cls.__module__ for names in Registrable._registry.values() for cls, _ in names.values()}
    with tempfile.TemporaryDirectory() as scratch:
        if not (folder / start.RECORD).exists():  # A worker reads only its share of the data.
            make_vocab_from_params(params.duplicate(), scratch)
            start.read_vocabulary_from(params, Path(scratch))
        arguments = params, folder, group, sorted(modules), within
        workers = torch.multiprocessing.spawn(_work, arguments, len(group.devices), join=False)
        try:
            while not workers.join():
                pass
        finally:
            for process in workers.processes:
                process.kill()


def _work(
    local_rank: int, params: Params, folder: Path, group: Group, modules: list[str], within: Surroundings
) -> None:
    for module in modules:
        import_module(module)
    params["trainer"]["cuda_device"] = group.devices[local_rank]
    with within():
        prepare_global_logging(folder, local_rank, group.size)
        group.join(local_rank)
        train_here(params, folder)
        distributed.barrier()
        distributed.destroy_process_group()
