"""Fetches public files, so that each appears whole or not at all."""

import hashlib
import http.client
import os
import tarfile
import tempfile
import urllib.request
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import ParseError

from tqdm import tqdm

from ncrft_allennlp.errors import UserError

_BLOCK_BYTES = 1 << 20
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class PublicFile:
    """A file under the data folder. It is its one URL's content, or what `convert` makes of its URLs'."""

    path: str
    urls: tuple[str, ...]
    sha256: str | None = None
    convert: Callable[..., str] | None = None


def download(file: PublicFile, data_folder: Path, force: bool = False) -> Path:
    """Fetch the file unless it is there already, and return its path."""
    target = data_folder / file.path
    if target.exists() and not force:
        if not _has_checksum(target, file.sha256):
            raise UserError(f"{target} differs from the published file. To replace it, add --force.")
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".download-", dir=target.parent) as scratch:
        parts = [_fetch(url, Path(scratch, str(index)), file.path) for index, url in enumerate(file.urls)]
        draft = parts[0]
        if file.convert is not None:
            try:
                draft.write_bytes(file.convert(*parts).encode())
            except (ValueError, KeyError, EOFError, ParseError, tarfile.TarError, zlib.error) as error:
                raise UserError(f"{file.urls[0]} is not in the expected form: {error}") from error
        if not _has_checksum(draft, file.sha256):
            raise UserError(f"{file.urls[0]} has the wrong checksum, so it was not kept. Try again.")
        os.replace(draft, target)
    return target


def _fetch(url: str, destination: Path, label: str) -> Path:
    try:
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response,
            open(destination, "wb") as out,
        ):
            if response.headers.get_content_type() == "text/html":
                raise OSError("the address gives a web page instead of the file")
            with tqdm(desc=label, total=response.length, unit="B", unit_scale=True) as progress:
                while block := response.read(_BLOCK_BYTES):
                    progress.update(out.write(block))
            if response.length:
                raise OSError(f"the connection closed {response.length:,} bytes early")
    except (OSError, http.client.HTTPException) as error:
        raise UserError(
            f"Cannot fetch {url}: {error}. Try again, or put a copy at {label} in the data folder."
        ) from error
    return destination


def _has_checksum(path: Path, sha256: str | None) -> bool:
    return sha256 is None or hashlib.sha256(path.read_bytes()).hexdigest() == sha256
