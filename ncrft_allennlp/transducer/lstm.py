"""The LSTM modules behind F and G."""

from typing import Any

import numpy as np
import torch
from overrides import overrides
from torch import Tensor, nn

from ncrft_allennlp.transducer import recurrence
from ncrft_allennlp.transducer.dropout import drop
from ncrft_allennlp.transducer.linear import Products, as_array
from ncrft_allennlp.transducer.matmul import affine
from ncrft_allennlp.transducer.recurrence import Forest, Weights


class _Recurrence(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, forest: Forest, products: Products, *parameters: Tensor
    ) -> Tensor:
        weights = Weights(*map(as_array, parameters))
        gates = products.outputs(as_array(inputs), weights.input, weights.bias)
        hidden, cells = recurrence.forward(
            gates, np.arange(len(gates)), forest, products.right(weights.recurrent), True
        )
        context.save_for_backward(inputs, *parameters)
        context.states = forest, products, gates, hidden, cells
        return torch.from_numpy(hidden[:-1])

    @staticmethod
    def backward(context: Any, d_hidden: Tensor) -> tuple[Tensor | None, ...]:
        inputs, *parameters = map(as_array, context.saved_tensors)
        forest, products, gates, hidden, cells = context.states
        weights = Weights(*parameters)
        d_gates = recurrence.backward(
            d_hidden.numpy().copy(), gates, cells, forest, products.transposed(weights.recurrent)
        )
        d_inputs = products.input_gradient(d_gates, weights.input)
        d_parameters = products.parameter_gradients(d_gates, inputs, hidden[forest.parents])
        return torch.from_numpy(d_inputs), None, None, *map(torch.from_numpy, d_parameters)


def run_lstm(inputs: Tensor, forest: Forest, parameters: list[Tensor], may_round: bool = False) -> Tensor:
    """Differentiable hidden states (nodes, hidden size) for CPU inputs (nodes, input size)."""
    return _Recurrence.apply(inputs, forest, Products(may_round), *parameters)


class Lstm(nn.Module):
    """The weights of one LSTM layer in one direction, laid out as the compiled recurrence reads them."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.input_size, self.hidden_size = input_size, hidden_size
        self.input_weight = nn.Parameter(torch.empty(input_size, 4 * hidden_size))
        self.recurrent_weight = nn.Parameter(torch.empty(hidden_size, 4 * hidden_size))
        self.bias = nn.Parameter(torch.zeros(4 * hidden_size))
        nn.init.xavier_uniform_(self.input_weight)
        nn.init.xavier_uniform_(self.recurrent_weight)
        nn.init.ones_(self.bias.data[hidden_size : 2 * hidden_size])  # Start by forgetting little.

    def weights(self) -> list[Tensor]:
        return [self.input_weight, self.recurrent_weight, self.bias]

    @overrides(check_signature=False)
    def forward(self, inputs: Tensor, lengths: np.ndarray, rows: np.ndarray | None = None) -> Tensor:
        """As `BiLstm`, in one direction."""
        return _run_layer([self], inputs, lengths, rows)


def run_with_torch(directions: list[Lstm], inputs: Tensor, lengths: np.ndarray, training: bool) -> Tensor:
    """One layer by torch's own LSTM, which is cuDNN on a GPU. Arguments are as for `BiLstm`."""
    mask = torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(inputs.device)
    padded = inputs.new_zeros(*mask.shape, inputs.shape[1]).masked_scatter(mask[..., None], inputs)
    packed = nn.utils.rnn.pack_padded_sequence(padded, torch.from_numpy(lengths), True, enforce_sorted=False)
    weights = [
        weight.t().contiguous()
        for lstm in directions
        for weight in (*lstm.weights(), torch.zeros_like(lstm.bias))
    ]
    start = inputs.new_zeros(len(directions), len(lengths), directions[0].hidden_size)
    hidden = torch.lstm(
        packed.data, packed.batch_sizes, (start, start), weights, True, 1, 0.0, training, len(directions) == 2
    )[0]
    return nn.utils.rnn.pad_packed_sequence(packed._replace(data=hidden), batch_first=True)[0][mask]


def _run_layer(directions: list[Any], inputs: Tensor, lengths: np.ndarray, rows: np.ndarray | None) -> Tensor:
    """The joined outputs of a forward `Lstm` and, if there are two, a backward one."""
    on_cpu, learning = inputs.device.type == "cpu", torch.is_grad_enabled()
    if rows is not None and (learning or not on_cpu):
        inputs = inputs[torch.from_numpy(rows)]
    if not on_cpu:
        return run_with_torch(directions, inputs, lengths[lengths > 0], learning)
    runs = [(lstm, recurrence.chains(lengths, bool(second))) for second, lstm in enumerate(directions)]
    if learning:
        return torch.cat(
            [run_lstm(inputs.float(), forest, lstm.weights(), lstm.training) for lstm, forest in runs], 1
        )
    distinct, rows = as_array(inputs.float()), np.arange(len(inputs)) if rows is None else rows
    halves = []
    for lstm, forest in runs:
        weights = Weights(*map(as_array, lstm.weights()))
        gates = affine(distinct, weights.input, weights.bias)
        halves.append(recurrence.forward(gates, rows, forest, weights.recurrent, False)[0][:-1])
    return torch.from_numpy(np.concatenate(halves, 1))


class BiLstm(nn.Module):
    """A stacked bidirectional LSTM over sentences that lie end to end, with no padding."""

    def __init__(self, input_size: int, hidden_size: int, num_layers: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        sizes = [input_size] + [2 * hidden_size] * (num_layers - 1)
        self.forwards = nn.ModuleList(Lstm(size, hidden_size) for size in sizes)
        self.backwards = nn.ModuleList(Lstm(size, hidden_size) for size in sizes)
        self.dropout = dropout

    @overrides(check_signature=False)
    def forward(self, inputs: Tensor, lengths: np.ndarray, rows: np.ndarray | None = None) -> Tensor:
        """(tokens, input size) and each sentence's length -> (tokens, 2 * hidden size).

        With `rows`, token t's input is `inputs[rows[t]]`, and each distinct input is projected once.
        """
        return self.layers(inputs, lengths, rows)[-1]

    def layers(self, inputs: Tensor, lengths: np.ndarray, rows: np.ndarray | None = None) -> list[Tensor]:
        """Each layer's output, from the first to the last."""
        outputs = [_run_layer([self.forwards[0], self.backwards[0]], inputs, lengths, rows)]
        for directions in list(zip(self.forwards, self.backwards))[1:]:
            below = drop(outputs[-1], self.dropout if self.training else 0.0)
            outputs.append(_run_layer(list(directions), below, lengths, None))
        return outputs
