"""A learned mix of a frozen network's layers, which are computed once per sentence."""

import copy
import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from allennlp.modules.token_embedders import TokenEmbedder
from overrides import overrides

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.pretrained.layer_cache import LayerCache

# All that a network needs to know of a sentence. The first array has one row per token.
Sentence = tuple[np.ndarray, ...]


class FrozenLayers:
    """A network from sentences to (tokens, layers, width), with its cache.

    It is no `Module`, on purpose: its weights stay out of checkpoints, optimisers and initialisers, `train()`
    cannot turn its dropout on, and copies of a model share it.
    """

    def __init__(self, network: torch.nn.Module, depth: int, width: int, cache_gigabytes: float) -> None:
        self.depth, self.width = depth, width
        self.cache = LayerCache(int(cache_gigabytes * 1e9)) if cache_gigabytes > 0 else None
        self._networks = {torch.device("cpu"): network.eval().requires_grad_(False)}

    def __deepcopy__(self, memo: dict[int, Any]) -> "FrozenLayers":
        return self

    @torch.no_grad()
    def compute(self, sentences: Sequence[Sentence], device: torch.device) -> torch.Tensor:
        if device not in self._networks:
            self._networks[device] = copy.deepcopy(self._networks[torch.device("cpu")]).to(device)
        return self._networks[device](sentences, device)

    def recall(self, sentences: Sequence[Sentence], device: torch.device) -> torch.Tensor:
        """Like `compute`, but through the cache, and in half precision whether found there or not."""
        if self.cache is None:
            return self.compute(sentences, device)
        lengths = [len(sentence[0]) for sentence in sentences]
        layers = torch.empty(sum(lengths), self.depth, self.width, dtype=torch.float16)
        slots = layers.split(lengths)
        keys = [_key(sentence) for sentence in sentences]
        missing = [row for row, key in enumerate(keys) if not self.cache.read_into(key, slots[row].numpy())]
        if missing:
            limit = torch.finfo(torch.float16).max
            computed = self.compute([sentences[row] for row in missing], device).clamp(-limit, limit)
            for row, part in zip(missing, computed.half().cpu().split([lengths[row] for row in missing])):
                self.cache.store(keys[row], slots[row].copy_(part).numpy())
        return layers.to(device)


def _key(sentence: Sentence) -> bytes:
    content = b"".join([len(sentence[0]).to_bytes(8, "little"), *(array.tobytes() for array in sentence)])
    return hashlib.sha256(content).digest()


class FrozenEmbedder(TokenEmbedder):
    """ELMo's scalar mix, `gamma * sum(softmax(weights)[l] * layers[l])`, and then dropout.

    The cache comes into use with the first training step, so a model that is loaded to tag never fills it.
    """

    def __init__(self, layers: FrozenLayers, dropout: float) -> None:
        super().__init__()
        if not 0 <= dropout < 1:
            raise UserError(f"dropout must be at least 0 and below 1, not {dropout}.")
        self.layers = layers
        self.layer_weights = torch.nn.Parameter(torch.zeros(layers.depth))
        self.gamma = torch.nn.Parameter(torch.ones(1))
        self.dropout = dropout
        self._has_trained = False

    @overrides
    def get_output_dim(self) -> int:
        return self.layers.width

    def embed(self, sentences: Sequence[Sentence], padded_length: int) -> torch.Tensor:
        """Shape (batch, padded_length, width), with zeros as padding."""
        if self.training and torch.is_grad_enabled():
            self._has_trained = True
        lengths = np.array([len(sentence[0]) for sentence in sentences])
        output = self.gamma.new_zeros(len(sentences) * padded_length, self.layers.width)
        if lengths.any():
            get_layers = self.layers.recall if self._has_trained else self.layers.compute
            layers = get_layers([sentence for sentence in sentences if len(sentence[0])], output.device)
            rows = torch.from_numpy(np.flatnonzero(np.arange(padded_length) < lengths[:, None]))
            mixed = self._mix(layers).to(output.dtype)
            if self.training and self.dropout:
                mixed = _dropout(mixed, self.dropout)
            output.index_copy_(0, rows.to(output.device), mixed)
        return output.view(len(sentences), padded_length, self.layers.width)

    def _mix(self, layers: torch.Tensor) -> torch.Tensor:
        # With the layers first, the mix and its gradient are one matrix-vector product each.
        by_layer = self.gamma.new_empty(self.layers.depth, len(layers), self.layers.width)
        by_layer.copy_(layers.transpose(0, 1))
        weights = self.gamma * self.layer_weights.softmax(0)
        return (weights @ by_layer.flatten(1)).view(len(layers), self.layers.width)


def _dropout(values: torch.Tensor, probability: float) -> torch.Tensor:
    """Dropout with four decisions per random draw. On a CPU, torch's own would be most of the cost."""
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64, device=values.device)
    uniform = draws.random_(-(2**63), None).view(torch.int16)[: values.numel()].view(values.shape)
    kept = uniform >= int(probability * 2**16) - 2**15
    return values * kept.to(values.dtype).div_(1 - probability)
