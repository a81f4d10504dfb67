"""Max-pooling over runs of rows. On a CPU, torch's own goes one number at a time."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ncrft_allennlp.transducer.compiled import kernel
from ncrft_allennlp.transducer.linear import as_array
from ncrft_allennlp.transducer.simd import LANES, equal, load, matrix, maximum, store


@kernel
def _maxima(rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    out = matrix(len(starts), rows.shape[1])
    for run, start in enumerate(starts):
        stop = starts[run + 1] if run + 1 < len(starts) else len(rows)
        if start == stop:
            out[run] = 0
            continue
        for at in range(0, rows.shape[1], LANES):
            count = rows.shape[1] - at
            top = load(rows[start], at, count)
            for row in range(start + 1, stop):
                top = maximum(top, load(rows[row], at, count))
            store(out[run], at, count, top)
    return out


@kernel
def _gradient(rows: np.ndarray, starts: np.ndarray, maxima: np.ndarray, d_maxima: np.ndarray) -> np.ndarray:
    """Of equal rows, the first takes it all."""
    out, left = matrix(len(rows), rows.shape[1]), d_maxima.copy()
    for run, start in enumerate(starts):
        for row in range(start, starts[run + 1] if run + 1 < len(starts) else len(rows)):
            for at in range(0, rows.shape[1], LANES):
                count = rows.shape[1] - at
                rest = load(left[run], at, count)
                taken = rest * equal(load(rows[row], at, count), load(maxima[run], at, count))
                store(out[row], at, count, taken)
                store(left[run], at, count, rest - taken)
    return out


class _Pooling(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, starts: np.ndarray) -> Tensor:
        maxima = torch.from_numpy(_maxima(as_array(rows), starts))
        context.save_for_backward(rows, maxima)
        context.starts = starts
        return maxima

    @staticmethod
    def backward(context: Any, d_maxima: Tensor) -> tuple[Tensor, None]:
        rows, maxima = map(as_array, context.saved_tensors)
        return torch.from_numpy(_gradient(rows, context.starts, maxima, as_array(d_maxima))), None


def max_pool(rows: Tensor, starts: Tensor) -> Tensor:
    """(runs, columns), where each run goes from its start to the next one's. An empty run gives zeros."""
    if rows.device.type != "cpu":
        every = torch.arange(len(rows), device=rows.device)
        return torch.nn.functional.embedding_bag(every, rows, starts, mode="max")
    if torch.is_grad_enabled():
        return _Pooling.apply(rows, starts.numpy())
    return torch.from_numpy(_maxima(as_array(rows), starts.numpy()))
