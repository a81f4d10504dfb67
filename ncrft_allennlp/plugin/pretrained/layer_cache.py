"""Each sentence's frozen layers, kept on disk between epochs."""

import logging
import os
import shutil
import tempfile
import threading
import weakref
from io import FileIO
from typing import Any, cast

import numpy as np

logger = logging.getLogger(__name__)


class LayerCache:
    """Arrays by key, in a temporary file that has no name and so vanishes with the process.

    The file takes at most `max_bytes`, and at most half of the disk's free space. Once it is full, it keeps
    what it has: epochs visit every sentence in turn, so evicting one for another would gain nothing.
    """

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._offsets: dict[bytes, int] = {}
        self._size = 0
        self._full = False
        self._file: FileIO | None = None
        self._lock = threading.Lock()
        # A forked process shares the file's position with its parent, so it does without the cache.
        self._process = os.getpid()

    def __len__(self) -> int:
        return len(self._offsets)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._max_bytes,)

    def read_into(self, key: bytes, array: np.ndarray) -> bool:
        """Fill the contiguous array with what was stored under the key, and say whether there was any."""
        offset = self._offsets.get(key)
        if offset is None or self._file is None or self._process != os.getpid():
            return False
        with self._lock:
            self._file.seek(offset)
            return self._file.readinto(array.data) == array.nbytes

    def store(self, key: bytes, array: np.ndarray) -> None:
        if self._process != os.getpid():
            return
        with self._lock:
            if self._full or key in self._offsets:
                return
            try:
                self._append(key, array)
            except OSError as error:
                self._full = True
                logger.warning(
                    "The cache of frozen layers stops at %.1f GB (%s), so other sentences are computed "
                    "in every epoch. Raise cache_gigabytes, or point TMPDIR at a larger disk.",
                    self._size / 1e9,
                    error,
                )

    def _append(self, key: bytes, array: np.ndarray) -> None:
        if self._file is None:
            self._max_bytes = min(self._max_bytes, shutil.disk_usage(tempfile.gettempdir()).free // 2)
            self._file = cast(FileIO, tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.seek(self._size)
        if self._size + array.nbytes > self._max_bytes or self._file.write(array.data) != array.nbytes:
            raise OSError("no room left")
        self._offsets[key] = self._size
        self._size += array.nbytes
