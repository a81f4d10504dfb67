"""Starting a model from a trained one whose vocabulary was smaller."""

from typing import Any

import torch
from allennlp.data import Vocabulary
from allennlp.models import Model

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.archive import unpacked, vocabulary_in, weights_in
from ncrft_allennlp.plugin.data.labels import entries, label_set

_EDGE = "@@START OR END@@"


def _axis_names(model: Model, vocabulary: Vocabulary, parameter: str) -> Any:
    """What the indices along a parameter's first axes stand for; None where they are just features."""
    owner, _, name = parameter.rpartition(".")
    module: Any = model.get_submodule(owner)
    labels = entries(vocabulary)
    if namespace := getattr(module, "_vocab_namespace", None):
        return [entries(vocabulary, namespace)] if name == "weight" else []
    if owner == "projection" or ".neighbours.labels." in owner:
        return [None, labels] if name == "weight" else [labels]
    if owner == "tag_projection_layer._module":
        return [labels]
    if owner == "crf":
        return [labels, labels] if name == "transitions" else [labels]
    if owner == "transducer.scorer":
        symbols = {"tokens": labels, "spans": [*label_set(vocabulary).types, _EDGE], "none": [_EDGE]}[
            module.history
        ]
        return {
            "embeddings": [[*symbols, "<bos>"]],
            "readout": [None, symbols],
            "readout_bias": [symbols],
            "chain": [[*labels, _EDGE]] * 2,
        }[name]
    return []


def _copy(target: torch.Tensor, source: torch.Tensor, new_axes: list, old_axes: list) -> None:
    """Copy the entries whose names are on both sides."""
    places = [torch.arange(size) for size in target.shape]
    for axis, (new, old) in enumerate(zip(new_axes, old_axes)):
        if new is not None:
            index = {name: position for position, name in enumerate(new)}
            shared = [(position, index[name]) for position, name in enumerate(old) if name in index]
            old_places, places[axis] = torch.tensor(shared).T
            source = source.index_select(axis, old_places)
    if list(source.shape) != list(map(len, places)):
        raise ValueError(f"it has shape {tuple(source.shape)} there and {tuple(target.shape)} here")
    if new_axes:
        target[torch.meshgrid(*places, indexing="ij")] = source.to(target.device)
    else:
        target.copy_(source)


def transfer_weights(archive: str, model: Model) -> None:
    """Copy an archive's weights, matching words, characters and labels by name. New rows stay as they are."""
    with unpacked(archive) as folder:
        weights, vocabulary = weights_in(folder), vocabulary_in(folder)
    for name, parameter in model.named_parameters():
        if name == "crf._constraint_mask":  # It follows from the labels, and is not learned.
            continue
        try:
            if name not in weights:
                raise ValueError("it is not there")
            axes = _axis_names(model, model.vocab, name), _axis_names(model, vocabulary, name)
            _copy(parameter.data, weights[name], *axes)
        except ValueError as error:
            raise UserError(f"{archive}: cannot take {name} from this model: {error}.") from error
