"""What the search works on: the model as arrays, a beam of hypotheses, and G's step for each of them."""

from typing import NamedTuple

import numpy as np

from ncrft_allennlp.transducer.compiled import allocating, inner
from ncrft_allennlp.transducer.matmul import add_product
from ncrft_allennlp.transducer.recurrence import Weights, lstm_cell
from ncrft_allennlp.transducer.simd import copy, log_sum_exp, matrix

SILENT = -1


class Potentials(NamedTuple):
    """Everything that scores a label but F. K is the number of labels, S that of G's symbols.

    Index K stands for the start of the sequence as a previous label, and for its end as a next one.
    """

    symbols: np.ndarray  # (K + 1,): what G predicts and then reads for a label, or SILENT
    embeddings: np.ndarray  # (S + 1, embedding size); the last row is <bos>
    lstm: Weights
    readout: np.ndarray  # (hidden size, S)
    readout_bias: np.ndarray  # (S,)
    chain: np.ndarray  # (K + 1, K + 1): first-order scores
    normalise_g: bool  # the second potential design
    normalise_step: bool  # the RNN transducer


class Grammar(NamedTuple):
    """The tables of a `LabelSet`."""

    successors: np.ndarray
    successor_starts: np.ndarray
    legal: np.ndarray
    continues: np.ndarray
    type_of: np.ndarray


HYPOTHESIS = np.dtype(
    [
        ("score", np.float64),  # of the best path to it
        ("history", np.int64),  # a hash of the symbols that G has read
        ("used", np.int64),  # the bits of the at-most-once types that it has opened
        ("log_proposal", np.float64),  # in sampling: the chance of drawing this prefix
        ("draws", np.int32),  # in sampling: how many samples share it
        ("label", np.int32),
        ("symbol", np.int32),  # what G reads to reach its state, or SILENT
        ("parent", np.int32),  # a slot in the previous beam
        ("node", np.int32),  # in the lattice
        ("state", np.int32),  # the lattice node at which G last stepped
        ("next_alike", np.int32),  # the slot of the next best hypothesis with this label, or -1
        ("gold", np.bool_),  # it agrees with the gold tags so far
        ("is_new", np.bool_),  # G stepped for it, since its history was not remembered
    ],
    align=True,
)


class Hypotheses(NamedTuple):
    """One beam, by slot."""

    records: np.ndarray  # (slots,) of HYPOTHESIS
    hidden: np.ndarray  # (slots, hidden size)
    cells: np.ndarray  # (slots, hidden size)
    predictions: np.ndarray  # (slots, S + 1): G's potentials, then a zero that SILENT indexes


class Scratch(NamedTuple):
    slots: np.ndarray
    inputs: np.ndarray
    hidden: np.ndarray
    gates: np.ndarray
    outputs: np.ndarray
    scores: np.ndarray
    exponentials: np.ndarray
    # G never sees the words, so a history has one state in all sentences. Its hash says where that is kept.
    remembered: Hypotheses
    histories: np.ndarray


_BLOCK, _MOST_REMEMBERED = 24, 1024


@allocating
def new_hypotheses(model: Potentials, slots: int) -> Hypotheses:
    size, symbols = model.readout.shape
    return Hypotheses(
        np.empty(slots, HYPOTHESIS), matrix(slots, size), matrix(slots, size), matrix(slots, symbols + 1)
    )


@allocating
def new_scratch(model: Potentials, tokens: int) -> Scratch:
    (size, symbols), places = model.readout.shape, 64
    while places < min(2 * tokens, _MOST_REMEMBERED):
        places *= 2
    return Scratch(
        np.empty(_BLOCK, np.int64),
        matrix(_BLOCK, model.embeddings.shape[1]),
        matrix(_BLOCK, size),
        matrix(_BLOCK, 4 * size),
        matrix(_BLOCK, symbols),
        np.empty(len(model.symbols) - 1, np.float32),
        np.empty(len(model.symbols), np.float32),
        new_hypotheses(model, places),
        np.full(places, -1, np.int64),
    )


@inner
def _step(model: Potentials, old: Hypotheses, new: Hypotheses, scratch: Scratch, count: int) -> None:
    """Run G once for each of the first `count` hypotheses listed in `scratch.slots`."""
    for row in range(count):
        hypothesis = new.records[scratch.slots[row]]
        copy(scratch.inputs[row], model.embeddings[hypothesis.symbol])
        copy(scratch.hidden[row], old.hidden[hypothesis.parent])
        copy(scratch.gates[row], model.lstm.bias)
        copy(scratch.outputs[row], model.readout_bias)
    add_product(scratch.gates[:count], scratch.inputs[:count], model.lstm.input)
    add_product(scratch.gates[:count], scratch.hidden[:count], model.lstm.recurrent)
    for row in range(count):
        slot = scratch.slots[row]
        lstm_cell(scratch.gates[row], old.cells[new.records[slot].parent], new.cells[slot], new.hidden[slot])
        copy(scratch.hidden[row], new.hidden[slot])
    add_product(scratch.outputs[:count], scratch.hidden[:count], model.readout)
    for row in range(count):
        outputs, predictions = scratch.outputs[row], new.predictions[scratch.slots[row]]
        shift = np.float32(log_sum_exp(outputs, scratch.exponentials) if model.normalise_g else 0)
        for symbol in range(len(outputs)):
            predictions[symbol] = outputs[symbol] - shift
        predictions[SILENT] = 0


@inner
def _copy_state(target: Hypotheses, slot: int, source: Hypotheses, source_slot: int) -> None:
    copy(target.hidden[slot], source.hidden[source_slot])
    copy(target.cells[slot], source.cells[source_slot])
    copy(target.predictions[slot], source.predictions[source_slot])


@inner
def advance(model: Potentials, old: Hypotheses, new: Hypotheses, count: int, scratch: Scratch) -> None:
    """Give each new hypothesis G's state: one step from its parent's, or the same after a silent label."""
    waiting, mask = 0, len(scratch.histories) - 1
    for slot in range(count):
        child = new.records[slot]
        child.is_new = child.symbol != SILENT and scratch.histories[child.history & mask] != child.history
        if child.is_new:
            scratch.histories[child.history & mask] = child.history
            scratch.slots[waiting] = slot
            waiting += 1
        if waiting == _BLOCK or (waiting and slot == count - 1):
            _step(model, old, new, scratch, waiting)
            waiting = 0
    # In the same order, so that each finds what the first pass saw in its place.
    for slot in range(count):
        child = new.records[slot]
        if child.symbol == SILENT:
            _copy_state(new, slot, old, child.parent)
        elif child.is_new:
            _copy_state(scratch.remembered, child.history & mask, new, slot)
        else:
            _copy_state(new, slot, scratch.remembered, child.history & mask)


@inner
def label_scores(
    model: Potentials, emissions: np.ndarray, beam: Hypotheses, slot: int, scratch: Scratch
) -> float:
    """Fill `scratch.scores` with each next label's potential, and return what to subtract from all."""
    predictions, chain = beam.predictions[slot], model.chain[beam.records[slot].label]
    for label in range(len(emissions)):
        scratch.scores[label] = emissions[label] + predictions[model.symbols[label]] + chain[label]
    return log_sum_exp(scratch.scores, scratch.exponentials) if model.normalise_step else 0.0
