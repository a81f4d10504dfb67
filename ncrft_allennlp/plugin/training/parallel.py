"""A stage on several workers, by torch's DistributedDataParallel.

AllenNLP's own loop ends an epoch when the first worker runs out of batches, and the rest go unread. Here
such a worker takes empty batches until all are done, and validates its share at its own pace.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import torch
from allennlp.data import DataLoader
from allennlp.data.data_loaders import TensorDict
from allennlp.nn.util import dist_reduce_sum
from allennlp.training import Trainer
from overrides import overrides
from torch.nn.parallel import DistributedDataParallel

from ncrft_allennlp.plugin.training.stage import Stage
from ncrft_allennlp.plugin.workers import gathered


class EvenLoader:
    """A loader's batches, then empty ones for as long as another worker has some."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader, self.set_target_device = loader, loader.set_target_device
        self._length: int | None = None
        with suppress(TypeError):  # A loader that streams has no length.
            self._length = max(gathered(len(loader)))

    def __len__(self) -> int:
        if self._length is None:
            raise TypeError
        return self._length

    def __iter__(self) -> Iterator[TensorDict]:
        batches = iter(self._loader)
        batch: TensorDict
        while dist_reduce_sum(int(bool(batch := next(batches, {})))):
            yield batch


class _Replica(torch.nn.Module):
    """The model, except that an empty batch has a loss with zero gradient."""

    def __init__(self, model: torch.nn.Module, dense: list[torch.nn.Parameter]) -> None:
        super().__init__()
        self.model, self._dense = model, dense

    @overrides(check_signature=False)
    def forward(self, **batch: Any) -> dict[str, Any]:
        return self.model(**batch) if batch else {"loss": 0 * sum(tensor.sum() for tensor in self._dense)}


@Trainer.register("parallel_stage", constructor="from_partial_objects")
class ParallelStage(Stage):
    """Is built as for one process, with an `EvenLoader`, and averages gradients over the workers."""

    @overrides
    def train(self) -> dict[str, Any]:
        sparse = {module.weight for module in self.model.modules() if getattr(module, "sparse", False)}
        trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        self._sparse = [parameter for parameter in trained if parameter in sparse]
        replica = _Replica(self._objective, [parameter for parameter in trained if parameter not in sparse])
        # NCCL cannot reduce a sparse gradient, and a dense one would be as large as the embedding table.
        ignored = [name for name, parameter in replica.named_parameters() if parameter in sparse]
        ignored += [name for name, _ in replica.named_buffers()]  # All workers have loaded the same.
        DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(replica, ignored)
        self._parallel = DistributedDataParallel(
            replica, broadcast_buffers=False, find_unused_parameters=True
        )
        return super().train()

    @property
    def _pytorch_model(self) -> torch.nn.Module:
        return self._parallel if torch.is_grad_enabled() else self.model

    @overrides
    def rescale_gradients(self) -> float | None:
        for parameter in self._sparse:
            _average_rows(parameter)
        return super().rescale_gradients()


def _average_rows(parameter: torch.nn.Parameter) -> None:
    """Average a sparse gradient over the workers, each of which sends only the rows that it used."""
    gradient = parameter.grad  # After an empty batch it is None, or on torch 1.12 has no rows.
    mine = gradient.coalesce().cpu() if gradient is not None and gradient._nnz() else None
    shares = gathered(None if mine is None else (mine.indices(), mine.values()))
    if any(shares):
        rows, values = zip(*filter(None, shares))
        mean = torch.sparse_coo_tensor(torch.cat(rows, 1), torch.cat(values) / len(shares), parameter.shape)
        parameter.grad = mean.to(parameter.device)
