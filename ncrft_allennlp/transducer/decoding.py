"""From a batch's lattices to its best paths and their confidences."""

from typing import NamedTuple

import numpy as np

from ncrft_allennlp.transducer.compiled import allocating, kernel
from ncrft_allennlp.transducer.hypotheses import Grammar, Potentials
from ncrft_allennlp.transducer.labels import OUTSIDE
from ncrft_allennlp.transducer.lattice import REST, Lattice, best_paths, edge_weights, sum_paths
from ncrft_allennlp.transducer.search import Sentences, new_workspace, search
from ncrft_allennlp.transducer.selection import Pruning


class Decoding(NamedTuple):
    """Results for a batch that lies end to end; n is the length of the n-best list."""

    labels: np.ndarray  # (n, tokens)
    tags: np.ndarray  # (n, tokens): indices into `LabelSet.tag_names`
    log_probabilities: np.ndarray  # (sentences, n), -inf past the last path
    log_normalisers: np.ndarray  # (sentences,)
    tag_confidences: np.ndarray  # (tokens,)
    span_ends: np.ndarray  # (tokens,): at a span's first token, where it ends in its sentence; else 0
    span_confidences: np.ndarray  # (tokens,): at a span's first token


@allocating
def _tag(grammar: Grammar, previous: int, label: int) -> int:
    return 2 * grammar.type_of[label] + grammar.continues[previous, label]


@allocating
def _fill_confidences(
    grammar: Grammar, lattice: Lattice, shares: np.ndarray, out: Decoding, first: int, length: int
) -> None:
    """Sum the paths that have each of the best path's tags, and those that have each of its spans."""
    nodes, edges = lattice
    tags, marginals = out.tags[0, first : first + length], edge_weights(lattice, shares, 1.0, 0.0)
    # Of the mass that reaches a node, the part that has followed the best path since its span began.
    following = np.zeros(len(nodes))
    span_start, position = -1, 0
    for index, edge in enumerate(edges):
        if edge.token > position:
            if tags[position] % 2 == 0:
                span_start = first + position if tags[position] != 2 * OUTSIDE else -1
            position = edge.token
        tag = _tag(grammar, nodes[edge.source].label, edge.label) if position < length else 2 * OUTSIDE
        if span_start >= 0 and tag % 2 == 0 and (position == length or tags[position] % 2 == 0):
            out.span_ends[span_start] = position
            out.span_confidences[span_start] += marginals[index] * following[edge.source]
        if position < length and tag == tags[position]:
            out.tag_confidences[first + position] += marginals[index]
            following[edge.target] += shares[index] * (following[edge.source] if tag % 2 else 1.0)


@kernel
def decode(
    model: Potentials, grammar: Grammar, pruning: Pruning, batch: Sentences, n_best: int, temperature: float
) -> Decoding:
    (tokens, start_label), sentences = batch.emissions.shape, len(batch.once)
    out = Decoding(
        np.zeros((n_best, tokens), np.int64),
        np.zeros((n_best, tokens), np.int64),
        np.full((sentences, n_best), -np.inf),
        np.full(sentences, -np.inf),
        np.zeros(tokens),
        np.zeros(tokens, np.int64),
        np.zeros(tokens),
    )
    work = new_workspace(model, pruning, batch)
    for sentence in range(sentences):
        first, stop = batch.starts[sentence], batch.starts[sentence + 1]
        if first == stop:
            out.log_probabilities[sentence, 0] = out.log_normalisers[sentence] = 0
            continue
        lattice = search(model, grammar, pruning, batch, sentence, work)
        scores = best_paths(lattice, out.labels[:, first:stop])
        if not np.isfinite(scores[0]):
            continue
        log_mass, shares = sum_paths(lattice, temperature)
        out.log_normalisers[sentence] = log_mass[REST]
        for path in range(n_best):
            out.log_probabilities[sentence, path] = min(scores[path] / temperature - log_mass[REST], 0.0)
            for token in range(first, stop):
                previous = out.labels[path, token - 1] if token > first else start_label
                out.tags[path, token] = _tag(grammar, previous, out.labels[path, token])
        _fill_confidences(grammar, lattice, shares, out, first, stop - first)
    return out
