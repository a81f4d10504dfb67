"""The compiled linear layer, pooling and dropout against torch's own."""

import numpy as np
import pytest
import torch
from scipy import stats

from ncrft_allennlp.transducer.dropout import drop
from ncrft_allennlp.transducer.linear import Linear
from ncrft_allennlp.transducer.pooling import max_pool


@pytest.mark.parametrize("seed", range(20))
def test_linear_is_torchs_and_ignores_its_batch(seed):
    rows, depth, columns = np.random.default_rng(seed).integers(1, [250, 300, 600])
    torch.manual_seed(seed)
    layer, inputs = Linear(depth, columns), torch.randn(rows, depth, requires_grad=True)
    weights = torch.randn(rows, columns)

    def outcome(outputs):
        return outputs, *torch.autograd.grad(outputs, [inputs, *layer.parameters()], weights)

    with torch.no_grad():
        whole, last = layer(inputs), layer(inputs[-1:])
    rounded, exact = outcome(layer.train()(inputs)), outcome(layer.eval()(inputs))
    assert torch.equal(whole, exact[0]) and torch.equal(whole[-1:], last)
    torch.testing.assert_close(exact, outcome(inputs @ layer.weight + layer.bias), atol=1e-4, rtol=1e-4)
    assert all((one - other).norm() <= 0.01 * other.norm() for one, other in zip(rounded, exact))


@pytest.mark.parametrize("seed", range(20))
def test_pooling_is_torchs_with_ties_and_empty_runs(seed):
    torch.manual_seed(seed)
    lengths, columns = torch.randint(6, (12,)), int(torch.randint(1, 70, ()))
    rows = torch.randint(-4, 2, (lengths.sum(), columns)).float().requires_grad_()
    starts, weights = lengths.cumsum(0) - lengths, torch.randn(len(lengths), columns)
    ours = max_pool(rows, starts)
    theirs = torch.nn.functional.embedding_bag(torch.arange(len(rows)), rows, starts, mode="max")
    assert torch.equal(ours, theirs)
    assert torch.equal(*(torch.autograd.grad(maxima, rows, weights)[0] for maxima in (ours, theirs)))
    with torch.no_grad():
        assert torch.equal(max_pool(rows, starts), theirs)


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_dropout_keeps_each_number_by_an_independent_seeded_draw(rate):
    torch.manual_seed(0)
    first, second = (drop(torch.ones(500, 200), rate) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])
    assert stats.binomtest(int((first == 0).sum()), first.numel(), rate).pvalue > 0.001
    for other in (second, first.roll(1, 0), first.roll(1, 1)):
        assert stats.pearsonr(first.ravel(), other.ravel()).pvalue > 0.001
    torch.manual_seed(0)
    assert torch.equal(drop(torch.ones(500, 200), rate), first)
