"""The files of a run. Each appears whole, and only the primary worker touches them.

Every worker must call a function that reads, since it is sent the result. So nodes need no shared folder.
"""

import json
from pathlib import Path
from typing import Any

import torch

from ncrft_allennlp.atomic import atomic_path
from ncrft_allennlp.plugin.workers import from_primary, is_primary

BEST, RESULT, METRICS = "best.th", "result.json", "metrics.json"


def exists(path: Path) -> bool:
    return from_primary(path.exists)


def read_json(path: Path) -> Any:
    return from_primary(lambda: json.loads(path.read_text()))


def load(path: Path) -> Any:
    return from_primary(lambda: torch.load(path, map_location="cpu"))


def write_json(value: Any, path: Path) -> None:
    if is_primary():
        with atomic_path(path) as draft:
            draft.write_text(json.dumps(value, indent=2))


def save(state: Any, path: Path) -> None:
    if is_primary():
        with atomic_path(path) as draft, open(draft, "wb") as file:
            try:
                torch.save(state, file)
            except RuntimeError as error:  # torch hides a full disk or a Ctrl-C behind an error of its own.
                raise error.__context__ or error from None


def remove(*paths: Path) -> None:
    if is_primary():
        for path in paths:
            path.unlink(missing_ok=True)
