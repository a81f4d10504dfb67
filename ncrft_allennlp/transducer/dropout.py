"""Dropout that is quick on a CPU."""

import numpy as np
import torch


def drop(inputs: torch.Tensor, rate: float) -> torch.Tensor:
    """On a CPU torch draws once per element, where one 64-bit draw will do for four."""
    if not rate or inputs.device.type != "cpu":
        return torch.nn.functional.dropout(inputs, rate) if rate else inputs
    draws = torch.empty(inputs.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    kept = draws.numpy().view(np.uint16)[: inputs.numel()] >= round(rate * 2**16)
    return inputs * torch.from_numpy(kept * np.float32(1 / (1 - rate))).view_as(inputs)
