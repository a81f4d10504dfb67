"""One system at one seed, and what it has left on disk."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ncrft_allennlp.corpus import ReadOptions
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.configs import Config, differences
from ncrft_allennlp.experiments.files import read_json

ARCHIVE = "model.tar.gz"


@dataclass(frozen=True)
class EvaluationSet:
    name: str
    data_path: Any  # as a dataset reader takes it
    key: str  # changes with the content
    options: ReadOptions | None = None  # None: each model's own reader reads it


@dataclass(frozen=True)
class Run:
    """`folder` gets our records and predictions. Training fills it too, unless an archive was `given`."""

    seed: int
    config: Config
    folder: Path
    given: Path | None = None

    @property
    def archive(self) -> Path:
        return self.given or self.folder / ARCHIVE

    @property
    def record(self) -> Path:
        """Written once the archive is whole."""
        return self.folder / "run.json"

    def predictions(self, data: EvaluationSet) -> Path:
        return self.folder / "predictions" / f"{data.key}.json"

    def has_begun(self) -> bool:
        """Whether there is any training to lose."""
        return self.record.exists() or any(self.folder.rglob("*.th"))

    def is_trained(self) -> bool:
        return self.given is not None or self.record.exists()

    def is_done(self, sets: list[EvaluationSet]) -> bool:
        return self.record.exists() and all(self.predictions(data).exists() for data in sets)

    def check_unchanged(self) -> None:
        if self.given or not self.has_begun():
            return
        if changed := differences(read_json(self.folder / "config.json"), self.config):
            keys = ", ".join(changed[:4]) + (", ..." if changed[4:] else "")
            raise UserError(
                f"{self.folder} was trained with another config, which differs in {keys}. "
                "Give -o a new folder, or give run folders in place of the config to score them as they are."
            )


@dataclass(frozen=True)
class System:
    name: str
    runs: list[Run]

    @property
    def model_type(self) -> str:
        return self.runs[0].config["model"]["type"]
