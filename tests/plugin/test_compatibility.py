import numpy as np
import pytest
import torch
from allennlp.common import Params
from allennlp.training.learning_rate_schedulers import LearningRateScheduler

import ncrft_allennlp.plugin.compatibility  # noqa: F401


@pytest.mark.parametrize("min_lr", [0.3, [0.3]])
def test_reduce_on_plateau_lowers_the_rate(min_lr):
    optimizer = torch.optim.SGD([torch.nn.Parameter(torch.zeros(1))], lr=1.0)
    params = {"type": "reduce_on_plateau", "factor": 0.5, "patience": 0, "verbose": True, "min_lr": min_lr}
    scheduler = LearningRateScheduler.from_params(Params(params), optimizer=optimizer)
    rates = []
    for _ in range(3):
        scheduler.step(1.0)
        rates.append(optimizer.param_groups[0]["lr"])
    assert rates == [1.0, 0.5, 0.3]


def test_a_checkpoint_may_hold_numpy_scalars(tmp_path):
    state = {"f1": np.float64(0.5), "loss": np.float32(2), "epoch": np.int64(3), "best": np.bool_(True)}
    torch.save(state, tmp_path / "state.th")
    assert torch.load(tmp_path / "state.th") == state
