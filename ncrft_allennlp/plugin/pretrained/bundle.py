"""Copies of pretrained files inside a run folder, from where they travel with the archive.

AllenNLP hands `serialization_dir` to any constructor that asks for it: the run folder in training, and the
unpacked archive in loading. So one look-up serves both, and the config keeps the original names. The config
needs `include_in_archive: ["pretrained"]`; without it, an archive goes back to the original files.
"""

import hashlib
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from allennlp.common.file_utils import cached_path

FOLDER = "pretrained"


def bundle(
    kind: str,
    source: str,
    save: Callable[[Path], object],
    serialization_dir: str | None,
    base_archive: str | None = None,
) -> Path | None:
    """The folder with this run's copy of `source`, or None where the caller must use the original.

    A missing copy is taken from `base_archive` if that has one, and otherwise `save` writes it.
    """
    if serialization_dir is None:
        return None
    name = f"{kind}-{hashlib.sha256(source.encode()).hexdigest()[:12]}"
    folder = Path(serialization_dir, FOLDER, name)
    if folder.is_dir():
        return folder
    if is_unpacked_archive(serialization_dir):
        return None
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=serialization_dir) as scratch:
        draft = Path(scratch, name)
        draft.mkdir()
        if base_archive is not None:
            _copy_from_archive(base_archive, draft)
        if not any(draft.iterdir()):
            save(draft)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another worker of a distributed run came first.
                raise
    return folder


def is_unpacked_archive(serialization_dir: str | None) -> bool:
    return serialization_dir is not None and Path(serialization_dir, "weights.th").exists()


def _copy_from_archive(archive: str, draft: Path) -> None:
    path, inside = Path(cached_path(archive)), PurePosixPath(FOLDER, draft.name)
    if path.is_dir():
        for file in (path / inside).glob("*"):
            shutil.copy(file, draft)
        return
    with tarfile.open(path) as tar:
        for member in tar:
            name = PurePosixPath(member.name)
            if name.parent == inside and member.isfile() and (content := tar.extractfile(member)):
                with open(draft / name.name, "wb") as copy:
                    shutil.copyfileobj(content, copy)
