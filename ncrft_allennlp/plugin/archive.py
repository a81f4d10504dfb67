"""Writing a model archive, and opening one as data: nothing in it is evaluated, imported or called."""

import gzip
import json
import os
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from allennlp.data import Vocabulary

from ncrft_allennlp.atomic import atomic_path
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.weights import load_weights

ARCHIVE = "model.tar.gz"
# The version of what an archive holds is the one entry of this vocabulary namespace.
FORMAT, FORMAT_VERSION = "archive_format", 1
Location = str | os.PathLike[str]


def write_archive(folder: Path, extras: list[str]) -> None:
    """Archive a finished run in AllenNLP's layout. `extras` are patterns of further files to take."""
    sources = {"weights.th": folder / "best.th"}
    for pattern in ("config.json", "meta.json", "vocabulary", *extras):
        sources.update({path.relative_to(folder).as_posix(): path for path in sorted(folder.glob(pattern))})
    with (
        atomic_path(folder / ARCHIVE) as draft,
        open(draft, "wb") as file,
        # Weights hardly compress, so gzip is only the wrapper that AllenNLP expects, and a checksum.
        gzip.GzipFile("", "wb", compresslevel=0, fileobj=file, mtime=0) as wrapper,
        tarfile.open(fileobj=wrapper, mode="w", dereference=True) as archive,
    ):
        for name, path in sources.items():
            archive.add(path, name, filter=_anonymous)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Without owner or time, so that the same model gives the same bytes."""
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    member.mode = 0o755 if member.isdir() else 0o644
    return member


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
        except (tarfile.TarError, EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise UserError(f"{path}: not a whole model archive ({error}). Copy it again.") from error
        except OSError as error:
            raise UserError(f"{path}: cannot unpack it in {Path(folder).parent}: {error.strerror}") from error
        _check_contents(path, Path(folder))
        yield Path(folder)


def _extract(path: Path, folder: Path) -> None:
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            target = folder / member.name
            inside = target.is_relative_to(folder) and ".." not in target.parts
            if not inside or not (member.isfile() or member.isdir()):
                raise UserError(f"{path}: refused, since {member.name!r} is not a plain file inside it.")
            if member.size > shutil.disk_usage(folder).free:
                raise UserError(f"{path}: {member.name!r} is larger than the free space in {folder.parent}.")
            if content := archive.extractfile(member):
                target.parent.mkdir(parents=True, exist_ok=True)
                with open(target, "wb") as file:
                    shutil.copyfileobj(content, file)
        stream.seek(0, os.SEEK_END)  # gzip tests its checksum only there.


def _check_contents(path: Path, folder: Path) -> None:
    """The version comes first, since a later format may hold other files."""
    if (version := folder / "vocabulary" / f"{FORMAT}.txt").is_file():
        _check_version(version.read_text("ascii", "replace").strip(), str(path))
    for name in ("config.json", "weights.th", "vocabulary"):
        if not (folder / name).exists():
            raise UserError(f"{path}: not a model archive, since it has no {name}.")


def _check_version(version: str, subject: str) -> None:
    if version != str(FORMAT_VERSION):
        raise UserError(
            f"{subject} has archive format {version:.20}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade ncrft-allennlp."
        )


def config_in(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "config.json").read_text("utf-8"))


def weights_in(folder: Path) -> dict[str, torch.Tensor]:
    return load_weights(folder / "weights.th")


def vocabulary_in(folder: Path) -> Vocabulary:
    return Vocabulary.from_files(folder / "vocabulary")


def check_format(vocabulary: Vocabulary) -> Vocabulary:
    if FORMAT in vocabulary.get_namespaces():
        _check_version(vocabulary.get_token_from_index(0, FORMAT), "this model")
    return vocabulary


def read_vocabulary(location: Location) -> Vocabulary:
    with unpacked(location) as folder:
        return vocabulary_in(folder)
