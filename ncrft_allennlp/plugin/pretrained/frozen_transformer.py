"""A frozen Hugging Face encoder. In each layer, a token is the mean of its word pieces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from allennlp.data.tokenizers import PretrainedTransformerTokenizer
from allennlp.modules.token_embedders import TokenEmbedder
from overrides import overrides
from transformers import AutoModel

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.pretrained.frozen_embedder import FrozenEmbedder, FrozenLayers, Sentence
from ncrft_allennlp.plugin.pretrained.transformer_files import (
    NO_REMOTE_CODE,
    explaining_failure,
    tokenizer_source,
    weights_source,
    window_size,
)

_PIECES_AT_ONCE = 2048


@TokenEmbedder.register("frozen_transformer")
class FrozenTransformer(FrozenEmbedder):
    """A learned mix of a transformer's layers. A token that gives no word piece gets zeros.

    Use it with the indexer `bundled_transformer` or `pretrained_transformer_mismatched`. Longer inputs are
    cut into windows of `max_length` word pieces, by default the model's window up to 512. `cache_gigabytes`
    bounds the layer cache on disk, and 0 turns it off. `base_archive` is a model to take the transformer
    from. AllenNLP gives `serialization_dir`.
    """

    def __init__(
        self,
        model_name: str,
        max_length: int | None = None,
        dropout: float = 0.0,
        cache_gigabytes: float = 8.0,
        base_archive: str | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        with explaining_failure(model_name):
            source = tokenizer_source(model_name, serialization_dir, base_archive)
            tokenizer = PretrainedTransformerTokenizer(source, tokenizer_kwargs=NO_REMOTE_CODE)
            windows = _Windows(tokenizer, window_size(source, max_length))
            source = weights_source(model_name, serialization_dir, base_archive)
            model = AutoModel.from_pretrained(source, **NO_REMOTE_CODE)
            if model.config.is_encoder_decoder:
                raise ValueError("it is an encoder-decoder model")
        depth, width = model.config.num_hidden_layers, model.config.hidden_size
        super().__init__(
            FrozenLayers(_TransformerNetwork(model, windows), depth, width, cache_gigabytes), dropout
        )
        self._windows = windows

    @overrides(check_signature=False)
    def forward(
        self,
        token_ids: torch.Tensor,
        mask: torch.Tensor,
        offsets: torch.Tensor,
        wordpiece_mask: torch.Tensor,
        type_ids: torch.Tensor | None = None,
        segment_concat_mask: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """From the indexer's tensors to vectors (batch, tokens, width)."""
        id_mask = wordpiece_mask if segment_concat_mask is None else segment_concat_mask
        lengths, id_counts = torch.stack([mask.sum(1), id_mask.sum(1)]).tolist()
        sentences = []
        for ids, spans, length, id_count in zip(
            token_ids.cpu().numpy(), offsets.cpu().numpy(), lengths, id_counts
        ):
            spans = spans[:length].reshape(length, 2)
            piece_counts = np.where(spans[:, 0] < 0, 0, spans[:, 1] - spans[:, 0] + 1)
            sentences.append((piece_counts, self._windows.strip(ids[:id_count], piece_counts.sum())))
        return self.embed(sentences, mask.size(1))


class _Windows:
    """The layout of word pieces in windows, each with its special tokens: [CLS] a b [SEP] [CLS] c [SEP]."""

    def __init__(self, tokenizer: PretrainedTransformerTokenizer, size: int) -> None:
        self.start = np.array([token.text_id for token in tokenizer.single_sequence_start_tokens], np.int64)
        self.end = np.array([token.text_id for token in tokenizer.single_sequence_end_tokens], np.int64)
        self.padding_id = tokenizer.tokenizer.pad_token_id or 0
        self.size = size
        self.room = size - len(self.start) - len(self.end)
        if self.room < 1:
            raise ValueError(f"max_length {size} leaves no room beside the special tokens")

    def strip(self, ids: np.ndarray, piece_count: int) -> np.ndarray:
        """The word pieces alone, whether or not the indexer has cut them into windows."""
        if len(ids) <= piece_count + self.size - self.room:
            return ids[len(self.start) :][:piece_count]
        windows = np.split(ids, range(self.size, len(ids), self.size))
        if not all(np.array_equal(window[len(window) - len(self.end) :], self.end) for window in windows) or (
            len(ids) != piece_count + len(windows) * (self.size - self.room)
        ):
            raise UserError(f"The transformer's indexer must have its embedder's max_length, {self.size}.")
        return np.concatenate([window[len(self.start) : len(window) - len(self.end)] for window in windows])

    def cut(self, values: np.ndarray) -> list[np.ndarray]:
        return [values[first : first + self.room] for first in range(0, len(values), self.room)]


class _TransformerNetwork(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, windows: _Windows) -> None:
        super().__init__()
        self.model = model
        self.windows = windows

    @overrides(check_signature=False)
    def forward(self, sentences: Sequence[Sentence], device: torch.device) -> torch.Tensor:
        piece_counts = np.concatenate([counts for counts, _ in sentences])
        pieces = [window for _, ids in sentences for window in self.windows.cut(ids)]
        # For each window, the token that each of its pieces belongs to.
        owners = np.split(
            np.repeat(np.arange(len(piece_counts)), piece_counts), np.cumsum([*map(len, pieces)], dtype=int)
        )
        config: Any = self.model.config
        sums = torch.zeros(len(piece_counts), config.num_hidden_layers, config.hidden_size, device=device)
        for group in _similar_lengths([len(window) for window in pieces]):
            tokens = torch.from_numpy(np.concatenate([owners[index] for index in group])).to(device)
            sums.index_add_(0, tokens, self._encode([pieces[index] for index in group], device).float())
        return sums.div_(torch.from_numpy(piece_counts.clip(min=1)).to(device)[:, None, None])

    def _encode(self, pieces: list[np.ndarray], device: torch.device) -> torch.Tensor:
        """The hidden states of the windows' word pieces: (pieces, layers, width)."""
        start, end = self.windows.start, self.windows.end
        lengths = np.array([len(window) for window in pieces])[:, None]
        positions = np.arange(lengths.max() + len(start) + len(end))
        attended = positions < lengths + len(start) + len(end)  # (windows, positions)
        ids = np.full(attended.shape, self.windows.padding_id, np.int64)
        ids[attended] = np.concatenate([part for window in pieces for part in (start, window, end)])
        output = self.model(
            input_ids=torch.from_numpy(ids).to(device),
            attention_mask=torch.from_numpy(attended).to(device, torch.long),
            output_hidden_states=True,
            return_dict=True,
        )
        is_piece = (positions >= len(start)) & (positions < lengths + len(start))
        rows = torch.from_numpy(np.flatnonzero(is_piece)).to(device)
        # The first hidden state is the embedding, which AllenNLP's mix leaves out too.
        return torch.stack([state.flatten(0, 1)[rows] for state in output.hidden_states[1:]], dim=1)


def _similar_lengths(lengths: list[int]) -> list[list[int]]:
    """Indices in groups that are small enough for one pass, and need little padding."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        longest = lengths[groups[-1][0]] if groups else 0
        if (
            groups
            and longest * (len(groups[-1]) + 1) <= _PIECES_AT_ONCE
            and longest <= 2 * lengths[index] + 8
        ):
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups
