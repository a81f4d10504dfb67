"""Tiny training runs, and ways to break them off."""

import json
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest
import torch
from _jsonnet import evaluate_snippet
from allennlp.training import TrainerCallback

from ncrft_allennlp.plugin.training.running import train_quietly

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Runs are exact on one thread, and only then is a fork safe."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("data"))


def sentences(part, count):
    return (ROOT / "fixtures" / "demo" / f"{part}.conll").read_text().split("\n\n")[:count]


def write_corpus(folder, train=41, dev=25):
    for part, count in (("train", train), ("dev", dev)):
        (folder / f"{part}.conll").write_text("\n\n".join(sentences(part, count)) + "\n")
    words = "the", "in", "aardvark", "zebra"
    (folder / "vectors.txt").write_text("".join(f"{word} 0.{i} 0.2 -0.3 1\n" for i, word in enumerate(words)))
    return folder


def tiny_config(data, **fields):
    fields = {
        "train": str(data / "train.conll"),
        "dev": str(data / "dev.conll"),
        "vectors": str(data / "vectors.txt"),
        **{"word_size": 4, "character_filters": 16, "hidden_size": 16, "dropout": 0.1},
        **{"batch_size": 4, "epochs": 5, "local_epochs": 3, "learning_rate": 0.05},
        **fields,
    }
    source = f"(import 'tagger.libsonnet') + {json.dumps(fields)}"
    return json.loads(evaluate_snippet(str(ROOT / "training_config" / "tiny.jsonnet"), source))


def add_callback(config, **callback):
    for stage in config["trainer"]["stages"]:
        stage["callbacks"] = [callback]
    return config


@TrainerCallback.register("watch")
class Watch(TrainerCallback):
    """Logs the sentences that each worker trains on, and has a Ctrl-C wherever a file `stop_*` asks."""

    def __init__(self, serialization_dir: str, folder: str):
        super().__init__(serialization_dir)
        self.folder = Path(folder)

    def on_batch(self, trainer, batch_inputs, batch_outputs, batch_metrics, epoch, number, is_training, **_):
        if is_training:
            if (self.folder / f"stop_{trainer.name}_{epoch}").exists():
                raise KeyboardInterrupt
            with open(self.folder / f"read_{trainer.name}_{epoch}_{trainer._rank}", "a") as log:
                for batch in filter(None, batch_inputs):
                    log.writelines(" ".join(entry["words"]) + "\n" for entry in batch["metadata"])


def start_fork(function, *args):
    """A fork skips the seconds that importing takes."""
    process = multiprocessing.get_context("fork").Process(target=function, args=args)
    process.start()
    return process


def status_of(process):
    process.join(300)
    process.kill()
    return process.exitcode


def train_until_file_event(config, folder, is_fatal):
    """Resume, and die just before the first opening, renaming or removal in the folder that is fatal."""

    def hook(event, args):
        touches_run = event in ("open", "os.rename", "os.remove") and str(args[0]).startswith(str(folder))
        if touches_run and is_fatal(f"{event} {Path(args[0]).relative_to(folder).as_posix()}"):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    train_quietly(config, folder, resume=True)


def outcome(folder):
    """The archive's bytes, and the metrics that do not depend on the clock or the process."""
    metrics = json.loads((folder / "metrics.json").read_text())
    kept = {key: value for key, value in metrics.items() if not key.endswith(("seconds", "duration", "MB"))}
    kept["stages"] = [{**stage, "training_seconds": None} for stage in metrics["stages"]]
    return (folder / "model.tar.gz").read_bytes(), kept
