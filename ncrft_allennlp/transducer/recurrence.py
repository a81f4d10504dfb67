"""The compiled LSTM recurrence, forward and backward, over a forest.

Each node continues from its parent's state. Sentences read in either direction are forests of chains, and
the label histories of a beam are a tree, so F and G share this code and neither computes on padding.
Gates are in torch's order: input, forget, candidate, output.
"""

from typing import NamedTuple

import numpy as np

from ncrft_allennlp.transducer.compiled import allocating, inner, kernel
from ncrft_allennlp.transducer.matmul import add_product
from ncrft_allennlp.transducer.pairs import set_row
from ncrft_allennlp.transducer.simd import LANES, add, copy, load, matrix, sigmoid, store, tanh

_BLOCK = 48


class Weights(NamedTuple):
    input: np.ndarray  # (input size, 4 * hidden size)
    recurrent: np.ndarray  # (hidden size, 4 * hidden size)
    bias: np.ndarray  # (4 * hidden size,)


class Forest(NamedTuple):
    parents: np.ndarray  # (nodes,), with -1 for a root
    order: np.ndarray  # (nodes,): the nodes by depth


@kernel
def chains(lengths: np.ndarray, backwards: bool) -> Forest:
    """The forest of sentences that lie end to end."""
    parents = np.empty(lengths.sum(), np.int64)
    order = np.empty_like(parents)
    level_starts = np.zeros(lengths.max() + 1, np.int64)
    for length in lengths:
        for depth in range(length):
            level_starts[depth + 1] += 1
    level_starts = np.cumsum(level_starts)
    start = 0
    for length in lengths:
        parent = -1
        for depth in range(length):
            node = start + (length - 1 - depth if backwards else depth)
            parents[node], parent = parent, node
            order[level_starts[depth]] = node
            level_starts[depth] += 1
        start += length
    return Forest(parents, order)


@inner
def lstm_cell(gates: np.ndarray, old_cell: np.ndarray, cell: np.ndarray, hidden: np.ndarray) -> None:
    """One node's new cell and hidden state. `gates` is replaced by its activations."""
    size = len(cell)
    for at in range(0, size, LANES):
        count = size - at
        write = sigmoid(load(gates, at, count))
        keep = sigmoid(load(gates, size + at, count))
        candidate = tanh(load(gates, 2 * size + at, count))
        show = sigmoid(load(gates, 3 * size + at, count))
        store(gates, at, count, write)
        store(gates, size + at, count, keep)
        store(gates, 2 * size + at, count, candidate)
        store(gates, 3 * size + at, count, show)
        store(cell, at, count, keep * load(old_cell, at, count) + write * candidate)
    for at in range(0, size, LANES):
        count = size - at
        store(hidden, at, count, load(gates, 3 * size + at, count) * tanh(load(cell, at, count)))


@inner
def _cell_gradient(
    gates: np.ndarray,
    old_cell: np.ndarray,
    cell: np.ndarray,
    d_hidden: np.ndarray,
    d_cell: np.ndarray,
    d_gates: np.ndarray,
    d_old_cell: np.ndarray,
) -> None:
    size = len(cell)
    for at in range(0, size, LANES):
        count = size - at
        write, keep = load(gates, at, count), load(gates, size + at, count)
        candidate, show = load(gates, 2 * size + at, count), load(gates, 3 * size + at, count)
        squashed, d_out = tanh(load(cell, at, count)), load(d_hidden, at, count)
        d_sum = load(d_cell, at, count) + d_out * show * (1.0 - squashed * squashed)
        store(d_gates, at, count, d_sum * candidate * write * (1.0 - write))
        store(d_gates, size + at, count, d_sum * load(old_cell, at, count) * keep * (1.0 - keep))
        store(d_gates, 2 * size + at, count, d_sum * write * (1.0 - candidate * candidate))
        store(d_gates, 3 * size + at, count, d_out * squashed * show * (1.0 - show))
        store(d_old_cell, at, count, load(d_old_cell, at, count) + d_sum * keep)


@allocating
def _blocks(forest: Forest) -> np.ndarray:
    """Boundaries in `forest.order` of runs of nodes that can step together."""
    block_of = np.full(len(forest.order) + 1, -1, np.int64)
    starts = np.zeros(len(forest.order) + 1, np.int64)
    block = 0
    for position, node in enumerate(forest.order):
        if block_of[forest.parents[node]] == block or position - starts[block] == _BLOCK:
            block += 1
            starts[block] = position
        block_of[node] = block
    starts[block + 1] = len(forest.order)
    return starts[: block + 2]


@kernel
def forward(
    input_gates: np.ndarray, rows: np.ndarray, forest: Forest, recurrent: np.ndarray, keep_gates: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Hidden states and cells, each (nodes + 1, hidden size); the last row is the roots' zero parent.

    Node n reads `input_gates[rows[n]]`. With `keep_gates`, its activations are written back there.
    `recurrent` may be of floats or of `pairs`.
    """
    size = recurrent.shape[1] // 4
    hidden, cells = matrix(len(rows) + 1, size), matrix(len(rows) + 1, size)
    hidden[-1] = cells[-1] = 0
    gates, old_hidden = matrix(_BLOCK, 4 * size), matrix(_BLOCK, len(recurrent)).view(recurrent.dtype)
    starts = _blocks(forest)
    for block in range(len(starts) - 1):
        nodes = forest.order[starts[block] : starts[block + 1]]
        for slot, node in enumerate(nodes):
            copy(gates[slot], input_gates[rows[node]])
            set_row(old_hidden[slot], hidden[forest.parents[node]])
        if forest.parents[nodes[-1]] >= 0:
            add_product(gates[: len(nodes)], old_hidden[: len(nodes)], recurrent)
        for slot, node in enumerate(nodes):
            lstm_cell(gates[slot], cells[forest.parents[node]], cells[node], hidden[node])
            if keep_gates:
                copy(input_gates[rows[node]], gates[slot])
    return hidden, cells


@kernel
def backward(
    d_hidden: np.ndarray, gates: np.ndarray, cells: np.ndarray, forest: Forest, transposed: np.ndarray
) -> np.ndarray:
    """The gradient of each node's gates, from the recurrent weights' transpose. `d_hidden` is used up."""
    size = cells.shape[1]
    d_gates, d_cells = matrix(len(gates), 4 * size), np.zeros_like(cells)
    d_block, d_old_hidden = matrix(_BLOCK, len(transposed)).view(transposed.dtype), matrix(_BLOCK, size)
    starts = _blocks(forest)
    for block in range(len(starts) - 2, -1, -1):
        nodes = forest.order[starts[block] : starts[block + 1]]
        for slot, node in enumerate(nodes):
            up = forest.parents[node]
            _cell_gradient(
                gates[node], cells[up], cells[node], d_hidden[node], d_cells[node], d_gates[node], d_cells[up]
            )
            set_row(d_block[slot], d_gates[node])
        if forest.parents[nodes[-1]] >= 0:
            d_old_hidden[: len(nodes)] = 0
            add_product(d_old_hidden[: len(nodes)], d_block[: len(nodes)], transposed)
            for slot, node in enumerate(nodes):
                if forest.parents[node] >= 0:
                    add(d_hidden[forest.parents[node]], d_old_hidden[slot])
    return d_gates
