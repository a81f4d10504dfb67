"""The compiled products and recurrence against torch's own."""

import numpy as np
import pytest
import torch

from ncrft_allennlp.transducer.linear import Linear
from ncrft_allennlp.transducer.lstm import BiLstm, run_with_torch


@pytest.mark.parametrize("seed", range(20))
def test_linear_is_torchs_and_ignores_its_batch(seed):
    rows, depth, columns = np.random.default_rng(seed).integers(1, [250, 300, 600])
    torch.manual_seed(seed)
    layer, inputs = Linear(depth, columns), torch.randn(rows, depth)
    with torch.no_grad():
        compiled, last = layer(inputs), layer(inputs[-1:])
    torch.testing.assert_close(compiled, layer(inputs), atol=1e-5, rtol=1e-4)
    assert torch.equal(compiled[-1:], last)


@pytest.mark.parametrize(("size", "lengths"), [(1, [1]), (7, [3, 1, 5]), (37, [2, 9] * 40), (64, [150, 2])])
def test_bilstm_and_its_gradients_are_torchs(size, lengths):
    torch.manual_seed(0)
    lstm, lengths = BiLstm(5, size), np.array(lengths)
    words, rows = 3 * torch.randn(9, 5), torch.randint(9, (lengths.sum(),))
    inputs = words[rows].requires_grad_()
    assert torch.equal(lstm(words, lengths, rows.numpy()), lstm(inputs, lengths))
    ours = lstm(inputs, lengths)
    theirs = run_with_torch([lstm.forwards[0], lstm.backwards[0]], inputs, lengths, True)
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)
    sources, weights = [inputs, *lstm.parameters()], torch.randn_like(ours)
    gradients = [torch.autograd.grad(outputs, sources, weights) for outputs in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)
    with torch.no_grad():
        assert torch.equal(lstm(words, lengths, rows.numpy()), ours)
        assert torch.equal(lstm(inputs[: lengths[0]], lengths[:1]), ours[: lengths[0]])
