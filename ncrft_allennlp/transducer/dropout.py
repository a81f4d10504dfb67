"""Dropout that is quick on a CPU, where torch draws one number at a time."""

import numpy as np
import torch

from ncrft_allennlp.transducer.compiled import kernel


@kernel
def _factors(count: int, rate: float, seed: int) -> np.ndarray:
    """Each draw is SplitMix64's hash of its own index, so the loop vectorises."""
    out, scale, lowest = np.empty(count, np.float32), np.float32(1 / (1 - rate)), np.uint64(rate * 2**32)
    for index in range(count):
        bits = np.uint64(seed + index) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        out[index] = scale * np.float32(np.int32(bits >> np.uint64(32) >= lowest))
    return out


def drop(inputs: torch.Tensor, rate: float) -> torch.Tensor:
    if not 0 < rate < 1 or inputs.device.type != "cpu":
        return torch.nn.functional.dropout(inputs, rate) if rate else inputs
    factors = _factors(inputs.numel(), float(rate), int(torch.randint(2**62, ())))
    return inputs * torch.from_numpy(factors).view_as(inputs)
