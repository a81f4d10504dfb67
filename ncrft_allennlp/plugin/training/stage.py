"""One stage of training: AllenNLP's gradient descent, with an epoch loop that resumes exactly."""

import json
import logging
import random
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from allennlp.training import GradientDescentTrainer, Trainer
from allennlp.training.util import get_metrics
from overrides import overrides

from ncrft_allennlp.atomic import atomic_path

progress = logging.getLogger("ncrft_allennlp.progress")
CHECKPOINT, BEST, RESULT = "checkpoint.th", "best.th", "result.json"


def save(state: Any, path: Path) -> None:
    with atomic_path(path) as draft, open(draft, "wb") as file:
        torch.save(state, file)


def write_json(value: Any, path: Path) -> None:
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(value, indent=2))


@Trainer.register("stage", constructor="from_partial_objects")
class Stage(GradientDescentTrainer):
    """Takes the options of `gradient_descent`. Its folder gets `best.th`, and then `result.json`.

    After each epoch one file holds all that is needed to go on. Each epoch seeds the random generators
    afresh, so a resumed run draws what an unbroken one would.
    """

    name, seed = "training", 0

    @property
    def _folder(self) -> Path:
        return Path(self._serialization_dir)

    @overrides
    def _maybe_restore_checkpoint(self) -> None:
        self._history: list[dict[str, Any]] = []
        if not (self._folder / CHECKPOINT).exists():
            return
        state = torch.load(self._folder / CHECKPOINT, map_location="cpu")
        self.model.load_state_dict(state["model"])
        for part, saved in zip(self._stateful_parts(), state["parts"]):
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
            self._history.append(self._run_epoch(self._epochs_completed))
            self._epochs_completed, self._batches_in_epoch_completed = len(self._history), 0
            if self._primary:
                self._save_epoch()
                self._report(self._history[-1])
        best = self._best_epoch()
        result = {"best_epoch": best, "history": self._history}
        if self._validation_data_loader is not None:
            result["score"] = self._metric_tracker.combined_score(self._metric_tracker.best_epoch_metrics)
        if self._primary:
            if (self._folder / f"best_{best}.th").exists():
                (self._folder / f"best_{best}.th").replace(self._folder / BEST)
            write_json(result, self._folder / RESULT)
            (self._folder / CHECKPOINT).unlink()
        return result, self._epochs_completed - 1

    def _best_epoch(self) -> int:
        best = self._metric_tracker.best_epoch
        return self._epochs_completed - 1 if best is None else best

    def _run_epoch(self, epoch: int) -> dict[str, Any]:
        seed = int(np.random.SeedSequence([self.seed, epoch, self._rank]).generate_state(1)[0])
        for set_seed in (random.seed, np.random.seed, torch.manual_seed):
            set_seed(seed)
        started = time.perf_counter()
        metrics = {f"training_{name}": float(value) for name, value in self._train_epoch(epoch).items()}
        metrics.update(epoch=epoch, training_seconds=time.perf_counter() - started)
        score = None
        if self._validation_data_loader is not None:
            with torch.no_grad():
                loss, penalty, batches = self._validation_loss(epoch)
            scores = get_metrics(self.model, loss, penalty, None, None, batches, reset=True)
            scores = {name: float(value) for name, value in scores.items()}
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

    def _save_epoch(self) -> None:
        """The best weights come first and older ones go last, so a checkpoint's best is always there."""
        best = self._folder / f"best_{self._best_epoch()}.th"
        if self._best_epoch() == self._epochs_completed - 1:
            self._finalize_model()
            save(self.model.state_dict(), best)
            if self._moving_average is not None:
                self._moving_average.restore()
        state = {
            "model": self.model.state_dict(),
            "parts": [part.state_dict() for part in self._stateful_parts()],
            "history": self._history,
            "batches": self._total_batches_completed,
        }
        save(state, self._folder / CHECKPOINT)
        for older in set(self._folder.glob("best_*.th")) - {best}:
            older.unlink()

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
