"""The graph that a search leaves, and the sums and maxima over its paths.

Its paths are distinct legal label sequences. All start at node 0. They end in one of the last two nodes:
GOLD if they agree with the gold tags, else REST. Edges are in token order, and one more edge after the last
token leads to the end.
"""

from typing import NamedTuple

import numpy as np

from ncrft_allennlp.transducer.compiled import allocating

REST, GOLD = -2, -1
# The label of a last edge that carries no potential, because the search stopped early or is local.
UNSCORED = -1

EDGE = np.dtype(
    [
        ("source", np.int32),
        ("target", np.int32),
        ("token", np.int32),
        ("label", np.int32),
        ("score", np.float32),
    ]
)
NODE = np.dtype(
    [
        ("label", np.int32),
        ("state", np.int32),  # the node at which G last stepped
        ("earlier_state", np.int32),  # the state from which it stepped, or -1
        ("symbol", np.int32),  # what it read there
    ]
)


class Lattice(NamedTuple):
    nodes: np.ndarray
    edges: np.ndarray


@allocating
def with_room(records: np.ndarray, needed: int) -> np.ndarray:
    """The array itself, or a longer copy."""
    if needed <= len(records):
        return records
    longer = np.empty(2 * needed, records.dtype)
    for index in range(len(records)):
        longer[index] = records[index]
    return longer


@allocating
def sum_paths(lattice: Lattice, temperature: float) -> tuple[np.ndarray, np.ndarray]:
    """Each node's log mass of paths from the start, and each edge's share of its target's mass."""
    nodes, edges = lattice
    log_mass, totals = np.full(len(nodes), -np.inf), np.zeros(len(nodes))
    shares = np.empty(len(edges))
    log_mass[0] = 0
    start = 0
    while start < len(edges):
        stop = start
        while stop < len(edges) and edges[stop].token == edges[start].token:
            edge = edges[stop]
            shares[stop] = log_mass[edge.source] + edge.score / temperature
            log_mass[edge.target] = max(log_mass[edge.target], shares[stop])
            stop += 1
        for index in range(start, stop):
            gap = shares[index] - log_mass[edges[index].target]
            shares[index] = np.exp(gap) if gap else 1.0
            totals[edges[index].target] += shares[index]
        for index in range(start, stop):
            shares[index] /= totals[edges[index].target]
        for index in range(start, stop):
            target = edges[index].target
            if totals[target] != 1:
                log_mass[target] += np.log(totals[target])
                totals[target] = 1
        start = stop
    return log_mass, shares


@allocating
def edge_weights(lattice: Lattice, shares: np.ndarray, rest: float, gold: float) -> np.ndarray:
    """The derivative of `rest * log_mass[REST] + gold * log_mass[GOLD]` by each edge's score.

    With `rest` = 1 and `gold` = 0, these are the edges' marginal probabilities.
    """
    nodes, edges = lattice
    flows, weights = np.zeros(len(nodes)), np.empty(len(edges))
    flows[REST], flows[GOLD] = rest, gold
    for index in range(len(edges) - 1, -1, -1):
        weights[index] = flows[edges[index].target] * shares[index]
        flows[edges[index].source] += weights[index]
    return weights


@allocating
def best_paths(lattice: Lattice, paths: np.ndarray) -> np.ndarray:
    """Fill `paths` (n, tokens) with the n best paths' labels. Returns their scores, -inf past the last."""
    nodes, edges = lattice
    wanted = len(paths)
    scores = np.full((len(nodes), wanted), -np.inf)
    last_edges, ranks = np.empty((len(nodes), wanted), np.int32), np.empty((len(nodes), wanted), np.int32)
    scores[0, 0] = 0
    for index, edge in enumerate(edges):
        target = edge.target
        for rank in range(wanted):
            score, place = scores[edge.source, rank] + edge.score, wanted - 1
            if not score > scores[target, place]:
                break
            while place and score > scores[target, place - 1]:
                scores[target, place] = scores[target, place - 1]
                last_edges[target, place] = last_edges[target, place - 1]
                ranks[target, place] = ranks[target, place - 1]
                place -= 1
            scores[target, place], last_edges[target, place], ranks[target, place] = score, index, rank
    for path in range(wanted):
        node, rank = REST, path
        while node != 0 and scores[REST, path] > -np.inf:
            edge, rank = edges[last_edges[node, rank]], ranks[node, rank]
            if edge.target >= 0:
                paths[path, edge.token] = edge.label
            node = edge.source
    return scores[REST]
