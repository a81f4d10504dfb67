"""Building the model and reader of an archive without trusting it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock

import allennlp_models.tagging.models.crf_tagger  # noqa: F401
from allennlp.common import Params, Registrable
from allennlp.common.params import remove_keys_from_params
from allennlp.data import DatasetReader
from allennlp.models import Model

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.archive import Location, config_in, unpacked, vocabulary_in, weights_in
from ncrft_allennlp.plugin.weights import load_weights

# These make AllenNLP or transformers open another archive unsafely, run remote code, or write files.
_UNSAFE_KEYS = {"_pretrained", "archive_file", "trust_remote_code", "serialization_dir"}
_LOADING = threading.Lock()


def _refuse_unsafe_keys(config: Any) -> None:
    if isinstance(config, dict):
        for key in _UNSAFE_KEYS.intersection(config):
            if config[key]:
                raise UserError(f"its config sets {key}, which could run code")
        config = list(config.values())
    if isinstance(config, list):
        for value in config:
            _refuse_unsafe_keys(value)


def _resolve_registered(cls: Any, name: str) -> Any:
    if name not in Registrable._registry[cls]:
        raise UserError(f"{name!r} is no registered {cls.__name__}; import the package that defines it")
    return Registrable._registry[cls][name]


def _refuse_download(name: str) -> None:
    raise UserError(f"it needs the spaCy package {name!r}; install that if you trust it")


@contextmanager
def _without_trust() -> Iterator[None]:
    """Close the ways in which building from a config runs code that the config names."""
    with (
        _LOADING,
        # AllenNLP would import and call any dotted name that stands for a type.
        mock.patch.object(Registrable, "resolve_class_name", classmethod(_resolve_registered)),
        # Embedders load weights of their own.
        mock.patch("torch.load", lambda file, *_, **__: load_weights(file)),
        mock.patch("allennlp.common.util.spacy_download", _refuse_download),
        # transformers would ask on the terminal whether to run a model's own code.
        mock.patch("transformers.dynamic_module_utils.TIME_OUT_REMOTE_CODE", 0, create=True),
    ):
        yield


def load_model(location: Location) -> tuple[Model, DatasetReader]:
    with unpacked(location) as folder, _without_trust():
        try:
            config = config_in(folder)
            _refuse_unsafe_keys([config["model"], config["dataset_reader"]])
            reader = DatasetReader.from_params(
                Params(config["dataset_reader"]), serialization_dir=str(folder)
            )
            options = Params(config["model"])
            remove_keys_from_params(options)
            model = Model.from_params(options, vocab=vocabulary_in(folder), serialization_dir=str(folder))
            model.load_state_dict(weights_in(folder))
        except Exception as error:  # Any registered class may be built here, each with errors of its own.
            raise UserError(f"{location}: cannot load this model: {error}") from error
    return model.eval(), reader
