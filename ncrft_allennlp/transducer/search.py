"""The one beam search, behind training, decoding and n-best lists."""

from typing import NamedTuple

import numpy as np

from ncrft_allennlp.transducer.compiled import allocating, inner, kernel
from ncrft_allennlp.transducer.hypotheses import (
    SILENT,
    Grammar,
    Hypotheses,
    Potentials,
    Scratch,
    advance,
    new_hypotheses,
    new_scratch,
)
from ncrft_allennlp.transducer.lattice import EDGE, GOLD, NODE, REST, UNSCORED, Lattice, with_room
from ncrft_allennlp.transducer.selection import (
    CANDIDATE,
    Pruning,
    Token,
    keep_best,
    keep_sampled,
    rank_extensions,
)

_ONCE_WIDENING = 3


class Sentences(NamedTuple):
    """A batch that lies end to end."""

    starts: np.ndarray  # (sentences + 1,)
    emissions: np.ndarray  # (tokens, K)
    allowed: np.ndarray  # (tokens, K), with no dead ends
    gold: np.ndarray  # (tokens, K): the labels that agree with the gold tags, with no dead ends
    once: np.ndarray  # (sentences, K + 1): each label's at-most-once bit, or zero
    held: np.ndarray  # (tokens,): the bits of the types whose span, if it is open, must go on here


class Workspace(NamedTuple):
    """Memory that the sentences of a batch use in turn."""

    beams: tuple[Hypotheses, Hypotheses]
    candidates: np.ndarray
    ends: np.ndarray
    scratch: Scratch


@allocating
def new_workspace(model: Potentials, pruning: Pruning, batch: Sentences) -> Workspace:
    slots = max(pruning.width, pruning.samples) + 2
    ranked = pruning.width * (2 if pruning.fold or pruning.merge else 1)
    return Workspace(
        (new_hypotheses(model, slots), new_hypotheses(model, slots)),
        np.empty(ranked + 2, CANDIDATE),
        np.full((len(model.symbols), 2), -1, np.int32),
        new_scratch(model, len(batch.emissions)),
    )


@kernel
def remove_dead_ends(grammar: Grammar, allowed: np.ndarray, starts: np.ndarray) -> int:
    """Disallow labels from which no legal sequence goes on to the end, so that no beam can die out.

    Returns the first sentence that has no legal sequence, or -1.
    """
    end = allowed.shape[1]
    for sentence in range(len(starts) - 1):
        first, last = starts[sentence], starts[sentence + 1] - 1
        if last < first:
            continue
        for label in range(end):
            allowed[last, label] &= grammar.legal[label, end]
        for token in range(last - 1, first - 1, -1):
            if not allowed[token + 1].all():
                for label in range(end):
                    if allowed[token, label]:
                        allowed[token, label] = _leads_on(grammar, label, allowed[token + 1])
        if not _leads_on(grammar, end, allowed[first]):
            return sentence
    return -1


@inner
def _leads_on(grammar: Grammar, label: int, allowed: np.ndarray) -> bool:
    for index in range(grammar.successor_starts[label], grammar.successor_starts[label + 1]):  # noqa: SIM110
        if allowed[grammar.successors[index]]:
            return True
    return False


@inner
def _begin(model: Potentials, pruning: Pruning, work: Workspace, nodes: np.ndarray) -> None:
    """Put the empty prefix, for which G has read <bos>, in the first beam."""
    beam, before = work.beams
    for unit in range(before.hidden.shape[1]):
        before.hidden[0, unit] = before.cells[0, unit] = 0
    before.records[0].state = -1
    root = beam.records[0]
    root.score = root.log_proposal = 0.0
    root.history = root.used = root.parent = root.node = 0
    root.label, root.symbol = len(model.symbols) - 1, len(model.embeddings) - 1
    root.gold, root.draws = True, pruning.samples
    _add_nodes(before.records, beam.records[:1], nodes)
    advance(model, before, beam, 1, work.scratch)


@inner
def _add_nodes(old: np.ndarray, new: np.ndarray, nodes: np.ndarray) -> None:
    for hypothesis in new:
        node, earlier = nodes[hypothesis.node], old[hypothesis.parent].state
        hypothesis.state = earlier if hypothesis.symbol == SILENT else hypothesis.node
        node.label, node.state = hypothesis.label, hypothesis.state
        node.earlier_state, node.symbol = earlier, hypothesis.symbol


@inner
def _finish(
    model: Potentials, samples: int, beam: Hypotheses, edges: np.ndarray, position: int, scored: bool
) -> None:
    """Lead each hypothesis to its end node. A sample's edge carries its importance weight too."""
    end = len(model.symbols) - 1
    for slot, edge in enumerate(edges):
        hypothesis = beam.records[slot]
        edge.source, edge.target, edge.token = hypothesis.node, GOLD if hypothesis.gold else REST, position
        edge.label, edge.score = UNSCORED, 0
        if scored:
            edge.label = end
            edge.score = beam.predictions[slot, model.symbols[end]] + model.chain[hypothesis.label, end]
        if samples:
            edge.score += np.log(hypothesis.draws / samples) - hypothesis.log_proposal


@allocating
def search(
    model: Potentials, grammar: Grammar, pruning: Pruning, batch: Sentences, sentence: int, work: Workspace
) -> Lattice:
    """Search one sentence. If the width pushes gold out, stop at that token: the early update."""
    length = batch.starts[sentence + 1] - batch.starts[sentence]
    most = max(len(work.candidates), pruning.samples)
    nodes, edges = np.empty(8 * length + 2 * most, NODE), np.empty(8 * length + 2 * most, EDGE)
    _begin(model, pruning, work, nodes)
    position, count, node_count, edge_count = 0, 1, 1, 0
    while True:
        position, count, node_count, edge_count = _run(
            model,
            grammar,
            pruning,
            batch,
            sentence,
            work,
            nodes,
            edges,
            position,
            count,
            node_count,
            edge_count,
        )
        if position == length or (count > pruning.width and not pruning.samples):
            break
        nodes, edges = with_room(nodes, node_count + 2 * most), with_room(edges, edge_count + 2 * most)
    scored = position == length and not model.normalise_step
    last_edges = edges[edge_count : edge_count + count]
    _finish(model, pruning.samples, work.beams[position % 2], last_edges, position, scored)
    return Lattice(nodes[: node_count + 2], edges[: edge_count + count])


@inner
def _run(
    model: Potentials,
    grammar: Grammar,
    pruning: Pruning,
    batch: Sentences,
    sentence: int,
    work: Workspace,
    nodes: np.ndarray,
    edges: np.ndarray,
    position: int,
    count: int,
    node_count: int,
    edge_count: int,
) -> tuple[int, int, int, int]:
    """Take steps until the sentence ends, gold falls out or the lattice needs more room."""
    first, most = batch.starts[sentence], max(len(work.candidates), pruning.samples)
    once, margin = batch.once[sentence], pruning.margin
    for bit in once:
        if bit:
            # A hypothesis that saves a type for later looks poor until then.
            margin = _ONCE_WIDENING * pruning.margin
    while first + position < batch.starts[sentence + 1]:
        if node_count + 2 * most > len(nodes) or edge_count + 2 * most > len(edges):
            break
        old, new, at = work.beams[position % 2], work.beams[1 - position % 2], first + position
        token = Token(
            position, batch.emissions[at], batch.allowed[at], batch.gold[at], once, batch.held[at], margin
        )
        free = edges[edge_count:]
        if pruning.samples:
            count = linked = keep_sampled(
                model,
                grammar,
                token,
                old,
                count,
                new.records,
                work.candidates[0],
                free,
                node_count,
                work.scratch,
            )
        else:
            ranked = rank_extensions(
                model, grammar, pruning, token, old, count, work.candidates, work.scratch
            )
            count, linked = keep_best(
                model,
                pruning,
                token,
                work.candidates[:ranked],
                old.records,
                new.records,
                work.ends,
                free,
                node_count,
            )
        _add_nodes(old.records, new.records[:count], nodes)
        advance(model, old, new, count, work.scratch)
        position, node_count, edge_count = position + 1, node_count + count, edge_count + linked
        if count > pruning.width and not pruning.samples:
            break
    return position, count, node_count, edge_count
