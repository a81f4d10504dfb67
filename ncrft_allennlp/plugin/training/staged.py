"""The `staged` trainer."""

import copy
import json
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.training import Trainer
from overrides import overrides

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.data.fields import TagsField
from ncrft_allennlp.plugin.data.labels import marks_spans
from ncrft_allennlp.plugin.models.transducers import NcrfTransducer
from ncrft_allennlp.plugin.training.calibration import calibrate
from ncrft_allennlp.plugin.training.stage import BEST, RESULT, progress, save, write_json
from ncrft_allennlp.plugin.training.transfer import transfer_weights

_STAGE_DEFAULTS = {"run_confidence_checks": False, "enable_default_callbacks": False, "checkpointer": None}


def share_epochs(planned: list[int], total: int) -> list[int]:
    """`total` epochs in the planned proportions. Each stage gets one if it can, the last stages first."""
    shares = [int(index >= len(planned) - total) for index in range(len(planned))]
    while sum(shares) < total:
        shares[min(range(len(planned)), key=lambda index: (shares[index] + 0.5) / planned[index])] += 1
    return shares


@Trainer.register("staged")
class StagedTrainer(Trainer):
    """Runs stages in turn, each from the best weights of the one before, and keeps the best on dev.

    A stage has the options of `gradient_descent`, and `normalization`, "local" or "global", for a
    transducer. The options here serve every stage; `num_epochs` rescales the stages to that total.
    `base_archive` is a model to start from. At the end, a transducer's confidences are calibrated on dev.
    """

    def __init__(
        self,
        model: Model,
        serialization_dir: str,
        data_loader: DataLoader,
        stages: list[dict[str, Any]],
        validation_data_loader: DataLoader = None,
        validation_metric: str = None,
        num_epochs: int = None,
        base_archive: str = None,
        num_gradient_accumulation_steps: int = 1,
        use_amp: bool = False,
        cuda_device: int = None,
        distributed: bool = False,
        local_rank: int = 0,
        world_size: int = 1,
    ) -> None:
        super().__init__(serialization_dir, cuda_device, distributed, local_rank, world_size)
        self.model, self._folder, self._base_archive = model, Path(serialization_dir), base_archive
        self._loaders = {"data_loader": data_loader, "validation_data_loader": validation_data_loader}
        self._seed = torch.initial_seed()
        shared = {
            "validation_metric": validation_metric
            or ("+f1-measure-overall" if marks_spans(model.vocab) else "+accuracy"),
            "num_gradient_accumulation_steps": num_gradient_accumulation_steps,
            "use_amp": use_amp,
            "cuda_device": -1 if self.cuda_device.type == "cpu" else self.cuda_device.index,
            "distributed": distributed,
            "local_rank": local_rank,
            "world_size": world_size,
        }
        self._stages = [{**_STAGE_DEFAULTS, "num_epochs": 20, **shared, **stage} for stage in stages]
        if num_epochs is not None:
            planned = [max(stage["num_epochs"], 1) for stage in self._stages]
            for stage, share in zip(self._stages, share_epochs(planned, num_epochs)):
                stage["num_epochs"] = share
        self._stages = [stage for stage in self._stages if stage["num_epochs"] > 0]
        self._check()

    def _check(self) -> None:
        if not self._stages:
            raise ConfigurationError("The staged trainer needs a stage with at least one epoch.")
        allowed = (None, "local", "global") if isinstance(self.model, NcrfTransducer) else (None,)
        if any(stage.get("normalization") not in allowed for stage in self._stages):
            raise ConfigurationError(
                'A stage\'s normalization is "local" or "global", and for transducers only.'
            )
        if not isinstance(self.model, NcrfTransducer):
            for loader in filter(None, self._loaders.values()):
                for instance in loader.iter_instances():
                    if isinstance(tags := instance.get("tags"), TagsField) and None in tags.metadata["tags"]:
                        raise UserError(
                            f"{tags.sentence.where()}: only a transducer can train on unknown tags."
                        )

    @overrides
    def train(self) -> dict[str, Any]:
        if not (self._folder / RESULT).exists():
            if self._base_archive is not None:
                transfer_weights(self._base_archive, self.model)
            self._finish([self._run(index) for index in range(len(self._stages))])
        self._load(self._folder)
        return json.loads((self._folder / RESULT).read_text())

    def _stage_folder(self, index: int) -> Path:
        return self._folder / f"stage_{index}"

    def _load(self, folder: Path) -> None:
        self.model.load_state_dict(torch.load(folder / BEST, map_location="cpu"))

    def _run(self, index: int) -> dict[str, Any]:
        folder, options = self._stage_folder(index), copy.deepcopy(self._stages[index])
        normalization = options.pop("normalization", None)
        if not (folder / RESULT).exists():
            if index:
                self._load(self._stage_folder(index - 1))
            if normalization is not None:
                self.model.transducer.is_local.fill_(normalization == "local")
            stage = Trainer.from_params(
                Params({**options, "type": "stage"}),
                model=self.model,
                serialization_dir=str(folder),
                **self._loaders,
            )
            stage.name, stage.seed = normalization or "training", self._seed * len(self._stages) + index
            stage.train()
        return {"name": normalization or "training", **json.loads((folder / RESULT).read_text())}

    def _finish(self, results: list[dict[str, Any]]) -> None:
        best = max(range(len(results)), key=lambda index: (results[index].get("score", 0), index))
        self._load(self._stage_folder(best))
        metrics = _summary(results, best)
        dev = self._loaders["validation_data_loader"]
        if isinstance(self.model, NcrfTransducer) and dev is not None:
            dev.set_target_device(self.cuda_device)
            metrics["temperature"] = calibrate(self.model.to(self.cuda_device), dev)
        progress.info("kept %s epoch %d", results[best]["name"], results[best]["best_epoch"] + 1)
        save(self.model.state_dict(), self._folder / BEST)
        write_json(metrics, self._folder / RESULT)


def _summary(results: list[dict[str, Any]], best: int) -> dict[str, Any]:
    """The metrics that AllenNLP's own trainer reports, with epochs counted over all stages, and `stages`."""
    history = [epoch for result in results for epoch in result["history"]]
    best_epoch = sum(len(result["history"]) for result in results[:best]) + results[best]["best_epoch"]
    seconds = sum(epoch["training_seconds"] for epoch in history)
    return {
        **history[-1],
        "epoch": len(history) - 1,
        "training_seconds": seconds,
        "training_duration": str(timedelta(seconds=seconds)),
        "best_stage": results[best]["name"],
        "best_epoch": best_epoch,
        **{
            f"best_{name}": value
            for name, value in history[best_epoch].items()
            if name.startswith("validation_")
        },
        "stages": [
            {
                "name": result["name"],
                "epochs": len(result["history"]),
                "best_epoch": result["best_epoch"],
                "best_score": result.get("score"),
                "training_seconds": sum(epoch["training_seconds"] for epoch in result["history"]),
            }
            for result in results
        ],
    }
