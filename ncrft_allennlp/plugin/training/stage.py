"""One stage of training: AllenNLP's gradient descent, with an epoch loop that resumes exactly."""

import logging
import random
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from allennlp.nn.util import dist_reduce_sum
from allennlp.training import GradientDescentTrainer, Trainer
from allennlp.training.util import get_metrics
from overrides import overrides

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.models.transcription import stateful_modules
from ncrft_allennlp.plugin.training import files
from ncrft_allennlp.plugin.training.adversary import Adversary, Twice
from ncrft_allennlp.plugin.training.files import BEST, RESULT
from ncrft_allennlp.plugin.training.side_task import WithSideTask
from ncrft_allennlp.plugin.workers import rank

progress = logging.getLogger("ncrft_allennlp.progress")
CHECKPOINT = "checkpoint.th"
_NAN = re.compile(r"\bnan\b", re.IGNORECASE)


def seed_everything(*numbers: int) -> None:
    """Seed the random generators from these numbers, differently on each worker."""
    seed = int(np.random.SeedSequence([*numbers, rank()]).generate_state(1)[0])
    for set_seed in (random.seed, np.random.seed, torch.manual_seed):
        set_seed(seed)


@Trainer.register("stage", constructor="from_partial_objects")
class Stage(GradientDescentTrainer):
    """Takes the options of `gradient_descent`. Its folder gets `best.th`, and then `result.json`.

    After each epoch one file holds all that is needed to go on. Each epoch seeds the random generators
    afresh, so a resumed run draws what an unbroken one would.
    """

    name, seed, adversarial = "training", 0, 0.0

    def __init__(self, *args: Any, **options: Any) -> None:
        on_cpu = options["cuda_device"] < 0
        if on_cpu and options.pop("use_amp"):  # The base class has mixed precision for CUDA only.
            self.batch_outputs = self._outputs_in_bfloat16
        super().__init__(*args, **{**options, "local_rank": rank()})
        self._objective = WithSideTask(self.model)

    @property
    def _pytorch_model(self) -> torch.nn.Module:
        return self._objective

    def _outputs_in_bfloat16(self, batch: Any, for_training: bool) -> dict[str, Any]:
        with torch.autocast("cpu", torch.bfloat16, enabled=for_training):
            return super().batch_outputs(batch, for_training)

    @property
    def _folder(self) -> Path:
        return Path(self._serialization_dir)

    @overrides
    def _maybe_restore_checkpoint(self) -> None:
        self._history: list[dict[str, Any]] = []
        if not files.exists(self._folder / CHECKPOINT):
            return
        state = files.load(self._folder / CHECKPOINT)
        self.model.load_state_dict(state["model"])
        for part, saved in zip(self._stateful_parts(), state["parts"]):
            if part is self._moving_average:  # It would go on to average the saved copies of the parameters.
                for name, shadow in part._shadows.items():
                    shadow.copy_(saved["shadows"][name])
            else:
                part.load_state_dict(saved)
        self._history, self._total_batches_completed = state["history"], state["batches"]
        self._epochs_completed = len(self._history)

    def _stateful_parts(self) -> list[Any]:
        schedulers = self._learning_rate_scheduler, self._momentum_scheduler
        parts = [self.optimizer, self._metric_tracker, *schedulers, self._moving_average, self._scaler]
        return [part for part in parts + self._callbacks if part is not None]

    @overrides
    def _try_train(self) -> tuple[dict[str, Any], int]:
        while self._epochs_completed < self._num_epochs and not self._metric_tracker.should_stop_early():
            with self._explaining_divergence():
                self._history.append(self._run_epoch(self._epochs_completed))
            self._epochs_completed, self._batches_in_epoch_completed = len(self._history), 0
            if self._primary:
                self._save_epoch()
                self._report(self._history[-1])
        best = self._best_epoch()
        result = {"best_epoch": best, "history": self._history}
        if self._validation_data_loader is not None:
            result["score"] = self._metric_tracker.combined_score(self._metric_tracker.best_epoch_metrics)
        if self._primary and self._best_file().exists():
            self._best_file().replace(self._folder / BEST)
        files.write_json(result, self._folder / RESULT)
        files.remove(self._folder / CHECKPOINT)
        return result, self._epochs_completed - 1

    def _best_epoch(self) -> int:
        best = self._metric_tracker.best_epoch
        return self._epochs_completed - 1 if best is None else best

    def _best_file(self) -> Path:
        return self._folder / f"best_{self._best_epoch()}.th"

    @contextmanager
    def _explaining_divergence(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if not _NAN.search(str(error)):  # AllenNLP's error for it has no class of its own.
                raise
            place = f"{self.name} epoch {self._epochs_completed + 1}"
            rate = max(group["lr"] for group in self.optimizer.param_groups)
            kept = [self._best_file()] if self._history else sorted(self._folder.parent.glob(f"*/{BEST}"))
            raise UserError(
                f"training diverged in {place}, at learning rate {rate:.3g}: scores or weights became NaN or "
                "infinite. Start a new run with a lower rate or a grad_norm."
                + "".join(f" The best weights of {path.parent.name} are kept in {path}." for path in kept)
            ) from error

    def _run_epoch(self, epoch: int) -> dict[str, Any]:
        seed_everything(self.seed, epoch)
        for module in stateful_modules(self.model):
            module.reset_states()
        started = time.perf_counter()
        metrics = {f"training_{name}": float(value) for name, value in self._train_epoch(epoch).items()}
        metrics.update(epoch=epoch, training_seconds=time.perf_counter() - started)
        if not all(parameter.detach().sum().isfinite() for parameter in self.model.parameters()):
            raise ValueError("some weights are NaN or infinite")
        score = None
        if self._validation_data_loader is not None:
            scores = self._validate(epoch)
            score = self._metric_tracker.combined_score(scores)
            self._metric_tracker.add_metrics(scores)
            if self._metric_tracker.is_best_so_far():
                self._metric_tracker.best_epoch_metrics = scores
            metrics.update({f"validation_{name}": value for name, value in scores.items()})
        for scheduler in filter(None, (self._learning_rate_scheduler, self._momentum_scheduler)):
            scheduler.step(score)
        for callback in self._callbacks:
            callback.on_epoch(self, metrics=metrics, epoch=epoch, is_primary=self._primary)
        return metrics

    @overrides
    def _train_epoch(self, epoch: int) -> dict[str, float]:
        if not self.adversarial:
            return super()._train_epoch(epoch)
        # A batch's two passes are accumulated into one step.
        loader, passes = Twice(self.data_loader), 2 * self._num_gradient_accumulation_steps
        with (
            self.model.text_field_embedder.register_forward_hook(Adversary(self.adversarial)),
            mock.patch.multiple(self, data_loader=loader, _num_gradient_accumulation_steps=passes),
        ):
            return super()._train_epoch(epoch)

    def _validate(self, epoch: int) -> dict[str, float]:
        """In full precision, so that the scores are those of the saved weights."""
        with torch.no_grad(), mock.patch.object(self, "_use_amp", False):
            totals = self._validation_loss(epoch)
        loss, penalty, batches = (None if total is None else dist_reduce_sum(total) for total in totals)
        scores = get_metrics(self.model, loss, penalty, None, None, batches, reset=True)
        return {name: float(value) for name, value in scores.items()}

    def _save_epoch(self) -> None:
        """The best weights come first and older ones go last, so a checkpoint's best is always there."""
        if self._best_epoch() == self._epochs_completed - 1:
            self._finalize_model()
            files.save(self.model.state_dict(), self._best_file())
            if self._moving_average is not None:
                self._moving_average.restore()
        state = {
            "model": self.model.state_dict(),
            "parts": [part.state_dict() for part in self._stateful_parts()],
            "history": self._history,
            "batches": self._total_batches_completed,
        }
        files.save(state, self._folder / CHECKPOINT)
        files.remove(*set(self._folder.glob("best_*.th")) - {self._best_file()})

    def _report(self, metrics: dict[str, Any]) -> None:
        line = f"{self.name} epoch {self._epochs_completed}/{self._num_epochs}"
        line += f": loss {metrics['training_loss']:.3f}"
        for key, name in (("f1-measure-overall", "F1"), ("accuracy", "accuracy")):
            if f"validation_{key}" in metrics:
                line += f", dev {name} {100 * metrics[f'validation_{key}']:.2f}"
        progress.info("%s, %.1f s", line, metrics["training_seconds"])

    @overrides
    def rescale_gradients(self) -> float | None:
        """Clip the gradient's norm as the base class does, but with sparse gradients too."""
        if isinstance(self._grad_norm, bool):
            return None
        if self._scaler is not None:
            self._scaler.unscale_(self.optimizer)
        gradients = []
        for group in self.optimizer.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and parameter.grad.is_sparse:
                    parameter.grad = parameter.grad.coalesce()
                    gradients.append(parameter.grad.values())
                elif parameter.grad is not None:
                    gradients.append(parameter.grad)
        norm = float(torch.stack(torch._foreach_norm(gradients)).norm())
        if norm > self._grad_norm:
            torch._foreach_mul_(gradients, self._grad_norm / norm)
        return norm
