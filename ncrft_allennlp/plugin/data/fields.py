"""A sentence's words and tags as AllenNLP fields. Tensors are built per batch, not per sentence."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from allennlp.data import Token, TokenIndexer, Vocabulary
from allennlp.data.fields import Field, SequenceField, TextField
from allennlp.data.fields.text_field import TextFieldTensors
from overrides import overrides

from ncrft_allennlp.corpus import Sentence
from ncrft_allennlp.plugin.data.indexers import BatchIndexer, Counts, WordBatch
from ncrft_allennlp.plugin.data.labels import LABELS, UNSEEN, bioul, labels_of_type, marks_spans

# The label index of a tag that is unknown, or that the vocabulary cannot name.
NO_LABEL = -1


def unpadded(tags: torch.Tensor, lengths: np.ndarray) -> torch.Tensor:
    """A batch's label indices, with the sentences end to end."""
    return tags[torch.from_numpy(np.arange(tags.shape[1]) < lengths[:, None])]


class _BatchedField(Field):
    """Hands itself to `batch_tensors`, which pads."""

    __slots__ = ()

    @overrides
    def get_padding_lengths(self) -> dict[str, int]:
        return {}

    @overrides(check_signature=False)
    def as_tensor(self, padding_lengths: dict[str, int]) -> Any:
        return self


class WordsField(_BatchedField, SequenceField):
    """A `TextField` over plain strings. It makes `Token`s only for indexers that are no `BatchIndexer`."""

    __slots__ = ("words", "token_indexers", "_vocabulary", "_text_field")

    def __init__(self, words: list[str], token_indexers: dict[str, TokenIndexer] | None = None) -> None:
        self.words, self.token_indexers = words, token_indexers or {}
        self._vocabulary: Any = None
        self._text_field: Any = None

    def _for_other_indexers(self) -> TextField | None:
        others = {name: one for name, one in self.token_indexers.items() if not hasattr(one, "index_batch")}
        return TextField(list(self), others) if others else None

    @overrides
    def count_vocab_items(self, counter: Counts) -> Any:
        for indexer in self.token_indexers.values():
            if isinstance(indexer, BatchIndexer):
                for word in self.words:
                    indexer.count_word(word, counter)
        if text_field := self._for_other_indexers():
            text_field.count_vocab_items(counter)

    @overrides
    def index(self, vocab: Vocabulary) -> Any:
        self._vocabulary, self._text_field = vocab, self._for_other_indexers()
        if self._text_field is not None:
            self._text_field.index(vocab)

    @overrides(check_signature=False)
    def batch_tensors(self, tensor_list: list["WordsField"]) -> TextFieldTensors:
        batch = WordBatch.of([field.words for field in tensor_list])
        tensors = {
            name: indexer.index_batch(batch, self._vocabulary)
            for name, indexer in self.token_indexers.items()
            if isinstance(indexer, BatchIndexer)
        }
        if self._text_field is not None:
            fields = [field._text_field for field in tensor_list]
            lengths = [field.get_padding_lengths() for field in fields]
            longest = {key: max(each[key] for each in lengths) for key in lengths[0]}
            tensors.update(self._text_field.batch_tensors([field.as_tensor(longest) for field in fields]))
        return tensors

    @overrides
    def sequence_length(self) -> int:
        return len(self.words)

    @overrides
    def human_readable_repr(self) -> list[str]:
        return self.words

    def __iter__(self) -> Iterator[Token]:
        return map(Token, self.words)

    @overrides(check_signature=False)
    def __len__(self) -> int:
        return len(self.words)

    @overrides(check_signature=False)
    def __str__(self) -> str:
        return " ".join(self.words)


class TagsField(_BatchedField):
    """Label indices. The vocabulary decides whether the tags mark spans, so that all files are one task.

    `metadata["tags"]` gets the tags under that task: the transducers train and score on those, since an
    index cannot say "B-PER, which may or may not end here" or name a type that training never showed.
    """

    __slots__ = ("sentence", "metadata", "namespace", "indices")

    def __init__(self, sentence: Sentence, metadata: dict[str, Any], namespace: str = LABELS) -> None:
        self.sentence, self.metadata, self.namespace = sentence, metadata, namespace
        self.indices: list[int] = []

    @overrides
    def count_vocab_items(self, counter: Counts) -> Any:
        labels = [tag for tag in dict.fromkeys(self.sentence.tags or []) if tag is not None]
        if self.sentence.has_spans:
            labels = ["O", *(label for tag in labels if tag != "O" for label in labels_of_type(tag[2:]))]
        for label in labels:
            counter[self.namespace][label] += 1

    @overrides
    def index(self, vocab: Vocabulary) -> Any:
        known, spans = vocab.get_token_to_index_vocabulary(self.namespace), marks_spans(vocab, self.namespace)
        tags = self.metadata["tags"] = self.sentence.tags_as(spans) or []
        self.indices = [
            known[label] if label in known else known.get(label and label[: 2 * spans] + UNSEEN, NO_LABEL)
            for label in (bioul(tags) if spans else tags)
        ]

    @overrides(check_signature=False)
    def batch_tensors(self, tensor_list: list["TagsField"]) -> torch.Tensor:
        indices = np.zeros((len(tensor_list), max(map(len, tensor_list))), np.int64)
        for row, field in zip(indices, tensor_list):
            row[: len(field)] = field.indices
        return torch.from_numpy(indices)

    @overrides
    def human_readable_repr(self) -> Any:
        return self.sentence.tags

    @overrides(check_signature=False)
    def __len__(self) -> int:
        return len(self.sentence.tokens)

    @overrides(check_signature=False)
    def __str__(self) -> str:
        return " ".join(tag or "?" for tag in self.sentence.tags or [])
