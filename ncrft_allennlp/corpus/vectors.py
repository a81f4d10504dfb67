"""Word vectors in text form: GloVe, word2vec and fastText's ``.vec``."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from typing import IO, NamedTuple, cast

import numpy as np

from ncrft_allennlp.errors import UserError

_ARCHIVE_MEMBER = re.compile(r"\((.+)\)#(.+)")
_HEADER = re.compile(rb"(\d+) (\d+)")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_ROWS_PER_BLOCK = 4096
_BINARY_CURE = (
    "Use the text form: fastText's .vec file, or gensim's save_word2vec_format(path, binary=False)."
)


class _Row(NamedTuple):
    line: int
    word: str
    numbers: bytes


def read_vectors(
    path: str | os.PathLike[str], keep: Callable[[int, str], bool] | None = None
) -> tuple[list[str], np.ndarray]:
    """The file's words, and their vectors as a float32 matrix with one row per word.

    `path` is a file or a URL, plain or ``.gz``, or ``(archive)#member`` for a file in a zip or tar archive.
    `keep` gets each row's rank, from 0, and its word; the numbers of a row that it rejects are not parsed.
    A word that occurs twice keeps its first vector.
    """
    name = os.fspath(path)
    with _open(name) as file:
        dimension, rows = _read(file, name, keep)
        words: list[str] = []
        blocks = [np.empty((0, dimension), np.float32)]
        while block := list(islice(rows, _ROWS_PER_BLOCK)):
            words += [row.word for row in block]
            blocks.append(_parse(block, name))
    return words, np.concatenate(blocks)


def vector_size(path: str) -> int:
    """How many numbers each word has, from the file's first lines."""
    with _open(path) as file:
        return _read(file, path, None)[0]


@contextmanager
def _open(name: str) -> Iterator[IO[bytes]]:
    try:
        with ExitStack() as stack:
            if match := _ARCHIVE_MEMBER.fullmatch(name):
                file = _open_member(_local_path(match[1]), match[2], stack)
            else:
                file = stack.enter_context(open(_local_path(name), "rb"))
            if name.endswith(".gz"):
                file = io.BufferedReader(cast(io.RawIOBase, gzip.open(file)), 1 << 20)  # noqa: SIM115
            yield file
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"{name}: cannot read the word vectors: {reason}") from error


def _local_path(name: str) -> str:
    if "://" not in name:
        return os.path.expanduser(name)
    from cached_path import cached_path

    try:
        return str(cached_path(name, quiet=True))
    except Exception as error:  # Each URL scheme's client has errors of its own.
        raise UserError(f"{name}: cannot download the word vectors ({error}). Give a local file.") from error


def _open_member(archive: str, member: str, stack: ExitStack) -> IO[bytes]:
    try:
        if zipfile.is_zipfile(archive):
            return stack.enter_context(stack.enter_context(zipfile.ZipFile(archive)).open(member))
        file = stack.enter_context(tarfile.open(archive)).extractfile(member)  # noqa: SIM115
    except KeyError:
        file = None
    if file is None:
        raise FileNotFoundError(f"the archive has no file {member!r}")
    return file


def _read(file: IO[bytes], name: str, keep: Callable[[int, str], bool] | None) -> tuple[int, Iterator[_Row]]:
    """The vectors' size, and the rows that are yet to be read."""
    lines = _lines(file)
    head = list(islice(lines, 2))
    if not head:
        raise UserError(f"{name}: the file holds no word vectors.")
    if _CONTROL_BYTE.search(head[-1][1]):
        raise UserError(f"{name}:{head[-1][0]}: this is a binary file. {_BINARY_CURE}")
    if header := _HEADER.fullmatch(head[0][1]):
        promised, dimension, head = int(header[1]), int(header[2]), head[1:]
    else:
        promised, dimension = 0, _count_final_numbers(head[0][1])
    if not dimension:
        raise UserError(f"{name}:1: expected a word and then its numbers, separated by spaces.")
    return dimension, _rows(chain(head, lines), name, dimension, promised, keep)


def _lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, with their numbers."""
    for number, line in enumerate(file, 1):
        if line := (line.removeprefix(codecs.BOM_UTF8) if number == 1 else line).rstrip():
            yield number, line.replace(b"\t", b" ")


def _rows(
    lines: Iterable[tuple[int, bytes]],
    name: str,
    dimension: int,
    promised: int,
    keep: Callable[[int, str], bool] | None,
) -> Iterator[_Row]:
    seen: set[str] = set()
    rank = -1
    for rank, (number, line) in enumerate(lines):
        if line.count(b" ") == dimension:
            spelling, _, numbers = line.partition(b" ")
        else:
            spelling, numbers = _split_irregular(line, dimension, f"{name}:{number}")
        # word2vec cuts long words in the middle of a character.
        word = spelling.decode(errors="replace")
        if word not in seen and (keep is None or keep(rank, word)):
            seen.add(word)
            yield _Row(number, word, numbers)
    if rank + 1 < promised:
        raise UserError(
            f"{name}: line 1 promises {promised} vectors, but there are {rank + 1}. "
            "If you cut the file on purpose, remove that line."
        )


def _split_irregular(line: bytes, dimension: int, place: str) -> tuple[bytes, bytes]:
    """The word and the numbers of a row whose word holds spaces, or whose spaces are doubled."""
    fields = line.split()
    found = _count_final_numbers(line)
    # In "route 66 0.1 0.2", a whole number is taken as part of the word. A decimal one is a stray value.
    if found < dimension or not all(field.isdigit() for field in fields[-found:-dimension]):
        raise UserError(f"{place}: expected a word and {dimension} numbers, but found {found} numbers.")
    return b" ".join(fields[:-dimension]), b" ".join(fields[-dimension:])


def _count_final_numbers(line: bytes) -> int:
    fields = line.split()[1:]
    return next((count for count, field in enumerate(reversed(fields)) if not _is_number(field)), len(fields))


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _parse(rows: list[_Row], name: str) -> np.ndarray:
    try:
        numbers = [row.numbers for row in rows]
        matrix = np.loadtxt(numbers, np.float32, comments=None, delimiter=" ", ndmin=2, encoding="latin-1")
        if np.isfinite(matrix).all():
            return matrix
    except ValueError:
        pass
    if len(rows) > 1:  # Halve the block until the faulty row stands alone.
        middle = len(rows) // 2
        return np.concatenate([_parse(rows[:middle], name), _parse(rows[middle:], name)])
    raise UserError(
        f"{name}:{rows[0].line}: the vector of {rows[0].word!r} holds a value that is not a finite number. "
        "Correct or remove the row."
    )
