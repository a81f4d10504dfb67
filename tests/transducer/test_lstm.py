"""The compiled products and recurrence against torch's own."""

import numpy as np
import pytest
import torch

from ncrft_allennlp.transducer import pairs
from ncrft_allennlp.transducer.lstm import BiLstm, run_with_torch
from ncrft_allennlp.transducer.matmul import product


@pytest.mark.parametrize(("size", "lengths"), [(1, [1]), (7, [3, 1, 5]), (37, [2, 9] * 40), (64, [150, 2])])
def test_bilstm_and_its_gradients_are_torchs(size, lengths):
    torch.manual_seed(0)
    lstm, lengths = BiLstm(5, size).eval(), np.array(lengths)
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


@pytest.mark.skipif(not pairs.ARE_QUICKER, reason="this CPU does not multiply in bfloat16")
@pytest.mark.parametrize("seed", range(20))
def test_a_product_of_pairs_is_that_of_the_rounded_matrices(seed):
    rows, depth, columns = np.random.default_rng(seed).integers(
        1, [20, 3, 20] if seed % 2 else [250, 600, 600]
    )
    torch.manual_seed(seed)
    # An odd last bit rules out ties, which torch rounds to even and we away from zero.
    left, right = (
        (torch.randn(shape).view(torch.int32) | 1).view(torch.float32)
        for shape in [(rows, depth), (depth, columns)]
    )
    ours = product(pairs.on_the_left(left.numpy()), pairs.on_the_right(right.numpy()))
    expected = left.bfloat16().float() @ right.bfloat16().float()
    torch.testing.assert_close(torch.from_numpy(ours), expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(("size", "lengths"), [(1, [1]), (7, [3, 1, 5]), (37, [2, 9] * 40), (64, [150, 2])])
def test_rounding_in_training_hardly_moves_states_and_gradients(size, lengths):
    torch.manual_seed(0)
    lstm, lengths = BiLstm(5, size), np.array(lengths)
    inputs, weights = torch.randn(lengths.sum(), 5, requires_grad=True), torch.randn(lengths.sum(), 2 * size)

    def outcome(training):
        states = lstm.train(training)(inputs, lengths)
        return states, *torch.autograd.grad(states, [inputs, *lstm.parameters()], weights)

    for rounded, exact in zip(outcome(True), outcome(False)):
        assert (rounded - exact).norm() <= 0.02 * exact.norm()
