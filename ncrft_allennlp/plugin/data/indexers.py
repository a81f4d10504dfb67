"""Token indexers that work on a whole batch, and look up each distinct word once."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
from allennlp.common.checks import ConfigurationError
from allennlp.data import Token, TokenIndexer, Vocabulary
from overrides import overrides

WORDS, CHARACTERS, SHAPES = "tokens", "token_characters", "token_shapes"
PADDING, UNKNOWN = 0, 1
_DIGIT = re.compile(r"\d")
_LONG_RUN = re.compile("(?<=aa)a+|(?<=AA)A+")

Counts = dict[str, dict[str, int]]


class WordBatch(NamedTuple):
    words: list[str]  # each distinct word once
    positions: np.ndarray  # (batch, length): 1 + the token's index in `words`, or 0 for padding

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> "WordBatch":
        (words, rows), lengths = distinct_words(sentences), list(map(len, sentences))
        positions = np.zeros((len(lengths), max(lengths)), np.int64)
        positions[np.arange(max(lengths)) < np.array(lengths)[:, None]] = rows + 1
        return cls(words, positions)

    def per_token(self, indices: list[int]) -> dict[str, torch.Tensor]:
        """An indexer's output, from one index for each of `words`."""
        return {"tokens": torch.from_numpy(np.array([PADDING, *indices])[self.positions])}


def distinct_words(sentences: Sequence[Sequence[str]]) -> tuple[list[str], np.ndarray]:
    """Each word once, and each token's index among them."""
    tokens = list(chain.from_iterable(sentences))
    numbers = dict(zip(dict.fromkeys(tokens), range(len(tokens))))
    return list(numbers), np.fromiter(map(numbers.__getitem__, tokens), np.int64, len(tokens))


def normalise(word: str) -> str:
    return word if word.isalpha() else _DIGIT.sub("0", word)


class _Signs(dict[int, str]):
    """The table with which `str.translate` writes a shape, filled in as characters turn up."""

    def __missing__(self, code: int) -> str:
        sign = "" if unicodedata.category(chr(code))[0] == "M" else normalise(chr(code))  # a combining mark
        self[code] = "A" if sign.isupper() else "a" if sign.isalpha() else sign
        return self[code]


_SIGNS = _Signs()


@lru_cache(maxsize=1024)
def _shortened(signs: str) -> str:
    return _LONG_RUN.sub("", signs)[:8] or "a"


def shape_of(word: str) -> str:
    """`McDonald's` is `AaAaa'a`, and `1996-08` is `0000-00`. Only the first 8 signs are kept."""
    return _shortened(word.translate(_SIGNS))


def is_storable(entry: str) -> bool:
    """Whether this comes back unchanged from AllenNLP's vocabulary files, and is none of its markers."""
    return "\r" not in entry and not re.search("@@[A-Z]+@@", entry)


def find_word(word: str, indices: Mapping[str, int]) -> int | None:
    """The index of a word with its digits zeroed: in its exact case, or else in lower case."""
    word = normalise(word)
    return indices[word] if word in indices else indices.get(word.lower())


class BatchIndexer(TokenIndexer):
    """An indexer whose output for a word does not depend on its neighbours."""

    def count_word(self, word: str, counter: Counts) -> None:
        raise NotImplementedError

    def index_batch(self, batch: WordBatch, vocabulary: Vocabulary) -> dict[str, torch.Tensor]:
        """Tensors of two dimensions. The first is (batch, length) and zero on padding: AllenNLP's mask."""
        raise NotImplementedError

    @overrides
    def count_vocab_items(self, token: Token, counter: Counts) -> Any:
        raise ConfigurationError(
            "The indexers words, word_shapes and word_characters need the tagged_corpus reader."
        )


@TokenIndexer.register("words")
class WordIndexer(BatchIndexer):
    """One index per word. Digits become 0, and a word that is unknown in its own case is tried in lower."""

    def __init__(self, namespace: str = WORDS) -> None:
        super().__init__()
        self.namespace = namespace

    @overrides
    def count_word(self, word: str, counter: Counts) -> None:
        counter[self.namespace][normalise(word)] += 1

    @overrides
    def index_batch(self, batch: WordBatch, vocabulary: Vocabulary) -> dict[str, torch.Tensor]:
        known = vocabulary.get_token_to_index_vocabulary(self.namespace)
        return batch.per_token([known.get(word) or find_word(word, known) or UNKNOWN for word in batch.words])


@TokenIndexer.register("word_shapes")
class ShapeIndexer(BatchIndexer):
    """One index per word, for its pattern of capitals, small letters, digits and other signs."""

    def __init__(self, namespace: str = SHAPES) -> None:
        super().__init__()
        self.namespace = namespace

    @overrides
    def count_word(self, word: str, counter: Counts) -> None:
        counter[self.namespace][shape_of(word)] += 1

    @overrides
    def index_batch(self, batch: WordBatch, vocabulary: Vocabulary) -> dict[str, torch.Tensor]:
        known = vocabulary.get_token_to_index_vocabulary(self.namespace)
        return batch.per_token([known.get(shape_of(word), UNKNOWN) for word in batch.words])


@TokenIndexer.register("word_characters")
class CharacterIndexer(BatchIndexer):
    """For `character_cnn`: the window around each character of each distinct word, padded at its ends."""

    def __init__(self, window: int = 3, namespace: str = CHARACTERS) -> None:
        super().__init__()
        self.window, self.namespace = window, namespace

    @overrides
    def count_word(self, word: str, counter: Counts) -> None:
        counts = counter[self.namespace]
        for character in word:
            counts[character] += 1

    @overrides
    def index_batch(self, batch: WordBatch, vocabulary: Vocabulary) -> dict[str, torch.Tensor]:
        known, gap = vocabulary.get_token_to_index_vocabulary(self.namespace), self.window // 2
        # Row 0, for padding, is a word with no characters.
        lengths = np.array([0, *map(len, batch.words)])
        ends = lengths.cumsum()
        places = np.arange(ends[-1]) + (np.arange(len(lengths)) * gap).repeat(lengths)
        spaced = np.zeros(ends[-1] + gap * (len(lengths) + 1), np.int64)
        spaced[places] = [known.get(character, UNKNOWN) for character in "".join(batch.words)]
        return {
            "positions": torch.from_numpy(batch.positions),
            "windows": torch.from_numpy(spaced[places[:, None] + np.arange(-gap, self.window - gap)]),
            "starts": torch.from_numpy((ends - lengths)[None]),
        }
