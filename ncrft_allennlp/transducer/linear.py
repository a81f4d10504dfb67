"""Linear layers on the compiled product. No bit of a row's output depends on the other rows."""

from typing import Any

import numpy as np
import torch
from overrides import overrides
from torch import Tensor, nn

from ncrft_allennlp.transducer import pairs
from ncrft_allennlp.transducer.matmul import affine, product, transpose


def as_array(tensor: Tensor) -> np.ndarray:
    """A CPU tensor's memory, as the compiled code takes it."""
    return np.ascontiguousarray((tensor.detach() if tensor.requires_grad else tensor).numpy(), np.float32)


class Products:
    """A layer's products, forward and backward.

    With `may_round`, their operands are rounded to bfloat16 on a CPU where that is quicker.
    """

    def __init__(self, may_round: bool) -> None:
        rounds = may_round and pairs.ARE_QUICKER
        self.left = pairs.on_the_left if rounds else np.asarray
        self.right = pairs.on_the_right if rounds else np.asarray

    def outputs(self, inputs: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return affine(self.left(inputs), self.right(weight), bias)

    def transposed(self, weight: np.ndarray) -> np.ndarray:
        return transpose(self.left(weight))

    def input_gradient(self, d_outputs: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return product(self.left(d_outputs), self.transposed(weight))

    def parameter_gradients(self, d_outputs: np.ndarray, *sources: np.ndarray) -> list[np.ndarray]:
        """That of each source's weights, and then the bias's."""
        shared = self.right(d_outputs)
        return [*(product(self.right(source).T, shared) for source in sources), d_outputs.sum(0)]


class _Affine(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, products: Products, *operands: Tensor) -> Tensor:
        context.products = products
        context.save_for_backward(*operands[:2])
        return torch.from_numpy(products.outputs(*map(as_array, operands)))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        d_outputs, inputs, weight = map(as_array, (gradient, *context.saved_tensors))
        products, d_inputs = context.products, None
        if context.needs_input_grad[1]:
            d_inputs = torch.from_numpy(products.input_gradient(d_outputs, weight))
        return None, d_inputs, *map(torch.from_numpy, products.parameter_gradients(d_outputs, inputs))


def linear(inputs: Tensor, weight: Tensor, bias: Tensor, may_round: bool = False) -> Tensor:
    """`inputs @ weight + bias`. Without gradients, nothing is rounded."""
    if inputs.device.type != "cpu":
        return torch.addmm(bias, inputs, weight)
    if torch.is_grad_enabled():
        return _Affine.apply(Products(may_round), inputs.float(), weight, bias)
    return torch.from_numpy(affine(as_array(inputs.float()), as_array(weight), as_array(bias)))


class Linear(nn.Module):
    """(rows, inputs) -> (rows, outputs)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    @overrides(check_signature=False)
    def forward(self, inputs: Tensor) -> Tensor:
        return linear(inputs, self.weight, self.bias, self.training)
