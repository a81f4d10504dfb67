"""From the configs and archives that a user names, to systems and their runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.configs import Config, ConfigFile, archived_config, seed_of, without_seeds
from ncrft_allennlp.experiments.files import digest_of, digest_of_file
from ncrft_allennlp.experiments.runs import ARCHIVE, Run, System

BASELINE = "crf_tagger"
MODEL_TYPES = (BASELINE, "rnn_transducer", "ncrf_transducer")


@dataclass(frozen=True)
class Plan:
    systems: list[System]
    test_paths: list[Any]  # what each config that names a test file calls it


def make_plan(
    sources: Sequence[Path], folder: Path, seeds: int, overrides: Config, model_types: Sequence[str] = ()
) -> Plan:
    """A lone config that can give any system gives all three. Archives that differ by seed are one system."""
    systems: dict[str, System] = {}
    tests = []
    for source in sources:
        if not source.exists():
            raise UserError(f"{source}: no such config, archive or run folder.")
        if source.is_dir() or source.name.endswith((".tar.gz", ".tgz")):
            _add_archive(systems, source, folder)
            continue
        file = ConfigFile(source, overrides)
        for model_type in _model_types(file, model_types, is_alone=len(sources) == 1):
            _add_config(systems, file, model_type, folder, seeds)
        tests.append(file.test_file())
    if not tests and (overrides or model_types):
        raise UserError("--overrides and --systems apply to configs, and only finished models were given.")
    tests += [system.runs[0].config.get("test_data_path") for system in systems.values()]
    for system in systems.values():
        for run in system.runs:
            run.check_unchanged()
    return Plan(_named(list(systems.values())), [test for test in tests if test])


def baseline_first(systems: Sequence[System]) -> list[System]:
    baseline = next((system for system in systems if system.model_type == BASELINE), systems[0])
    return [baseline, *(system for system in systems if system is not baseline)]


def only_trained(systems: Sequence[System]) -> list[System]:
    trained = [replace(system, runs=[run for run in system.runs if run.is_trained()]) for system in systems]
    if not any(system.runs for system in trained):
        raise UserError("no run has finished yet. Leave out --finished to train them.")
    return [system for system in trained if system.runs]


def _model_types(file: ConfigFile, wanted: Sequence[str], is_alone: bool) -> Sequence[str | None]:
    if not file.gives_any_system():
        return [None]
    if wanted:
        return list(dict.fromkeys(wanted))
    return MODEL_TYPES if is_alone and "model_type" not in file.overrides else [None]


def _add_config(
    systems: dict[str, System], file: ConfigFile, model_type: str | None, folder: Path, seeds: int
) -> None:
    configs = {seed: file.config(seed, model_type) for seed in range(1, seeds + 1)}
    key = f"{file.path.stem}/{configs[1]['model']['type']}"
    if key in systems:
        raise UserError(f"{file.path}: two configs would train into {folder / key}. Rename one of them.")
    runs = [Run(seed, config, folder / key / f"seed_{seed}") for seed, config in configs.items()]
    systems[key] = System(file.path.stem, runs)


def _add_archive(systems: dict[str, System], source: Path, folder: Path) -> None:
    archive = source / ARCHIVE if source.is_dir() else source
    if not archive.is_file():
        raise UserError(f"{source} has no {ARCHIVE}. Give a config, or the folder of a finished run.")
    config = archived_config(archive)
    run = Run(seed_of(config), config, folder / "archives" / digest_of_file(archive), archive)
    if any(other.folder == run.folder for system in systems.values() for other in system.runs):
        return
    # Another model from the same config and seed had other data or code, so it is another system.
    key = digest_of(without_seeds(config))
    while key in systems and any(other.seed == run.seed for other in systems[key].runs):
        key += "'"
    systems.setdefault(key, System(_origin(archive, config), [])).runs.append(run)


def _origin(archive: Path, config: Config) -> str:
    """The last part of the path that tells this system from others."""
    names = [part.removesuffix(".tar.gz") for part in archive.resolve().parts[1:] if part != ARCHIVE]
    telling = (
        name for name in names[::-1] if not name.startswith("seed") and name != config["model"]["type"]
    )
    return next(telling, "archive")


def _named(systems: list[System]) -> list[System]:
    """By model type if that tells them apart, else by origin, else by both."""
    origins, types = [system.name for system in systems], [system.model_type for system in systems]
    both = [f"{origin}/{model_type}" for origin, model_type in zip(origins, types)]
    counts = Counter(both)
    numbered = [f"{name} ({at + 1})" if counts[name] > 1 else name for at, name in enumerate(both)]
    names = next(names for names in (types, origins, numbered) if len(set(names)) == len(names))
    return [replace(system, name=name) for system, name in zip(systems, names)]
