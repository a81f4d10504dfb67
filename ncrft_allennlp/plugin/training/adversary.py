"""Adversarial training: each batch is read again, with its embeddings pushed the way that hurts most."""

from collections.abc import Iterator
from typing import Any

import torch
from allennlp.data import DataLoader, TextFieldTensors
from allennlp.data.data_loaders import TensorDict
from allennlp.nn.util import get_text_field_mask


class Twice:
    """Each of a loader's batches, two times in a row."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return 2 * len(self._loader)

    def __iter__(self) -> Iterator[TensorDict]:
        for batch in self._loader:
            yield batch
            yield batch


def push(embedded: torch.Tensor, gradient: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The change to each sentence that raises the loss fastest, of those with a root mean square of 1.

    The unit is each dimension's standard deviation over the batch's tokens, since GloVe, a character CNN
    and a transformer differ in scale.
    """
    spread = embedded[mask].float().std(0, unbiased=False)
    slope = gradient.float() * spread * mask[..., None]
    sizes = mask.sum(1) * embedded.shape[2]
    direction = slope * (sizes.sqrt() / slope.flatten(1).norm(dim=1))[:, None, None]
    # A sentence may have no gradient, or one that overflowed in half precision.
    return (direction.nan_to_num(0, 0, 0) * spread).to(embedded.dtype)


class Adversary:
    """A forward hook for the text field embedder. One pass notes the gradient, and the next is pushed."""

    def __init__(self, size: float) -> None:
        self._size = size
        self._clean: torch.Tensor | None = None

    def __call__(self, _: Any, inputs: tuple[TextFieldTensors, ...], embedded: torch.Tensor) -> torch.Tensor:
        clean, self._clean = self._clean, None
        if clean is None:
            self._clean = embedded if embedded.requires_grad else embedded.detach().requires_grad_()
            self._clean.retain_grad()
            return self._clean
        if clean.grad is None:
            return embedded
        return embedded + self._size * push(clean.detach(), clean.grad, get_text_field_mask(inputs[0]))
