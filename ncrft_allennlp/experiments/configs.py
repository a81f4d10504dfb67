"""Configs, from Jsonnet files and from archives."""

import json
import os
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from _jsonnet import evaluate_snippet

from ncrft_allennlp.errors import UserError

Config = dict[str, Any]
SEED_KEYS = ("random_seed", "numpy_seed", "pytorch_seed")
_DEFAULT_SEED = 13370  # AllenNLP's


def _evaluate(source: str, name: str) -> Any:
    """As in AllenNLP, the environment gives the external variables."""
    variables = {key: value for key, value in os.environ.items() if (key + value).isprintable()}
    try:
        return json.loads(evaluate_snippet("compare", source, ext_vars=variables))
    except RuntimeError as error:
        raise UserError(f"{name}: {str(error).strip().splitlines()[0]}") from None


def parse_overrides(text: str) -> Config:
    overrides = _evaluate(text or "{}", "--overrides")
    if not isinstance(overrides, dict):
        raise UserError('--overrides takes an object, such as \'{"epochs": 10, "model.dropout": 0.3}\'')
    return overrides


@dataclass(frozen=True)
class ConfigFile:
    """An override with a dotted key works as in `allennlp train`. Any other sets a field, hidden or not."""

    path: Path
    overrides: Config

    def _query(self, expression: str, fields: Config) -> Any:
        plain = {key: value for key, value in self.overrides.items() if "." not in key}
        config = f"(import {json.dumps(str(self.path.resolve()))}) + {json.dumps({**plain, **fields})}"
        return _evaluate(f"local config = {config}; {expression}", str(self.path))

    def _hidden(self, name: str) -> Any:
        is_hidden = f"std.objectHasAll(config, '{name}') && !std.objectHas(config, '{name}')"
        return self._query(f"if {is_hidden} then config.{name}", {})

    def gives_any_system(self) -> bool:
        return self._hidden("model_type") is not None

    def test_file(self) -> Any:
        return self._hidden("test")

    def config(self, seed: int, model_type: str | None = None) -> Config:
        fields: Config = dict.fromkeys(SEED_KEYS, seed)
        if self._hidden("seed") is not None:
            fields["seed"] = seed
        if model_type is not None:
            fields["model_type"] = model_type
        config = self._with_dotted_overrides(self._query("config", fields))
        _check_has_model(config, self.path)
        return config

    def _with_dotted_overrides(self, config: Config) -> Config:
        dotted = {key: value for key, value in self.overrides.items() if "." in key}
        if not dotted:
            return config
        from allennlp.common.params import with_overrides

        try:
            return with_overrides(config, dotted)
        except ValueError as error:
            raise UserError(f"--overrides does not fit {self.path}: {error}") from None


def archived_config(archive: Path) -> Config:
    try:
        with tarfile.open(archive) as members:
            member = next((each for each in members if os.path.normpath(each.name) == "config.json"), None)
            content = members.extractfile(member) if member else None
            config = json.load(content) if content else None
    except (tarfile.TarError, EOFError, zlib.error, ValueError):
        raise UserError(f"{archive}: not a whole model archive. Copy it again.") from None
    _check_has_model(config, archive)
    return config or {}


def _check_has_model(config: Any, path: Path) -> None:
    model = config.get("model") if isinstance(config, dict) else None
    if not isinstance(model, dict) or not isinstance(model.get("type"), str):
        raise UserError(f"{path}: not an AllenNLP config or archive, since it has no model.type.")


def seed_of(config: Config) -> int:
    return config.get("random_seed") or (0 if "random_seed" in config else _DEFAULT_SEED)


def without_seeds(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in SEED_KEYS}


def differences(old: Config, new: Config) -> list[str]:
    """The dotted keys whose values differ."""
    before, after = dict(_leaves(old, "")), dict(_leaves(new, ""))
    return sorted(key for key in before | after if before.get(key, ...) != after.get(key, ...))


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if value and isinstance(value, (dict, list)):
        for name, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(part, f"{key}.{name}" if key else str(name))
    else:
        yield key, None if value == "None" else value  # AllenNLP saves "None" as null.
