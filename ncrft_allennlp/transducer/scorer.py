"""G and the first-order scores: the parameters that judge a label by the labels before it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.transducer.evidence import DEPTH, LABEL, PARENT, PREVIOUS, STATE, SYMBOL, TOKEN, Evidence
from ncrft_allennlp.transducer.hypotheses import SILENT, Potentials
from ncrft_allennlp.transducer.labels import LabelSet
from ncrft_allennlp.transducer.linear import as_array, linear
from ncrft_allennlp.transducer.lstm import Lstm, run_lstm
from ncrft_allennlp.transducer.recurrence import Forest, Weights


def check_choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UserError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


class Snapshot(NamedTuple):
    """The scorer for one batch: on the host, and with one dropout draw for the search and the loss."""

    tensors: list[Tensor]
    symbols: np.ndarray
    normalise_g: bool
    normalise_step: bool

    def arrays(self) -> Potentials:
        """The same memory, for the compiled search."""
        embeddings, *lstm, readout, bias, chain = map(as_array, self.tensors)
        flags = self.normalise_g, self.normalise_step
        return Potentials(self.symbols, embeddings, Weights(*lstm), readout, bias, chain, *flags)

    def predictions(self, states: np.ndarray) -> Tensor:
        """G's outputs (states, S) over a prefix tree: one LSTM step for each of its nodes."""
        embeddings, *lstm, readout, bias, _ = self.tensors
        forest = Forest(states[:, PARENT].copy(), states[:, DEPTH].argsort(kind="stable"))
        inputs = embeddings.index_select(0, torch.from_numpy(states[:, SYMBOL]))
        return linear(run_lstm(inputs, forest, lstm), readout, bias)

    def rows(self, emissions: Tensor, evidence: Evidence) -> Tensor:
        """(edges, K): the potential of every label at each edge's source."""
        steps, symbols = torch.from_numpy(evidence.steps), torch.from_numpy(self.symbols[:-1])
        predictions = self._potentials(evidence)[:, symbols].index_select(0, steps[:, STATE])
        chain = self.tensors[-1][:, :-1].index_select(0, steps[:, PREVIOUS])
        return emissions.index_select(0, steps[:, TOKEN]) + predictions + chain

    def edge_scores(self, emissions: Tensor, evidence: Evidence) -> Tensor:
        """(edges,): the scores that the search gave these edges, now differentiable."""
        steps = evidence.steps
        if self.normalise_step:
            log_probabilities = self.rows(emissions, evidence).log_softmax(1)
            return _pick(log_probabilities, np.arange(len(steps)), steps[:, LABEL])
        return (
            _pick(nn.functional.pad(emissions, (0, 1)), steps[:, TOKEN], steps[:, LABEL])
            + _pick(self._potentials(evidence), steps[:, STATE], self.symbols[steps[:, LABEL]])
            + _pick(self.tensors[-1], steps[:, PREVIOUS], steps[:, LABEL])
        )

    def _potentials(self, evidence: Evidence) -> Tensor:
        """(states, S + 1); the last column is the zero that a silent label gets."""
        predictions = self.predictions(evidence.states)
        return nn.functional.pad(predictions.log_softmax(1) if self.normalise_g else predictions, (0, 1))


def _pick(table: Tensor, rows: np.ndarray, columns: np.ndarray) -> Tensor:
    width = table.shape[1]
    return table.reshape(-1).index_select(0, torch.from_numpy(rows * width + columns % width))


def _symbols(labels: LabelSet, history: str) -> np.ndarray:
    if history == "tokens":
        return np.append(np.arange(len(labels)), SILENT)
    if history == "none":
        return np.full(len(labels) + 1, SILENT)
    if labels.iob1:
        raise UserError("history 'spans' needs labels that mark where spans open, which IOB1 does not")
    return np.append(np.where(labels.opens, labels.type_of, SILENT), len(labels.types))


class LabelScorer(nn.Module):
    """With `history` "tokens", G reads and predicts every label, as in the paper.

    With "spans", it reads and predicts one type per span and then the end of the sequence, and a learned
    table scores adjacent labels as a chain CRF does. With "none" only that table is left: a chain CRF.
    """

    chain: Tensor

    def __init__(self, labels: LabelSet, lstm: Lstm, history: str, dropout: float) -> None:
        super().__init__()
        check_choice("history", history, ("tokens", "spans", "none"))
        self.history, self.symbols, self.dropout = history, _symbols(labels, history), dropout
        count = max(int(self.symbols.max()) + 1, 1)
        self.lstm = lstm
        self.embeddings = nn.Parameter(torch.randn(count + 1, lstm.input_size))
        self.readout = nn.Parameter(nn.init.xavier_uniform_(torch.empty(lstm.hidden_size, count)))
        self.readout_bias = nn.Parameter(torch.zeros(count))
        chain = torch.zeros(len(labels) + 1, len(labels) + 1)
        if history != "tokens":
            self.chain = nn.Parameter(chain)
        else:
            self.register_buffer("chain", chain, persistent=False)

    def snapshot(self, normalise_g: bool, normalise_step: bool, with_dropout: bool) -> Snapshot:
        readout: Tensor = self.readout
        if with_dropout and self.dropout:
            # Dropping one of G's outputs for a whole batch is dropping a row of this matrix.
            readout = readout * nn.functional.dropout(readout.new_ones(len(readout), 1), self.dropout)
        tensors = [self.embeddings, *self.lstm.weights(), readout, self.readout_bias, self.chain]
        if readout.device.type != "cpu" or readout.dtype != torch.float32:
            joined = torch.cat([tensor.reshape(-1) for tensor in tensors]).to("cpu", torch.float32)
            parts = joined.split([tensor.numel() for tensor in tensors])
            tensors = [part.view_as(tensor) for part, tensor in zip(parts, tensors)]
        return Snapshot(tensors, self.symbols, normalise_g, normalise_step)
