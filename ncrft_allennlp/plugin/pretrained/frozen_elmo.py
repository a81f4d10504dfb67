"""ELMo, frozen and without the state that AllenNLP's keeps from one batch to the next."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from allennlp.common.file_utils import cached_path
from allennlp.data.token_indexers.elmo_indexer import ELMoCharacterMapper
from allennlp.modules.elmo import _ElmoBiLm
from allennlp.modules.lstm_cell_with_projection import LstmCellWithProjection
from allennlp.modules.token_embedders import TokenEmbedder
from more_itertools import chunked
from overrides import overrides

from ncrft_allennlp.corpus.public_data import downloaded
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.pretrained.bundle import bundle
from ncrft_allennlp.plugin.pretrained.frozen_embedder import FrozenEmbedder, FrozenLayers, Sentence

# The indexer adds 1 to every character, so that 0 can be padding.
_START = np.array([ELMoCharacterMapper.beginning_of_sentence_characters]) + 1
_END = np.array([ELMoCharacterMapper.end_of_sentence_characters]) + 1
# These bound the memory of intermediate results, however long a sentence is.
_WORDS_AT_ONCE = 128
_STEPS_AT_ONCE = 16


@TokenEmbedder.register("frozen_elmo")
class FrozenElmo(FrozenEmbedder):
    """ELMo with a learned mix of its layers. Use it with the `elmo_characters` indexer.

    `options_file` and `weight_file` are paths or URLs. `cache_gigabytes` bounds the layer cache on disk, and
    0 turns it off. `base_archive` is a model to take the two files from. AllenNLP gives `serialization_dir`.
    """

    def __init__(
        self,
        options_file: str,
        weight_file: str,
        dropout: float = 0.5,
        cache_gigabytes: float = 8.0,
        base_archive: str | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        def save(folder: Path) -> None:
            shutil.copyfile(cached_path(downloaded(options_file)), folder / "options.json")
            shutil.copyfile(cached_path(downloaded(weight_file)), folder / "weights.hdf5")

        try:
            if folder := bundle(
                "elmo", f"{options_file} {weight_file}", save, serialization_dir, base_archive
            ):
                bilm = _ElmoBiLm(str(folder / "options.json"), str(folder / "weights.hdf5"))
            else:
                bilm = _ElmoBiLm(options_file, weight_file)
        except Exception as error:  # From a download, JSON, HDF5, or sizes that do not match.
            raise UserError(
                f"Cannot load ELMo from {options_file} and {weight_file}: {error}. "
                "Give the options (JSON) and the weights (HDF5) of one ELMo, as paths or URLs."
            ) from error
        layers = FrozenLayers(_ElmoNetwork(bilm), bilm.num_layers, bilm.get_output_dim(), cache_gigabytes)
        super().__init__(layers, dropout)

    @overrides(check_signature=False)
    def forward(self, elmo_tokens: torch.Tensor) -> torch.Tensor:
        """From character ids (batch, tokens, 50) to vectors (batch, tokens, width)."""
        characters = elmo_tokens.cpu().numpy().astype(np.int16)
        lengths = np.count_nonzero(characters[:, :, 0], axis=1) if characters.size else [0] * len(characters)
        return self.embed([(row[:length],) for row, length in zip(characters, lengths)], elmo_tokens.size(1))


class _ElmoNetwork(torch.nn.Module):
    """Runs AllenNLP's ELMo weights from a zero state, without padding, and reads each distinct word once."""

    def __init__(self, bilm: _ElmoBiLm) -> None:
        super().__init__()
        self.character_encoder = bilm._token_embedder
        self.forward_cells = torch.nn.ModuleList(bilm._elmo_lstm.forward_layers)
        self.backward_cells = torch.nn.ModuleList(bilm._elmo_lstm.backward_layers)

    @overrides(check_signature=False)
    def forward(self, sentences: Sequence[Sentence], device: torch.device) -> torch.Tensor:
        characters = np.concatenate([part for (tokens,) in sentences for part in (_START, tokens, _END)])
        words = self._encode_words(characters, device)  # (positions, width / 2)
        lengths = np.array([len(tokens) + 2 for (tokens,) in sentences])
        firsts, lasts = lengths.cumsum() - lengths, lengths.cumsum() - 1
        forward = _run_stack(self.forward_cells, words, firsts, lengths, direction=1)
        backward = _run_stack(self.backward_cells, words, lasts, lengths, direction=-1)
        tokens = torch.from_numpy(np.delete(np.arange(len(words)), [*firsts, *lasts])).to(device)
        return torch.cat([forward[tokens], backward[tokens]], dim=-1)

    def _encode_words(self, characters: np.ndarray, device: torch.device) -> torch.Tensor:
        distinct, inverse = np.unique(characters, axis=0, return_inverse=True)
        groups = torch.from_numpy(distinct).to(device, torch.long).split(_WORDS_AT_ONCE)
        # The encoder takes each group for a sentence, and puts a boundary at both of its ends.
        vectors = [self.character_encoder(group[None])["token_embedding"][0, 1:-1] for group in groups]
        return torch.cat(vectors)[torch.from_numpy(inverse.ravel()).to(device)]


def _run_stack(
    cells: torch.nn.ModuleList, words: torch.Tensor, origins: np.ndarray, lengths: np.ndarray, direction: int
) -> torch.Tensor:
    """One direction's layers, the words included: (positions, layers, width / 2)."""
    longest_first = np.argsort(-lengths, kind="stable")
    steps = np.arange(lengths.max())[:, None]
    running = steps < lengths[longest_first]  # (steps, sentences)
    order = torch.from_numpy((origins[longest_first] + direction * steps)[running]).to(words.device)
    layers = [words[order]]
    for depth, cell in enumerate(cells.children()):
        assert isinstance(cell, LstmCellWithProjection)
        output = _run_cell(cell, layers[-1], running.sum(axis=1).tolist())
        layers.append(output + layers[-1] if depth else output)
    packed = torch.stack(layers, dim=1)
    return torch.empty_like(packed).index_copy_(0, order, packed)


def _run_cell(cell: LstmCellWithProjection, inputs: torch.Tensor, batch_sizes: list[int]) -> torch.Tensor:
    """An LSTM over packed inputs, of which step `t` takes the next `batch_sizes[t]` rows."""
    state = inputs.new_zeros(batch_sizes[0], cell.hidden_size)
    memory = inputs.new_zeros(batch_sizes[0], cell.cell_size)
    outputs = []
    blocks = list(chunked(batch_sizes, _STEPS_AT_ONCE))
    for sizes, block in zip(blocks, inputs.split([sum(sizes) for sizes in blocks])):
        for size, from_input in zip(sizes, cell.input_linearity(block).split(sizes)):
            gates = from_input + cell.state_linearity(state[:size])
            enter, forget, candidate, leave = gates.chunk(4, dim=1)
            memory = enter.sigmoid() * candidate.tanh() + forget.sigmoid() * memory[:size]
            memory = _clip(memory, cell.memory_cell_clip_value)
            state = cell.state_projection(leave.sigmoid() * memory.tanh())
            state = _clip(state, cell.state_projection_clip_value)
            outputs.append(state)
    return torch.cat(outputs)


def _clip(values: torch.Tensor, limit: float | None) -> torch.Tensor:
    return values.clamp(-limit, limit) if limit else values
