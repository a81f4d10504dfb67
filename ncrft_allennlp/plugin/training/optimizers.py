"""Optimisers that leave alone the embedding rows that a batch did not use."""

from collections.abc import Callable
from typing import Any

import torch
from allennlp.training.optimizers import Optimizer, make_parameter_groups
from overrides import overrides
from torch.optim.adam import adam

NamedParameters = list[tuple[str, torch.nn.Parameter]]
Groups = list[tuple[list[str], dict[str, Any]]]
_PLAIN_ADAM: dict[str, Any] = {"amsgrad": False, "maximize": False, "weight_decay": 0.0}
if torch.__version__ >= "2.4":  # The first with a fused step on the CPU.
    _PLAIN_ADAM["fused"] = True


@Optimizer.register("row_adam")
class RowAdam(Optimizer):
    """Adam, with decoupled weight decay. For a sparse gradient, only its rows and their moments move."""

    def __init__(
        self,
        model_parameters: NamedParameters,
        parameter_groups: Groups = None,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
    ) -> None:
        defaults = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        super().__init__(make_parameter_groups(model_parameters, parameter_groups), defaults)

    def _tensors(self, parameter: torch.Tensor) -> list[torch.Tensor]:
        """The parameter, its two moments, and the number of steps so far."""
        state = self.state[parameter]
        if not state:
            state.update(mean=torch.zeros_like(parameter), square=torch.zeros_like(parameter))
            state["step"] = torch.zeros(())
        if "fused" in _PLAIN_ADAM:
            state["step"] = state["step"].to(parameter.device)
        return [parameter, state["mean"], state["square"], state["step"]]

    @overrides(check_signature=False)
    def step(self, closure: Callable[[], float] | None = None) -> None:
        with torch.no_grad():
            for group in self.param_groups:
                self._step_group(group)

    def _step_group(self, group: dict[str, Any]) -> None:
        updates, write_backs = [], []
        for parameter in group["params"]:
            if (gradient := parameter.grad) is None:
                continue
            *tensors, step = self._tensors(parameter)
            if gradient.is_sparse:
                gradient = gradient.coalesce()
                rows, gradient, whole = gradient.indices()[0], gradient.values(), tensors
                tensors = [tensor.index_select(0, rows) for tensor in whole]
                write_backs += [(tensor, rows, part) for tensor, part in zip(whole, tensors)]
            if group["weight_decay"]:
                tensors[0].mul_(1 - group["lr"] * group["weight_decay"])
            updates.append((*tensors, gradient.contiguous(), step))
        if updates:
            values, means, squares, gradients, steps = map(list, zip(*updates))
            settings = dict(zip(("beta1", "beta2"), group["betas"]), lr=group["lr"], eps=group["eps"])
            adam(values, gradients, means, squares, [], steps, **settings, **_PLAIN_ADAM)
        for tensor, rows, part in write_backs:
            tensor.index_copy_(0, rows, part)


@Optimizer.register("row_sgd")
class RowSgd(Optimizer, torch.optim.SGD):
    """SGD with momentum. A row with a sparse gradient moves at once as far as momentum would carry it."""

    def __init__(
        self,
        model_parameters: NamedParameters,
        lr: float,
        parameter_groups: Groups = None,
        momentum: float = 0.9,
        nesterov: bool = True,
    ) -> None:
        groups = make_parameter_groups(model_parameters, parameter_groups)
        super().__init__(params=groups, lr=lr, momentum=momentum, nesterov=nesterov)

    @overrides(check_signature=False)
    def step(self, closure: Callable[[], float] | None = None) -> None:
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and parameter.grad.is_sparse:
                    parameter.data.add_(
                        parameter.grad.coalesce(), alpha=-group["lr"] / (1 - group["momentum"])
                    )
                    parameter.grad = None
        super().step()
