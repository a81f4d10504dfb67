"""Training time and learning curves, from the folder of the `staged` trainer or of AllenNLP's own."""

import re
from pathlib import Path
from typing import Any

from ncrft_allennlp.experiments.files import read_json

_DURATION = re.compile(r"(?:(\d+) days?, )?(\d+):(\d+):([\d.]+)")


def training_record(folder: Path | None) -> dict[str, Any]:
    """`dev_curve` has a percentage per epoch. What the folder cannot tell is None or empty."""
    if folder is None or not (folder / "metrics.json").exists():
        return {"training_seconds": None, "best_epoch": None, "stage_epochs": [], "dev_curve": []}
    metrics = read_json(folder / "metrics.json")
    stages = [read_json(path)["history"] for path in _numbered(folder, "stage_{}/result.json")]
    stages = stages or [[read_json(path) for path in _numbered(folder, "metrics_epoch_{}.json")]]
    scores = [_dev_score(epoch) for stage in stages for epoch in stage]
    return {
        "training_seconds": _seconds(metrics),
        "best_epoch": metrics["best_epoch"] + 1 if "best_epoch" in metrics else None,
        "stage_epochs": [len(stage) for stage in stages],
        "dev_curve": [round(100 * score, 2) for score in scores if score is not None],
    }


def _numbered(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern.format("*")), key=lambda path: (len(str(path)), path))


def _dev_score(epoch: dict[str, Any]) -> float | None:
    return epoch.get("validation_f1-measure-overall", epoch.get("validation_accuracy"))


def _seconds(metrics: dict[str, Any]) -> float | None:
    if "training_seconds" in metrics:
        return metrics["training_seconds"]
    if match := _DURATION.fullmatch(metrics.get("training_duration", "")):
        return sum(float(part or 0) * unit for part, unit in zip(match.groups(), (86400, 3600, 60, 1)))
    return None
