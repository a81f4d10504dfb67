"""The `staged` trainer."""

import copy
from datetime import timedelta
from pathlib import Path
from typing import Any

from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.common.util import is_distributed
from allennlp.data import DataLoader
from allennlp.models import Model
from allennlp.training import Trainer
from overrides import overrides

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.data.fields import TagsField
from ncrft_allennlp.plugin.data.labels import marks_spans
from ncrft_allennlp.plugin.data.loader import SentenceLoader
from ncrft_allennlp.plugin.models.transducers import NcrfTransducer
from ncrft_allennlp.plugin.training import files, start
from ncrft_allennlp.plugin.training.calibration import calibrate
from ncrft_allennlp.plugin.training.files import BEST, RESULT
from ncrft_allennlp.plugin.training.parallel import EvenLoader
from ncrft_allennlp.plugin.training.stage import progress, seed_everything
from ncrft_allennlp.plugin.workers import is_primary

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
    `base_archive` is a model to start from, and `adversarial` the size of an `Adversary`'s push. At the end,
    a transducer's confidences are calibrated on dev.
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
        adversarial: float = 0.0,
        cuda_device: int = None,
        distributed: bool = False,
        local_rank: int = 0,
        world_size: int = 1,
    ) -> None:
        super().__init__(serialization_dir, cuda_device, distributed, local_rank, world_size)
        self.model, self._folder, self._base_archive = model, Path(serialization_dir), base_archive
        self._train_data, self._dev_data, self._adversarial = data_loader, validation_data_loader, adversarial
        self._loaders = {"training": data_loader}
        if isinstance(data_loader, SentenceLoader):
            data_loader.is_for_training = True
        if validation_data_loader is not None:
            self._loaders["dev"] = validation_data_loader
        shared = {
            "validation_metric": validation_metric
            or ("+f1-measure-overall" if marks_spans(model.vocab) else "+accuracy"),
            "num_gradient_accumulation_steps": num_gradient_accumulation_steps,
            "use_amp": use_amp,
            "cuda_device": -1 if self.cuda_device.type == "cpu" else self.cuda_device.index,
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
        if not 0 <= self._adversarial <= 1:
            raise ConfigurationError("adversarial must be between 0 and 1; try 0.06.")
        allowed = (None, "local", "global") if isinstance(self.model, NcrfTransducer) else (None,)
        if any(stage.get("normalization") not in allowed for stage in self._stages):
            raise ConfigurationError(
                'A stage\'s normalization is "local" or "global", and for transducers only.'
            )
        if not isinstance(self.model, NcrfTransducer):
            if is_distributed():
                raise ConfigurationError("Only the transducers' metrics can be summed over several workers.")
            for name, loader in self._loaders.items():
                for instance in loader.iter_instances():
                    if isinstance(tags := instance.get("tags"), TagsField) and None in tags.metadata["tags"]:
                        place = tags.sentence.where()
                        raise UserError(f"{place}: only a transducer takes unknown tags in its {name} data.")

    @overrides
    def train(self) -> dict[str, Any]:
        self._seed = start.begin(self._folder, self.model, self._loaders, self._base_archive)
        if not files.exists(self._folder / RESULT):
            self._finish([self._run(index) for index in range(len(self._stages))])
        files.remove(self._folder / start.FIRST_WEIGHTS)
        self._load(self._folder / BEST)
        return files.read_json(self._folder / RESULT)

    def _stage_folder(self, index: int) -> Path:
        return self._folder / f"stage_{index}"

    def _load(self, weights: Path) -> None:
        self.model.to(self.cuda_device).load_state_dict(files.load(weights))

    def _run(self, index: int) -> dict[str, Any]:
        folder, options = self._stage_folder(index), copy.deepcopy(self._stages[index])
        name = options.pop("normalization", None) or "training"
        if not files.exists(folder / RESULT):
            self._load(self._stage_folder(index - 1) / BEST if index else self._folder / start.FIRST_WEIGHTS)
            if name != "training":
                self.model.transducer.is_local.fill_(name == "local")
            trainable = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
            stage = self._stage(options, folder)
            stage.name, stage.seed = name, self._seed * len(self._stages) + index
            stage.adversarial = self._adversarial
            stage.train()
            for parameter in trainable:  # A stage's no_grad and last gradients end with it.
                parameter.requires_grad_().grad = None
        return {"name": name, **files.read_json(folder / RESULT)}

    def _stage(self, options: dict[str, Any], folder: Path) -> Trainer:
        return Trainer.from_params(
            Params({**options, "type": "parallel_stage" if is_distributed() else "stage"}),
            model=self.model,
            serialization_dir=str(folder),
            data_loader=EvenLoader(self._train_data) if is_distributed() else self._train_data,
            validation_data_loader=self._dev_data,
        )

    def _finish(self, results: list[dict[str, Any]]) -> None:
        best = max(range(len(results)), key=lambda index: (results[index].get("score", 0), index))
        self._load(self._stage_folder(best) / BEST)
        metrics = _summary(results, best)
        if isinstance(self.model, NcrfTransducer) and self._dev_data is not None:
            seed_everything(self._seed)
            self._dev_data.set_target_device(self.cuda_device)
            metrics["temperature"] = calibrate(self.model, self._dev_data)
        if is_primary():
            progress.info("kept %s epoch %d", results[best]["name"], results[best]["best_epoch"] + 1)
        files.save(self.model.state_dict(), self._folder / BEST)
        files.write_json(metrics, self._folder / RESULT)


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
