"""Small files that are read and written whole."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ncrft_allennlp.atomic import atomic_path


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def write_text(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as draft:
        draft.write_text(text, "utf-8", errors="backslashreplace")


def write_json(value: Any, path: Path) -> None:
    write_text(json.dumps(value), path)


def digest_of_file(path: str | Path) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()[:16]


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
