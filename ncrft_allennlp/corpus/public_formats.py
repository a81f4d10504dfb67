"""Converts public data that comes in a form of its own into two columns, or into GloVe's form."""

import tarfile
import zlib
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

from ncrft_allennlp.corpus.tokenizer import Tokenizer

_Rows = list[tuple[str, str]]
_EVERY_MARK_APART = Tokenizer("words", frozenset())


def anystyle(xml: Path, split: str) -> str:
    """From `<dataset><sequence><author>…</author>…`, with one element per span."""
    sentences = [
        [row for field in sequence for row in _span(field.tag, _words_and_marks("".join(field.itertext())))]
        for sequence in ElementTree.parse(xml).iterfind("sequence")
    ]
    return _columns(rows for rows in sentences if _split_of(rows) == split)


def usaddress(xml: Path, split: str) -> str:
    """From `<AddressCollection><AddressString><StreetName>…</StreetName>…`, with one element per token."""
    sentences = [
        [
            row
            for label, fields in groupby(address, lambda field: field.tag)
            for row in _span(label, [token for field in fields for token in (field.text or "").split()])
        ]
        for address in ElementTree.parse(xml).iterfind("AddressString")
    ]
    return _columns(rows for rows in sentences if _split_of(rows) == split)


def snips(tokens: Path, tags: Path) -> str:
    """From two files with a sentence on each line, one of tokens and one of tags."""
    lines = zip(tokens.read_bytes().splitlines(), tags.read_bytes().splitlines(), strict=True)
    return _columns(list(zip(*(line.decode().split() for line in pair), strict=True)) for pair in lines)


def senna(archive: Path) -> str:
    """From SENNA's distribution, which keeps the words and their vectors in two files."""
    with tarfile.open(archive) as tar:
        words = _member_lines(tar, "senna/hash/words.lst")
        vectors = _member_lines(tar, "senna/embeddings/embeddings.txt")
    return b"".join(b"%s %s\n" % pair for pair in zip(words, vectors, strict=True)).decode()


def _member_lines(tar: tarfile.TarFile, name: str) -> list[bytes]:
    file = tar.extractfile(name)
    if file is None:
        raise ValueError(f"{name} is not a file")
    return file.read().splitlines()


def _words_and_marks(text: str) -> list[str]:
    return [text[start:end] for start, end in _EVERY_MARK_APART.offsets(text)]


def _span(label: str, tokens: list[str]) -> _Rows:
    return [(token, f"{'I' if index else 'B'}-{label}") for index, token in enumerate(tokens)]


def _split_of(rows: _Rows) -> str:
    """A tenth each for dev and test, chosen by the text, so that repeated sentences stay together."""
    bucket = zlib.crc32(" ".join(token for token, _ in rows).encode()) % 10
    return {0: "dev", 1: "test"}.get(bucket, "train")


def _columns(sentences: Iterable[Iterable[tuple[str, ...]]]) -> str:
    blocks = ["".join(" ".join(row) + "\n" for row in rows) for rows in sentences]
    if not any(blocks):
        raise ValueError("it holds no sentences")
    return "".join(block + "\n" for block in blocks if block)
