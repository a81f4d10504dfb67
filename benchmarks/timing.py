"""Stopwatches for AllenNLP's commands, without their start-up, and the table that reports them."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from allennlp.commands.predict import _PredictManager
from allennlp.common import Params, Tqdm
from allennlp.data import DataLoader, DatasetReader
from allennlp.evaluation import SimpleEvaluator
from allennlp.models import Model
from allennlp.predictors import Predictor
from tqdm import tqdm

HEADER = "| Through | Ours, tokens/s | `crf_tagger`, tokens/s | Ratio (range) |\n|---|---|---|---|"


def seconds(action: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def hide_progress_bars() -> None:
    Tqdm.tqdm = partial(tqdm, disable=True)


def peak_megabytes() -> float:
    """Linux only. Unlike `getrusage`, this does not start from the parent process's peak."""
    status = Path("/proc/self/status")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) / 1024 if status.exists() else float("nan")


def evaluate(model: Model, reader: DatasetReader, loader: dict[str, Any], path: Path) -> float:
    """What `allennlp evaluate` does once the archive is open."""
    started = time.perf_counter()
    batches = DataLoader.from_params(Params(dict(loader)), reader=reader, data_path=str(path))
    batches.index_with(model.vocab)
    SimpleEvaluator()(model, batches)
    return time.perf_counter() - started


def predict(predictor: Predictor, path: Path, batch_size: int) -> float:
    """What `allennlp predict --silent --output-file` does once the archive is open."""
    return seconds(_PredictManager(predictor, str(path), os.devnull, batch_size, False, False).run)


def report(name: str, ours: Sequence[tuple[int, float]], stock: Sequence[tuple[int, float]]) -> None:
    """One row from (tokens, seconds) in each round. The ratio is of totals; its range is over rounds."""
    speeds = [sum(tokens for tokens, _ in side) / sum(time for _, time in side) for side in (ours, stock)]
    ratios = [(a[0] / a[1]) / (b[0] / b[1]) for a, b in zip(ours, stock)]
    spread = f"{min(ratios):.1f}–{max(ratios):.1f}"
    print(
        f"| {name} | {speeds[0]:,.0f} | {speeds[1]:,.0f} | {speeds[0] / speeds[1]:.1f}× ({spread}) |",
        flush=True,
    )


def race(name: str, tokens: int, ours: Callable[[], float], stock: Callable[[], float], rounds: int) -> None:
    """Time the two in turn, after one untimed call of ours, which loads its compiled code."""
    ours()
    times = [(ours(), stock()) for _ in range(rounds)]
    report(name, *([(tokens, pair[side]) for pair in times] for side in (0, 1)))
