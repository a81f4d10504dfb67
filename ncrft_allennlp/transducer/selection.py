"""One step of the search: which extensions of the beam survive. They are the best, or are sampled."""

from typing import NamedTuple

import numpy as np

from ncrft_allennlp.transducer.compiled import inner
from ncrft_allennlp.transducer.hypotheses import (
    SILENT,
    Grammar,
    Hypotheses,
    Potentials,
    Scratch,
    label_scores,
)

CANDIDATE = np.dtype(
    [("total", np.float64), ("score", np.float32), ("parent", np.int32), ("label", np.int32), ("gold", bool)],
    align=True,
)


class Pruning(NamedTuple):
    width: int
    margin: float
    per_label: int
    at_least: int  # this many survive whatever the margin
    merge: bool  # hypotheses with one label and one history for G become one; this is exact
    fold: bool  # one that is cut joins the best with its label, so that its mass is not lost
    samples: int  # if not zero, sample this many paths in place of keeping the best


class Token(NamedTuple):
    """What one step reads: a token's part of `search.Sentences`."""

    position: int
    emissions: np.ndarray
    allowed: np.ndarray
    gold: np.ndarray
    once: np.ndarray
    held: int
    margin: float


@inner
def _sift_down(heap: np.ndarray, size: int) -> None:
    """Put `heap[-1]` in place of the root of a heap whose root is its worst."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and heap[child + 1].total < heap[child].total:
            child += 1
        if not heap[child].total < heap[-1].total:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = heap[-1]


@inner
def _push(heap: np.ndarray, size: int, capacity: int) -> int:
    """Add `heap[-1]`, in place of the worst if the heap is full. Returns the new size."""
    if size == capacity:
        _sift_down(heap, size)
        return size
    at = size
    while at and heap[-1].total < heap[(at - 1) // 2].total:
        heap[at] = heap[(at - 1) // 2]
        at = (at - 1) // 2
    heap[at] = heap[-1]
    return size + 1


@inner
def _sort(heap: np.ndarray, size: int) -> None:
    """Turn the heap into a list, best first."""
    for last in range(size - 1, 0, -1):
        heap[-1] = heap[last]
        heap[last] = heap[0]
        _sift_down(heap, last)


@inner
def rank_extensions(
    model: Potentials,
    grammar: Grammar,
    pruning: Pruning,
    token: Token,
    beam: Hypotheses,
    count: int,
    candidates: np.ndarray,
    scratch: Scratch,
) -> int:
    """List the extensions within the margin, best first, and return how many there are.

    Gold extensions are measured against the best gold one, which is always listed. The last two entries of
    `candidates` are working space.
    """
    capacity, size = len(candidates) - 2, 0
    best = best_gold = -np.inf
    for slot in range(count):
        parent = beam.records[slot]
        shift = label_scores(model, token.emissions, beam, slot, scratch)
        start, stop = grammar.successor_starts[parent.label], grammar.successor_starts[parent.label + 1]
        for label in grammar.successors[start:stop]:
            total = parent.score + (scratch.scores[label] - shift)
            gold = parent.gold and token.gold[label]
            beyond = total < (best_gold if gold else best) - token.margin
            if beyond and size >= pruning.at_least and (pruning.at_least == 1 or total < candidates[0].total):
                continue
            if not token.allowed[label] or not total > -np.inf:
                continue
            barred = parent.used & token.once[label] or token.held & token.once[parent.label]
            if barred and not grammar.continues[parent.label, label]:
                continue
            candidate = candidates[-1]
            candidate.total, candidate.score = total, scratch.scores[label] - shift
            candidate.parent, candidate.label, candidate.gold = slot, label, gold
            best = max(best, total)
            if gold and total > best_gold:
                best_gold = total
                candidates[-2] = candidate
            if size < capacity or total > candidates[0].total:
                size = _push(candidates, size, capacity)
    _sort(candidates, size)
    kept, has_gold = 0, False
    for index in range(size):
        candidate = candidates[index]
        within = candidate.total >= (best_gold if candidate.gold else best) - token.margin
        if within or index < pruning.at_least:
            has_gold |= candidate.gold
            candidates[kept] = candidate
            kept += 1
    if best_gold > -np.inf and not has_gold:
        candidates[kept] = candidates[-2]
        kept += 1
    return kept


@inner
def _extend(model: Potentials, token: Token, old: np.ndarray, candidate: np.record, child: np.record) -> None:
    parent, label = old[candidate.parent], candidate.label
    child.score, child.label, child.gold = candidate.total, label, candidate.gold
    child.parent, child.symbol, child.next_alike = candidate.parent, model.symbols[label], -1
    child.used = parent.used | token.once[label]
    child.history = parent.history
    if child.symbol != SILENT:
        mixed = (parent.history + child.symbol + 1) * 0x5851F42D4C957F2D
        child.history = mixed ^ (mixed >> 29 & 0x7FFFFFFFF)


@inner
def _link(edge: np.record, token: Token, old: np.ndarray, candidate: np.record, target: int) -> None:
    edge.source, edge.target, edge.token = old[candidate.parent].node, target, token.position
    edge.label, edge.score = candidate.label, candidate.score


@inner
def _find_alike(records: np.ndarray, first: int, child: np.record, pruning: Pruning) -> tuple[int, int, int]:
    """Among the hypotheses with the child's label, gold flag and used types: the one that it equals, the
    best one, and how many there are. Slots are -1 where there is none.
    """
    leader, alike, slot = -1, 0, first
    while slot >= 0:
        other = records[slot]
        if other.gold == child.gold and other.used == child.used:
            if pruning.merge and other.history == child.history:
                return slot, leader, alike
            leader, alike = (leader if alike else slot), alike + 1
            if not pruning.merge and pruning.per_label >= pruning.width:
                break
        slot = other.next_alike
    return -1, leader, alike


@inner
def keep_best(
    model: Potentials,
    pruning: Pruning,
    token: Token,
    candidates: np.ndarray,
    old: np.ndarray,
    new: np.ndarray,
    ends: np.ndarray,
    edges: np.ndarray,
    first_node: int,
) -> tuple[int, int]:
    """Turn ranked candidates into hypotheses and edges, and return how many of each.

    If the width leaves no gold hypothesis, the best one is added past the width. `ends` (K, 2) holds each
    label's first and last slot; it is -1 before and after.
    """
    count, linked, has_gold = 0, 0, False
    for candidate in candidates:
        child, label = new[count], candidate.label
        _extend(model, token, old, candidate, child)
        target, leader, alike = _find_alike(new, ends[label, 0], child, pruning)
        has_room = count < pruning.width and alike < pruning.per_label
        if target < 0 and (has_room or (child.gold and not has_gold)):
            child.node, target = first_node + count, count
            if ends[label, 0] < 0:
                ends[label, 0] = count
            else:
                new[ends[label, 1]].next_alike = count
            ends[label, 1] = count
            has_gold |= child.gold
            count += 1
        elif target < 0 and pruning.fold:
            target = leader
        if target >= 0:
            _link(edges[linked], token, old, candidate, first_node + target)
            linked += 1
    for slot in range(count):
        ends[new[slot].label, 0] = -1
    return count, linked


@inner
def keep_sampled(
    model: Potentials,
    grammar: Grammar,
    token: Token,
    beam: Hypotheses,
    count: int,
    new: np.ndarray,
    candidate: np.record,
    edges: np.ndarray,
    first_node: int,
    scratch: Scratch,
) -> int:
    """Share each hypothesis's draws among its legal extensions by their local probabilities.

    Returns the number of new hypotheses, each of which has one edge.
    """
    made = 0
    for slot in range(count):
        parent = beam.records[slot]
        shift = label_scores(model, token.emissions, beam, slot, scratch)
        top, total, last = -np.inf, 0.0, -1
        for label in range(len(token.allowed)):
            if token.allowed[label] and grammar.legal[parent.label, label]:
                top, last = max(top, scratch.scores[label]), label
        for label in range(last + 1):
            legal = token.allowed[label] and grammar.legal[parent.label, label]
            scratch.exponentials[label] = np.exp(scratch.scores[label] - top) if legal else 0
            total += scratch.exponentials[label]
        # Sorted uniform numbers, made from the smallest up, meet the labels in one pass.
        left, passed = parent.draws, 0.0
        point = 1 - np.random.random() ** (1 / left)
        for label in range(last + 1):
            passed += scratch.exponentials[label] / total
            draws = 0
            while left and (point < passed or label == last):
                draws, left = draws + 1, left - 1
                point = 1 - (1 - point) * np.random.random() ** (1 / max(left, 1))
            if draws:
                candidate.parent, candidate.label = slot, label
                candidate.score = scratch.scores[label] - shift
                candidate.total = parent.score + candidate.score
                candidate.gold = parent.gold and token.gold[label]
                child = new[made]
                _extend(model, token, beam.records, candidate, child)
                child.node, child.draws = first_node + made, draws
                child.log_proposal = parent.log_proposal + scratch.scores[label] - top - np.log(total)
                _link(edges[made], token, beam.records, candidate, child.node)
                made += 1
    return made
