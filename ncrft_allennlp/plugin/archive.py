"""Opening a model archive as data: nothing in it is evaluated, imported or unpickled."""

import json
import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import torch
from allennlp.data import Vocabulary

from ncrft_allennlp.errors import UserError

ARCHIVE = "model.tar.gz"
# The version of what an archive holds is the one entry of this vocabulary namespace.
FORMAT, FORMAT_VERSION = "archive_format", 1
Location = str | os.PathLike[str]


def archive_file(location: Location) -> Path:
    """An archive, or the one in a run folder."""
    path = Path(location, ARCHIVE) if os.path.isdir(location) else Path(location)
    if not path.is_file():
        raise UserError(f"{path}: no such model. Give the {ARCHIVE} that training wrote, or its folder.")
    return path


@contextmanager
def unpacked(location: Location) -> Iterator[Path]:
    """A temporary folder with an archive's files."""
    path = archive_file(location)
    with tempfile.TemporaryDirectory() as folder:
        try:
            _extract(path, Path(folder))
        except (tarfile.TarError, EOFError, zlib.error) as error:
            raise UserError(f"{path}: not a whole model archive ({error}). Copy it again.") from error
        for name in ("config.json", "weights.th", "vocabulary"):
            if not Path(folder, name).exists():
                raise UserError(f"{path}: not a model archive, since it has no {name}.")
        yield Path(folder)


def _extract(path: Path, folder: Path) -> None:
    with tarfile.open(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
                raise UserError(f"{path}: refused, since {member.name!r} is not a plain file inside it.")
            if content := archive.extractfile(member):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with open(folder / name, "wb") as file:
                    shutil.copyfileobj(content, file)


def config_in(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "config.json").read_text("utf-8"))


def weights_in(folder: Path) -> dict[str, torch.Tensor]:
    return torch.load(folder / "weights.th", map_location="cpu", weights_only=True)


def vocabulary_in(folder: Path) -> Vocabulary:
    return check_format(Vocabulary.from_files(folder / "vocabulary"))


def check_format(vocabulary: Vocabulary) -> Vocabulary:
    if FORMAT in vocabulary.get_namespaces():
        version = vocabulary.get_token_from_index(0, FORMAT)
        if version != str(FORMAT_VERSION):
            raise UserError(
                f"this model has archive format {version}, and this release reads up to {FORMAT_VERSION}. "
                "Upgrade ncrft-allennlp."
            )
    return vocabulary


def read_vocabulary(location: Location) -> Vocabulary:
    with unpacked(location) as folder:
        return vocabulary_in(folder)
