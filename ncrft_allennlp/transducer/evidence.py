"""From a batch's lattices to the few edges and label histories that carry a loss's gradient."""

from typing import NamedTuple

import numpy as np

from ncrft_allennlp.transducer.compiled import allocating, kernel
from ncrft_allennlp.transducer.hypotheses import Grammar, Potentials
from ncrft_allennlp.transducer.lattice import (
    GOLD,
    REST,
    UNSCORED,
    Lattice,
    edge_weights,
    sum_paths,
    with_room,
)
from ncrft_allennlp.transducer.search import Sentences, new_workspace, search
from ncrft_allennlp.transducer.selection import Pruning

# Edges of less weight are left out of the gradient.
NEGLIGIBLE = 1e-5
# The columns of `Evidence.steps` and `Evidence.states`.
SENTENCE, TOKEN, PREVIOUS, LABEL, STATE = range(5)
PARENT, SYMBOL, DEPTH = range(3)


class Evidence(NamedTuple):
    values: np.ndarray  # (sentences,)
    steps: np.ndarray  # (edges, 5); TOKEN is the sentence's last for an end-of-sequence score
    weights: np.ndarray  # (edges,): the derivative of the sentence's value by the edge's score
    states: np.ndarray  # (states, 3): the prefix tree of what G read


@allocating
def _number_states(
    lattice: Lattice, kept: np.ndarray, states: np.ndarray, count: int
) -> tuple[np.ndarray, int]:
    """Append the kept edges' states and their ancestors to the flat `states`. Returns each node's number."""
    nodes, edges = lattice
    numbers = np.full(len(nodes), -1)
    for index in kept:
        state = nodes[edges[index].source].state
        while state >= 0 and numbers[state] < 0:
            numbers[state], state = 0, nodes[state].earlier_state
    for state in range(len(nodes)):
        if numbers[state] == 0:
            numbers[state], parent = count, numbers[nodes[state].earlier_state]
            states[3 * count + PARENT], states[3 * count + SYMBOL] = parent, nodes[state].symbol
            states[3 * count + DEPTH] = states[3 * parent + DEPTH] + 1 if parent >= 0 else 0
            count += 1
    return numbers, count


@kernel
def gather(
    model: Potentials, grammar: Grammar, pruning: Pruning, batch: Sentences, against_gold: bool, seed: int
) -> Evidence:
    """Search each sentence. Its value is the log mass of the paths that are not gold or, if
    `against_gold`, minus the log of the gold paths' share of all paths.
    """
    if pruning.samples:
        np.random.seed(seed)
    values, weights = np.zeros(len(batch.once)), np.empty(0, np.float32)
    steps, states = np.empty(0, np.int64), np.empty(0, np.int64)
    step_count = state_count = 0
    work = new_workspace(model, pruning, batch)
    for sentence in range(len(values)):
        first, last = batch.starts[sentence], batch.starts[sentence + 1] - 1
        if last < first:
            continue
        lattice = search(model, grammar, pruning, batch, sentence, work)
        log_mass, shares = sum_paths(lattice, 1.0)
        values[sentence], rest, gold = log_mass[REST], 1.0, 0.0
        if against_gold:
            values[sentence] = np.logaddexp(0.0, log_mass[REST] - log_mass[GOLD])
            rest = -np.expm1(-values[sentence])
            gold = -rest
        derivatives = edge_weights(lattice, shares, rest, gold)
        kept, count = np.empty(len(derivatives), np.int64), 0
        for index, edge in enumerate(lattice.edges):
            if abs(derivatives[index]) > NEGLIGIBLE and edge.label != UNSCORED:
                kept[count] = index
                count += 1
        steps, weights = with_room(steps, 5 * (step_count + count)), with_room(weights, step_count + count)
        states = with_room(states, 3 * (state_count + len(lattice.nodes)))
        numbers, state_count = _number_states(lattice, kept[:count], states, state_count)
        for index in kept[:count]:
            edge, step = lattice.edges[index], steps[5 * step_count :]
            source = lattice.nodes[edge.source]
            step[SENTENCE], step[TOKEN], step[LABEL] = sentence, min(first + edge.token, last), edge.label
            step[PREVIOUS], step[STATE] = source.label, numbers[source.state]
            weights[step_count] = derivatives[index]
            step_count += 1
    return Evidence(
        values,
        steps[: 5 * step_count].reshape(step_count, 5),
        weights[:step_count],
        states[: 3 * state_count].reshape(state_count, 3),
    )
