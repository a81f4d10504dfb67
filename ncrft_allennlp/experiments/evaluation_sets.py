"""Choosing the data to score on."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

from ncrft_allennlp.corpus import ReadOptions
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.files import digest_of, digest_of_file
from ncrft_allennlp.experiments.planning import Plan
from ncrft_allennlp.experiments.runs import EvaluationSet

logger = logging.getLogger(__name__)


def choose_sets(plan: Plan, tests: Sequence[str], dev: bool, options: ReadOptions) -> list[EvaluationSet]:
    """What was asked for; failing that, the configs' test file; failing that, their dev set."""
    given = None if options == ReadOptions() else options
    if given and not tests:
        raise UserError("the flags for reading files apply to --test; a config reads its own files")
    sets = [_set_at(test, given) for test in tests]
    configs = [system.runs[0].config for system in plan.systems]
    hint = configs[0].get("dataset_reader", {}).get("missing_file_hint", "")
    if not tests and not dev:
        if plan.test_paths:
            return [_shared(plan.test_paths, "test", hint)]
        logger.warning("no config names a test file and there is no --test, so the scores are on dev")
    if dev or not tests:
        paths = [config.get("validation_data_path") for config in configs]
        sets.insert(0, replace(_shared(paths, "dev", hint), name="dev"))
    return _with_distinct_names(list({data.key: data for data in sets}.values()))


def _file_of(data_path: Any) -> str:
    return str(data_path.get("path") if isinstance(data_path, dict) else data_path)


def _set_at(data_path: Any, options: ReadOptions | None = None, hint: str = "") -> EvaluationSet:
    file = _file_of(data_path)
    if "://" not in file and not os.path.isfile(file):
        raise UserError(f"{file}: no such file to score on. {hint or 'Name one with --test.'}")
    content = file if "://" in file else digest_of_file(file)
    part = {**data_path, "path": None} if isinstance(data_path, dict) else None
    key = digest_of([content, part, asdict(options) if options else None])
    return EvaluationSet(PurePath(file).name, data_path, key, options)


def _shared(data_paths: Sequence[Any], kind: str, hint: str) -> EvaluationSet:
    if not all(data_paths):
        raise UserError(f"a config has no {kind} set. Name a file to score on with --test.")
    sets = [_set_at(path, hint=hint) for path in data_paths]
    if len({data.key for data in sets}) > 1:
        raise UserError(f"the configs have different {kind} sets. Name a file to score on with --test.")
    return sets[0]


def _with_distinct_names(sets: list[EvaluationSet]) -> list[EvaluationSet]:
    counts = Counter(data.name for data in sets)
    return [
        replace(data, name=f"{data.name} ({at + 1})") if counts[data.name] > 1 else data
        for at, data in enumerate(sets)
    ]
