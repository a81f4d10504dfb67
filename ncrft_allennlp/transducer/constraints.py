"""Known tags and at-most-once types, as the masks that the search reads."""

from collections.abc import Sequence

import numpy as np

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.transducer.labels import OUTSIDE, LabelSet, role_and_type

MAX_ONCE = 63


def labels_for_tag(labels: LabelSet, tag: str | None) -> np.ndarray:
    """(K,): the labels that agree with a tag. B- and I- are read as in IOB2; None or ? agrees with all."""
    if tag is None or (tag == "?" and tag not in labels.type_index):
        return np.ones(len(labels), bool)
    if not labels.has_spans:
        return labels.type_of == labels.type_index.get(tag)
    if tag == "O":
        return labels.type_of == OUTSIDE
    role, kind = role_and_type(tag) or ("", "")
    roles = {"B": "BS", "I": "IE"}.get(role, role)
    return (labels.type_of == labels.type_index.get(kind)) & np.isin(labels.roles, list(roles))


def _known_labels(labels: LabelSet, known_tags: Sequence[str | None]) -> np.ndarray:
    rows = {tag: labels_for_tag(labels, tag) for tag in set(known_tags)}
    for tag, row in rows.items():
        if not row.any():
            hint = "O, or B- or I- before one of" if labels.has_spans else "one of"
            raise UserError(f"known_tags holds the unknown tag {tag!r}; use {hint} {', '.join(labels.types)}")
    return np.array([rows[tag] for tag in known_tags], bool).reshape(len(known_tags), len(labels))


def _reserve(allowed: np.ndarray, labels: LabelSet, kind: int) -> int:
    """If a known tag has this type, keep the type's only span for that tag.

    Otherwise every hypothesis in the beam might use the type up before it gets there. Returns the last
    such token, up to which the span may not end, or -1.
    """
    of_type = labels.type_of == kind
    known = np.flatnonzero(~allowed[:, ~of_type].any(1))
    if not len(known):
        return -1
    first, last = known[0], known[-1]
    opens, closes = labels.opens, labels.closes
    earliest = first
    if not allowed[first, opens].any():
        # An I- tag's span opens among the free tokens just before it.
        while earliest > 0 and allowed[earliest - 1, of_type].any():
            earliest -= 1
    allowed[:earliest, of_type] = False
    allowed[earliest:last, of_type & closes] = False
    allowed[first + 1 : last + 1] &= of_type & ~opens
    return last


def constraint_masks(
    labels: LabelSet, length: int, known_tags: Sequence[str | None] | None, at_most_once: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`allowed`, `once` and `held` of `search.Sentences`, for one sentence."""
    if known_tags is not None and len(known_tags) != length:
        raise UserError(f"known_tags has {len(known_tags)} entries for {length} tokens; give one per token")
    if known_tags is not None and labels.iob1:
        raise UserError("known_tags needs a model trained on IOB2 or BIOUL labels; this one has IOB1")
    allowed = _known_labels(labels, known_tags or [None] * length)
    once, held = np.zeros(len(labels) + 1, np.int64), np.zeros(length, np.int64)
    kinds = list(dict.fromkeys(at_most_once))
    if kinds and not labels.has_spans:
        raise UserError("at_most_once needs a model that finds spans; this one gives plain tags")
    if len(kinds) > MAX_ONCE:
        raise UserError(f"at_most_once takes up to {MAX_ONCE} types, not {len(kinds)}")
    for bit, kind in enumerate(kinds):
        if kind not in labels.type_index:
            raise UserError(f"at_most_once holds the unknown type {kind!r}; use {', '.join(labels.types)}")
        once[:-1][labels.type_of == labels.type_index[kind]] = 1 << bit
        held[: _reserve(allowed, labels, labels.type_index[kind]) + 1] |= 1 << bit
    return allowed, once, held
