"""Batches of sentences of like length."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from allennlp.data import DataLoader, DatasetReader, Instance
from allennlp.data.data_loaders import MultiProcessDataLoader
from allennlp.data.samplers import BatchSampler
from overrides import overrides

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
    """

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
    ) -> None:
        super().__init__(
            reader,
            data_path,
            batch_sampler=_LikeLengths(batch_size, max_tokens, shuffle, length_noise),
            num_workers=num_workers,
            max_instances_in_memory=max_instances_in_memory,
            quiet=quiet,
        )
