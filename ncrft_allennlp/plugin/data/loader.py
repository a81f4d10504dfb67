"""Batches of sentences of like length."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from allennlp.common.checks import ConfigurationError
from allennlp.data import DataLoader, DatasetReader, Instance
from allennlp.data.data_loaders import MultiProcessDataLoader, TensorDict
from allennlp.data.samplers import BatchSampler
from more_itertools import chunked
from overrides import overrides

from ncrft_allennlp.corpus.swapping import swap_spans
from ncrft_allennlp.plugin.data.labels import marks_spans
from ncrft_allennlp.plugin.data.reader import TaggedCorpusReader

MAX_BATCH_TOKENS = 8192


def pack(
    order: Iterable[int], lengths: Sequence[int], batch_size: int, max_tokens: int
) -> Iterator[list[int]]:
    """Cut sentence indices into batches within both limits, padding counted. A longer sentence goes alone."""
    batch: list[int] = []
    longest = 0
    for index in order:
        longest = max(longest, lengths[index])
        if batch and (len(batch) == batch_size or longest * (len(batch) + 1) > max_tokens):
            yield batch
            batch, longest = [], lengths[index]
        batch.append(index)
    if batch:
        yield batch


class _LikeLengths(BatchSampler):
    def __init__(self, batch_size: int, max_tokens: int, shuffle: bool, noise: float) -> None:
        self.batch_size, self.max_tokens, self.shuffle, self.noise = batch_size, max_tokens, shuffle, noise

    def _batches(self, instances: Sequence[Instance], generator: Any) -> list[list[int]]:
        lengths = [len(instance["tokens"]) for instance in instances]
        noise = self.noise if self.shuffle else 0.0
        keys = [length * 2 ** generator.uniform(-noise, noise) for length in lengths]
        order = sorted(range(len(lengths)), key=keys.__getitem__)
        batches = list(pack(order, lengths, self.batch_size, self.max_tokens))
        if self.shuffle:
            generator.shuffle(batches)
        return batches

    @overrides
    def get_batch_indices(self, instances: Sequence[Instance]) -> Iterable[list[int]]:
        return self._batches(instances, random if self.shuffle else random.Random(0))

    @overrides
    def get_num_batches(self, instances: Sequence[Instance]) -> int:
        """Exact, unless noise moves a very long sentence to where it cuts batches differently."""
        return len(self._batches(instances, random.Random(0)))

    @overrides
    def get_batch_size(self) -> int:
        return self.batch_size


@DataLoader.register("sentences")
class SentenceLoader(MultiProcessDataLoader):
    """Batches of up to `batch_size` sentences and `max_tokens` tokens. No sentence is dropped or cut.

    When shuffling, each length is scaled at random by up to 2^`length_noise` either way before sorting.
    In each epoch, the share `span_swaps` of the spans give way to others of their type from the same data.
    That is done for `tagged_corpus` alone, since other readers may have more fields for each token.
    """

    # Set by the `staged` trainer. AllenNLP builds the dev and test loaders from the same options by default.
    is_for_training = False

    def __init__(
        self,
        reader: DatasetReader,
        data_path: Any,
        batch_size: int = 16,
        max_tokens: int = MAX_BATCH_TOKENS,
        shuffle: bool = False,
        length_noise: float = 1.0,
        num_workers: int = 0,
        max_instances_in_memory: int = None,
        quiet: bool = False,
        span_swaps: float = 0.0,
    ) -> None:
        if not 0 <= span_swaps <= 1:
            raise ConfigurationError(f"span_swaps is a share from 0 to 1, not {span_swaps}.")
        self._span_swaps = span_swaps if isinstance(reader, TaggedCorpusReader) else 0.0
        super().__init__(
            reader,
            data_path,
            batch_sampler=_LikeLengths(batch_size, max_tokens, shuffle, length_noise),
            num_workers=num_workers,
            max_instances_in_memory=max_instances_in_memory,
            quiet=quiet,
        )

    @overrides(check_signature=False)
    def _instances_to_batches(
        self, instance_iterator: Iterable[Instance], move_to_device: bool
    ) -> Iterator[TensorDict]:
        if (
            self._span_swaps
            and self.is_for_training
            and marks_spans(self._vocab, self.reader.label_namespace)
        ):
            groups = chunked(instance_iterator, self.max_instances_in_memory)
            instance_iterator = chain.from_iterable(map(self._swapped, groups))
        return super()._instances_to_batches(instance_iterator, move_to_device)

    def _swapped(self, instances: list[Instance]) -> Iterator[Instance]:
        sentences = [instance["tags"].sentence for instance in instances]
        for instance, old, new in zip(instances, sentences, swap_spans(sentences, self._span_swaps)):
            yield instance if new is old else self.reader.instance_of(new)
