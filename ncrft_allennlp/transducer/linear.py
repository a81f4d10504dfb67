"""A linear layer whose output for a row does not depend, even in its last bit, on the other rows."""

import numpy as np
import torch
from overrides import overrides
from torch import Tensor, nn

from ncrft_allennlp.transducer.matmul import affine


def as_array(tensor: Tensor) -> np.ndarray:
    """A CPU tensor's memory, as the compiled code takes it."""
    return np.ascontiguousarray((tensor.detach() if tensor.requires_grad else tensor).numpy(), np.float32)


class Linear(nn.Module):
    """(rows, inputs) -> (rows, outputs). Without gradients, a CPU uses the compiled product."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = inputs**-0.5
        self.weight = nn.Parameter(torch.empty(inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(outputs).uniform_(-bound, bound))

    @overrides(check_signature=False)
    def forward(self, inputs: Tensor) -> Tensor:
        if torch.is_grad_enabled() or inputs.device.type != "cpu":
            return torch.addmm(self.bias, inputs, self.weight)
        return torch.from_numpy(affine(as_array(inputs.float()), as_array(self.weight), as_array(self.bias)))
