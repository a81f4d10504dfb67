"""What AllenNLP 2.10.1 needs in order to run on current torch and transformers. Importing this applies it."""

import warnings
from typing import Any

import numpy as np
import torch
from allennlp.common import cached_transformers
from allennlp.training.learning_rate_schedulers import LearningRateScheduler
from allennlp.training.learning_rate_schedulers.learning_rate_scheduler import (
    _PyTorchLearningRateSchedulerWithMetricsWrapper,
)
from allennlp.training.optimizers import Optimizer

_stock_get_tokenizer = cached_transformers.get_tokenizer


def _get_tokenizer(model_name: str, **kwargs: Any) -> Any:
    """Drops `add_special_tokens`, which transformers once ignored here and since 4.44 rejects."""
    kwargs.pop("add_special_tokens", None)
    return _stock_get_tokenizer(model_name, **kwargs)


@LearningRateScheduler.register("reduce_on_plateau", exist_ok=True)
class ReduceOnPlateau(_PyTorchLearningRateSchedulerWithMetricsWrapper):
    """AllenNLP's scheduler of this name, except that `verbose`, which torch has dropped, is ignored."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        verbose: bool = False,
        threshold_mode: str = "rel",
        threshold: float = 1e-4,
        cooldown: int = 0,
        min_lr: float | list[float] = 0,
        eps: float = 1e-8,
    ) -> None:
        settings: dict[str, Any] = {"mode": mode, "threshold_mode": threshold_mode, "threshold": threshold}
        settings.update(factor=factor, patience=patience, cooldown=cooldown, min_lr=min_lr, eps=eps)
        scheduler: Any = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, **settings)
        super().__init__(scheduler)


def _allow_numpy_scalars_in_checkpoints() -> None:
    """Metrics put numpy scalars into the trainer state, which `--recover` loads as weights only."""
    if hasattr(torch.serialization, "add_safe_globals"):
        rebuild_scalar: Any = np.float64().__reduce__()[0]
        dtypes = [type(np.dtype(name)) for name in ("float32", "float64", "int32", "int64", "bool")]
        torch.serialization.add_safe_globals([rebuild_scalar, np.dtype, *dtypes])


cached_transformers.get_tokenizer = _get_tokenizer
_allow_numpy_scalars_in_checkpoints()
warnings.filterwarnings("ignore", r"`torch\.cuda\.amp\.", FutureWarning, "allennlp")
warnings.filterwarnings("ignore", "User provided device_type of 'cuda'", UserWarning, "torch")  # torch 1.12
