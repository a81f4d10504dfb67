"""Learning-rate schedules."""

import torch
from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from overrides import overrides


@LearningRateScheduler.register("inverse_time")
class InverseTime(LearningRateScheduler):
    """The paper's: the rate is divided by 1 + `decay` x the epochs done."""

    def __init__(self, optimizer: torch.optim.Optimizer, decay: float = 0.05) -> None:
        super().__init__(optimizer)
        self.decay = decay

    @overrides
    def get_values(self) -> list[float]:
        return [rate / (1 + self.decay * (self.last_epoch + 1)) for rate in self.base_values]


@LearningRateScheduler.register("trapezoid")
class Trapezoid(LearningRateScheduler):
    """The rate rises over the first `warmup` of the steps, holds until `hold`, and then falls to zero."""

    def __init__(
        self,
        optimizer: torch.optim.Optimizer,
        num_epochs: int,
        num_steps_per_epoch: int = None,
        warmup: float = 0.0,
        hold: float = 0.5,
    ) -> None:
        super().__init__(optimizer)
        self.num_epochs, self.steps_per_epoch, self.warmup, self.hold = (
            num_epochs,
            num_steps_per_epoch,
            warmup,
            hold,
        )
        self.steps_in_epoch = 0

    @overrides
    def get_values(self) -> list[float]:
        # A loader that streams has no length, and then the rate changes once per epoch.
        within = min(self.steps_in_epoch / (self.steps_per_epoch + 1), 1) if self.steps_per_epoch else 0.5
        done = (self.last_epoch + 1 + within) / self.num_epochs
        factor = min(done / self.warmup if self.warmup else 1, 1, (1 - done) / max(1 - self.hold, 1e-9))
        return [rate * max(factor, 0) for rate in self.base_values]

    @overrides(check_signature=False)
    def step_batch(self, batch_num_total: int | None = None) -> None:
        self.steps_in_epoch += 1
        for group, rate in zip(self.optimizer.param_groups, self.get_values()):
            group["lr"] = rate

    @overrides(check_signature=False)
    def step(self, metric: float | None = None) -> None:
        self.steps_in_epoch = 0
        super().step(metric)
