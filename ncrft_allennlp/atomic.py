"""Files and folders that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DRAFT = ".partial"


@contextmanager
def atomic_path(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Where to write a file or a folder. It replaces `target` if the block ends without an error."""
    target = Path(target)
    draft = target.with_name(f".{target.name}{_DRAFT}")
    _remove(draft)  # A killed process may have left one.
    try:
        yield draft
        for path in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with open(path, "rb+") as file:
                os.fsync(file.fileno())
        if draft.is_dir():
            discard(target)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):  # A full disk names no file.
            error.filename = str(target)
        raise
    finally:
        _remove(draft)


def discard(folder: Path) -> None:
    """Delete a folder, if it is there, so that no kill leaves a part of it under its name."""
    if folder.exists():
        folder = folder.resolve()
        with tempfile.TemporaryDirectory(_DRAFT, ".", folder.parent) as trash:
            folder.rename(Path(trash, folder.name))


def is_unused(folder: Path) -> bool:
    """Whether the folder is missing, or nothing in it was ever written to its end."""
    return not folder.exists() or all(path.match(f".*{_DRAFT}") for path in folder.iterdir())


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
