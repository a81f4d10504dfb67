"""A run's starting point: its vocabulary, first weights and seed, and digests of its data.

Once that is recorded, resuming needs neither the vectors nor the base model, and notices changed data.
"""

import hashlib
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.common.params import remove_keys_from_params
from allennlp.data import DataLoader, Instance, Vocabulary
from allennlp.models import Model

from ncrft_allennlp.atomic import atomic_path
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.data.fields import TagsField
from ncrft_allennlp.plugin.training import files
from ncrft_allennlp.plugin.training.transfer import transfer_weights
from ncrft_allennlp.plugin.workers import gathered, is_primary

RECORD, FIRST_WEIGHTS, VOCABULARY = "start.json", "start.th", "vocabulary"


def _hash(value: Any) -> int:
    return int(hashlib.sha256(ascii(value).encode()).hexdigest()[:15], 16)


def _content(instance: Instance) -> list[Any]:
    return [
        field.metadata["tags"] if isinstance(field, TagsField) else field.human_readable_repr()
        for field in map(instance.get, ("tokens", "tags"))
        if field is not None
    ]


def _digest(loader: DataLoader) -> str:
    """Of the tokens and tags, whatever their order and their sharing among workers."""
    return f"{sum(gathered(sum(_hash(_content(instance)) for instance in loader.iter_instances()))):x}"


def _check_vocabularies_agree(vocabulary: Vocabulary) -> None:
    spaces = map(vocabulary.get_index_to_token_vocabulary, sorted(vocabulary.get_namespaces()))
    if len(set(gathered(_hash([space for space in spaces if len(space) > 2])))) > 1:
        raise UserError("the nodes have different vocabularies. Give each the same config, data and vectors.")


def begin(folder: Path, model: Model, loaders: dict[str, DataLoader], base_archive: str | None) -> int:
    """Record the starting point, or check the data against it. Returns the run's seed."""
    if len(gathered(None)) > 1:
        _check_vocabularies_agree(model.vocab)
    digests = {name: _digest(loader) for name, loader in loaders.items()}
    if not files.exists(folder / RECORD):
        if is_primary():
            _save_model(folder, model, base_archive)
        files.write_json({"seed": torch.initial_seed(), "data": digests}, folder / RECORD)
    record = files.read_json(folder / RECORD)
    for name, digest in digests.items():
        if digest != record["data"].get(name):
            raise UserError(
                f"the {name} data has changed since the run in {folder} began. "
                "Put it back to resume, or start a new run."
            )
    return record["seed"]


def _save_model(folder: Path, model: Model, base_archive: str | None) -> None:
    if base_archive is not None:
        transfer_weights(base_archive, model)
    with atomic_path(folder / VOCABULARY) as draft:
        model.vocab.save_to_files(draft)
    files.save(model.state_dict(), folder / FIRST_WEIGHTS)


def read_vocabulary_from(params: Params, folder: Path) -> None:
    """Change a config so that it takes the vocabulary that is saved in `folder`."""
    options = params.as_dict(quiet=True).get("vocabulary") or {}
    markers = {key: options[key] for key in ("padding_token", "oov_token") if key in options}
    params["vocabulary"] = {"type": "from_files", "directory": str(folder / VOCABULARY), **markers}


def resume_from(params: Params, folder: Path) -> None:
    """Change a config so that it does not look for what the starting point already holds."""
    read_vocabulary_from(params, folder)
    remove_keys_from_params(params["model"])
    for embedder in params["model"].get("text_field_embedder", {}).get("token_embedders", {}).values():
        if embedder.get("type", None) == "bundled_transformer":  # This keeps it from reading its weights.
            embedder["base_archive"] = str(folder)
