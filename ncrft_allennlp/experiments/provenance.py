"""What a record says about where its figures came from, in a form that is fit to publish."""

import os
import platform
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ncrft_allennlp


def versions() -> dict[str, str]:
    return {
        "ncrft": ncrft_allennlp.__version__ + _commit(),
        "python": platform.python_version(),
        **{name: version(name) for name in ("allennlp", "torch", "numba", "numpy", "scipy")},
        "platform": f"{platform.system()} {platform.machine()}",
    }


def _commit() -> str:
    checkout = Path(ncrft_allennlp.__file__).parents[1]
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "describe", "--always", "--dirty"]
    described = subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip()
    return described and f"+{described}"


def portable(value: Any) -> Any:
    """JSON in which a path is relative to the current folder or, if it lies elsewhere, only a name."""
    if isinstance(value, dict):
        return {key: portable(part) for key, part in value.items()}
    if isinstance(value, list):
        return [portable(part) for part in value]
    if not isinstance(value, str) or not os.path.isabs(value) or not Path(value).name:
        return value
    path = Path(value)
    return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else f".../{path.name}"
