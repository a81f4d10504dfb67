"""Lines of text from a file, a URL or standard input, gzipped or not."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import Any

import webencodings

from ncrft_allennlp.corpus.limits import MAX_LINE_LENGTH
from ncrft_allennlp.corpus.sentence import place
from ncrft_allennlp.errors import UserError

_CHUNK_SIZE = 1 << 16
_URL = re.compile(r"[a-z][a-z0-9]+://|.+!.+")  # or `archive.zip!member`
_BINARY_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip (which .xlsx is) and .xls
_JOINED_FILES_BOM = re.compile(r"^\ufeff(?=\S|$)", re.MULTILINE)

# Undecodable bytes become a NUL, which no text holds, so that the error can name their line.
codecs.register_error("ncrft-mark", lambda error: ("\0", error.end))


def read_line_batches(path: str, encoding: str) -> Generator[list[str], None, None]:
    """The lines without their ends, in batches that never wait for input that has not come yet."""
    count = 0
    pending: list[str] = []  # the pieces of a line whose end is still to come
    pending_length = 0
    for text in _decoded(path, encoding):
        if "\0" in text:
            raise _undecodable(path, count + 1 + text.count("\n", 0, text.index("\0")), encoding)
        complete, line_end, rest = text.rpartition("\n")
        if line_end:
            lines = _split_lines("".join([*pending, complete]))
            pending, pending_length = [], 0
            count += len(lines)
            yield lines
        pending.append(rest)
        pending_length += len(rest)
        if pending_length > MAX_LINE_LENGTH:
            raise UserError(
                f"{place(path, count + 1)}: this line is longer than the limit of {MAX_LINE_LENGTH:,} "
                "characters. Put each sequence on a line of its own."
            )
    if pending_length:
        yield _split_lines("".join(pending))


def _split_lines(text: str) -> list[str]:
    return (_JOINED_FILES_BOM.sub("", text) if "\ufeff" in text else text).split("\n")


def _decoded(path: str, encoding: str) -> Iterator[str]:
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    try:
        for text in webencodings.iter_decode(_chunks(path), fallback, errors="ncrft-mark")[0]:
            yield line_ends.decode(text)
    except UnicodeError:
        raise _undecodable(path, 1, encoding) from None
    yield line_ends.decode("", final=True)


def _undecodable(path: str, line: int, encoding: str) -> UserError:
    return UserError(
        f"{place(path, line)}: there are bytes here that are NUL or not {encoding}. Name the file's "
        "encoding, as in --encoding latin-1 (in a config, the reader's `encoding`), or save it as UTF-8."
    )


def _chunks(path: str) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(_local(path), "rb"))
            start = stream.peek(4) if hasattr(stream, "peek") else b""
            if start.startswith(_BINARY_SIGNATURES):
                raise UserError(
                    f"{place(path, 0)}: this is a workbook or a zip file. Save it as CSV, or unpack it."
                )
            if start.startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            while chunk := stream.read1(_CHUNK_SIZE):
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{place(path, 0)}: the gzip data is damaged ({error}). Fetch it again.") from None
    except OSError as error:
        raise UserError(f"{place(path, 0)}: {error.strerror or error}. Check the path.") from None


def _local(path: str) -> str:
    if os.path.exists(path) or not _URL.match(path):
        return os.path.expanduser(path)
    from cached_path import cached_path

    try:
        return str(cached_path(path, extract_archive="!" in path, quiet=True))
    except Exception as error:  # each kind of address has a client with errors of its own
        raise UserError(f"{path}: cannot be fetched ({error}). Check the address.") from None
