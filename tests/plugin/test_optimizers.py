"""The optimisers against torch's, and the schedules against their formulas."""

import pytest
import torch

from ncrft_allennlp.plugin.training.optimizers import RowAdam, RowSgd
from ncrft_allennlp.plugin.training.schedules import InverseTime, Trapezoid
from ncrft_allennlp.plugin.training.staged import share_epochs


def descend(make_optimizer, sparse, batches):
    torch.manual_seed(0)
    table = torch.nn.Embedding(5, 3, sparse=sparse)
    optimizer = make_optimizer(table)
    for rows in batches:
        optimizer.zero_grad()
        table(torch.tensor(rows, dtype=torch.long)).square().sum().backward()
        optimizer.step()
    return table.weight


@pytest.mark.parametrize(("sparse", "twin"), [(False, torch.optim.Adam), (True, torch.optim.SparseAdam)])
def test_row_adam(sparse, twin):
    batches = [[0, 1, 1], [2], [1, 3], [0]]
    ours = descend(lambda table: RowAdam(list(table.named_parameters()), lr=0.1), sparse, batches)
    torch.testing.assert_close(ours, descend(lambda table: twin(table.parameters(), lr=0.1), sparse, batches))


def test_row_sgd_ends_where_momentum_would():
    batches = [[0, 1, 1], [2], *[[]] * 200]
    ours = descend(lambda table: RowSgd(list(table.named_parameters()), 0.01), True, batches)
    twin = descend(
        lambda table: torch.optim.SGD(table.parameters(), 0.01, 0.9, nesterov=True), False, batches
    )
    torch.testing.assert_close(ours, twin)


def rates(make_schedule, epochs, batches):
    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
    schedule = make_schedule(optimizer)
    for _ in range(epochs):
        for _ in range(batches):
            schedule.step_batch()
            yield optimizer.param_groups[0]["lr"]
        schedule.step()


def test_schedules():
    assert list(rates(InverseTime, 3, 1)) == pytest.approx([1, 1 / 1.05, 1 / 1.1])
    trapezoid = rates(lambda optimizer: Trapezoid(optimizer, 4, 1, warmup=0.25, hold=0.5), 4, 1)
    assert list(trapezoid) == pytest.approx([0.5, 1, 0.75, 0.25])


@pytest.mark.parametrize(("total", "shares"), [(1, [0, 1]), (2, [1, 1]), (14, [12, 2]), (28, [24, 4])])
def test_epochs_are_shared_in_proportion(total, shares):
    assert share_epochs([24, 4], total) == shares
