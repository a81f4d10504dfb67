import gzip
import tarfile
import zipfile

import numpy as np
import pytest

from ncrft_allennlp.corpus.vectors import read_vectors
from ncrft_allennlp.errors import UserError

GLOVE = "the 0.5 -1 2e-1\n# 1 2 3\ncafé 4 5 6\n"
WORDS = ["the", "#", "café"]
MATRIX = np.array([[0.5, -1, 0.2], [1, 2, 3], [4, 5, 6]], np.float32)


def write(folder, content, name="vectors.txt"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def assert_reads(path):
    words, matrix = read_vectors(path)
    assert words == WORDS
    assert matrix.dtype == np.float32
    np.testing.assert_array_equal(matrix, MATRIX)


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        "3 3\n" + GLOVE,
        "\ufeff3 3\r\n" + GLOVE.replace("\n", " \r\n"),
        "\ufeff" + GLOVE + "\n\n",
        GLOVE.replace(" ", "\t"),
        GLOVE.replace(" ", "  ").rstrip(),
        GLOVE + "the 9 9 9\n",
    ],
)
def test_text_forms(tmp_path, content):
    assert_reads(write(tmp_path, content))


def test_gzip_and_archive_members(tmp_path):
    assert_reads(write(tmp_path, gzip.compress(GLOVE.encode()), "vectors.txt.gz"))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("in/v.txt", GLOVE)
    assert_reads(f"({tmp_path}/a.zip)#in/v.txt")
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(tmp_path / "vectors.txt.gz", "v.txt.gz")
    assert_reads(f"({tmp_path}/a.tgz)#v.txt.gz")
    with pytest.raises(UserError, match="no file 'other.txt'"):
        read_vectors(f"({tmp_path}/a.zip)#other.txt")


def test_words_with_spaces(tmp_path):
    words = ["new york", ". . .", "route 66", "a\u00a0b", "\u2028", "7"]
    path = write(tmp_path, "".join(f"{word} 0.5 {rank}\n" for rank, word in enumerate(words)))
    read, matrix = read_vectors(path)
    assert read == words
    assert matrix[:, 1].tolist() == list(range(len(words)))


def test_many_rows_match_what_was_written(tmp_path):
    expected = np.random.default_rng(0).normal(size=(9000, 4)).astype(np.float32)
    path = write(tmp_path, "".join(f"w{i} {' '.join(map(str, row))}\n" for i, row in enumerate(expected)))
    np.testing.assert_array_equal(read_vectors(path)[1], expected)


def test_rejected_rows_are_not_parsed(tmp_path):
    path = write(tmp_path, "3 2\na 1 2\nb x y\nc 5 6\n")
    words, matrix = read_vectors(path, lambda rank, word: rank == 0 or word == "c")
    assert (words, matrix.tolist()) == (["a", "c"], [[1, 2], [5, 6]])
    assert read_vectors(path, lambda rank, word: False)[1].shape == (0, 2)


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "no word vectors"),
        ("just some words\n", ":1: expected a word and then its numbers"),
        (GLOVE + "short 1 2\n", ":4: expected a word and 3 numbers, but found 2"),
        (GLOVE + "long 0.1 0.2 0.3 0.4\n", ":4: expected a word and 3 numbers, but found 4"),
        (GLOVE + "\nbad 1 nan 3\nok 1 2 3\n", ":5: the vector of 'bad'"),
        (GLOVE + "huge 1 1e99 3\n", ":4: the vector of 'huge'"),
        (GLOVE + "comma 1 2,5 3\n", ":4: the vector of 'comma'"),
        ("5 3\n" + GLOVE, "promises 5 vectors, but there are 3"),
        (b"1 3\nthe " + MATRIX[0].tobytes(), ":2: this is a binary file"),
    ],
)
def test_faults_name_their_place(tmp_path, content, message):
    with pytest.raises(UserError, match=message) as error:
        read_vectors(write(tmp_path, content))
    assert "vectors.txt" in str(error.value)


def test_unreadable_files(tmp_path):
    with pytest.raises(UserError, match="missing.txt.*No such file"):
        read_vectors(tmp_path / "missing.txt")
    with pytest.raises(UserError, match="cut.gz: cannot read"):
        read_vectors(write(tmp_path, gzip.compress(GLOVE.encode())[:-12], "cut.gz"))
