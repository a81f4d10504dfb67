"""A config for a user who would rather not write one. The settings themselves are in `training_config/`."""

import json
import math
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from _jsonnet import evaluate_snippet
from transformers import AutoConfig

import ncrft_allennlp
from ncrft_allennlp.corpus import ReadOptions, read_sentences
from ncrft_allennlp.corpus.vectors import vector_size
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.archive import archive_file, config_in, unpacked
from ncrft_allennlp.plugin.pretrained.transformer_files import NO_REMOTE_CODE, explaining_failure
from ncrft_allennlp.plugin.tagging.loading import load_model

CONFIGS = Path(ncrft_allennlp.__file__).with_name("training_config")
_BUNDLED = ("frozen_elmo", "frozen_transformer", "bundled_transformer")


@dataclass(frozen=True)
class Wishes:
    """What the user said. None leaves the choice to us."""

    train: str
    dev: str | None = None
    options: ReadOptions = ReadOptions()
    model_type: str | None = None
    vectors: str | None = None
    transformer: str | None = None
    base: str | None = None
    epochs: int | None = None
    seed: int = 1


def _anywhere(name: str) -> str:
    """A path that does not depend on the current folder. URLs and model names pass."""
    return os.path.abspath(name) if os.path.exists(name) else name


def _data_fields(wishes: Wishes) -> dict[str, Any]:
    if "-" in (wishes.train, wishes.dev):
        raise UserError("training reads its files more than once, so it cannot take standard input")
    if wishes.options.tag_column is None:
        raise UserError("training needs tags; give their column with --tag-column")
    kinds = [sentence.has_spans for sentence in read_sentences(wishes.train, wishes.options)]
    fields = {"train": _anywhere(wishes.train), "reader": asdict(wishes.options), "spans": kinds[0]}
    if wishes.dev is not None:
        return {**fields, "dev": _anywhere(wishes.dev), "sentences": len(kinds)}
    if len(kinds) < 2:
        raise UserError(f"{wishes.train}: one sentence is too few. Are its sentences apart by blank lines?")
    held = min(math.ceil(len(kinds) / 10), 2000)
    return {**fields, "hold_out": held, "sentences": len(kinds) - held}


def _embedding_fields(wishes: Wishes) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if wishes.vectors is not None:
        fields.update(vectors=_anywhere(wishes.vectors), word_size=vector_size(wishes.vectors))
    if wishes.transformer is not None:
        with explaining_failure(wishes.transformer):
            size = AutoConfig.from_pretrained(wishes.transformer, **NO_REMOTE_CODE).hidden_size
        fields["transformer"] = {"model_name": _anywhere(wishes.transformer), "size": size}
    return fields


def _evaluate(fields: dict[str, Any], fine_tunes: bool) -> dict[str, Any]:
    libraries = ["own_data.libsonnet", *["transformer.libsonnet"] * fine_tunes]
    source = " + ".join([*(f"(import '{name}')" for name in libraries), json.dumps(fields)])
    return json.loads(evaluate_snippet(str(CONFIGS / "ncrft_train.jsonnet"), source))


def _continuing(wishes: Wishes, base: str, fields: dict[str, Any]) -> dict[str, Any]:
    """The base model's architecture, with new data and a new schedule."""
    if wishes.vectors or wishes.transformer:
        raise UserError("--from keeps its model's embeddings, so it cannot take --vectors or --transformer")
    load_model(base)  # Its config is about to be used, so it must pass the checks on untrusted archives.
    with unpacked(base) as folder:
        old = config_in(folder)
    model, indexers = old["model"], old["dataset_reader"].get("token_indexers", {})
    if old["dataset_reader"].get("type") != "tagged_corpus":
        raise UserError(f"{base}: --from needs a model that was trained with the tagged_corpus reader")
    model_type = wishes.model_type or model["type"]
    if (model_type == "crf_tagger") != (model["type"] == "crf_tagger"):
        raise UserError(f"{base} is a {model['type']}, whose weights do not fit a {model_type}")
    embedders = model["text_field_embedder"]["token_embedders"]
    for block in [model, *indexers.values(), *embedders.values()]:
        block.pop("pretrained_file", None)
        block.pop("initializer", None)
        if block.get("type") in _BUNDLED:
            block["base_archive"] = base
    fine_tunes = any(block.get("type") == "bundled_transformer" for block in embedders.values())
    if any(block.get("type") in _BUNDLED for block in embedders.values()):
        fields["span_swaps"] = 0
    fields.update(model_type=model_type, base_archive=base, history=model.get("history", "tokens"))
    config = _evaluate(fields, fine_tunes)
    config["model"], config["dataset_reader"]["token_indexers"] = {**model, "type": model_type}, indexers
    return config


def choose_config(wishes: Wishes) -> dict[str, Any]:
    """A complete config, as `allennlp train` takes it."""
    fields = {**_data_fields(wishes), "seed": wishes.seed}
    if wishes.base is not None:
        config = _continuing(wishes, str(archive_file(wishes.base).resolve()), fields)
    elif wishes.vectors and wishes.transformer:
        raise UserError("give --vectors or --transformer, not both; a config can combine them")
    else:
        fields.update(_embedding_fields(wishes), model_type=wishes.model_type or "ncrf_transducer")
        config = _evaluate(fields, wishes.transformer is not None)
    if wishes.epochs is not None:
        config["trainer"]["num_epochs"] = wishes.epochs
    return config
