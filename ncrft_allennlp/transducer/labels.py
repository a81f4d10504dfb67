"""What each label means for spans, and which labels may follow which."""

from collections.abc import Sequence

import numpy as np

from ncrft_allennlp.corpus.schemes import split_tag
from ncrft_allennlp.transducer.options import MAX_LABELS, check_count

# BIOES, BILOU and BMES name the same four roles.
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
OUTSIDE = -1


def role_and_type(tag: str) -> tuple[str, str] | None:
    """A span tag's role (B, I, E or S) and type."""
    prefix, kind = split_tag(tag) or ("", "")
    return (_ROLES[prefix], kind) if kind else None


class LabelSet:
    """K labels: span tags in IOB2, BIOES, BILOU or BMES, or else plain tags that may come in any order.

    In the (K + 1, K + 1) tables, row K is the start of a sequence and column K is its end.
    With `iob1`, an I- tag may also open a span.
    """

    def __init__(self, names: Sequence[str], iob1: bool = False) -> None:
        check_count("the number of labels", len(names), MAX_LABELS)
        self.names, self.iob1 = list(names), iob1
        self.has_spans = all(name == "O" or role_and_type(name) for name in names) and self.names != ["O"]
        parts = [(role_and_type(name) or ("O", "")) if self.has_spans else ("S", name) for name in names]
        self.types = list(dict.fromkeys(kind for role, kind in parts if role != "O"))
        self.type_index = {kind: index for index, kind in enumerate(self.types)}
        self.type_of = np.array([OUTSIDE if role == "O" else self.type_index[kind] for role, kind in parts])
        self.roles = np.array([role for role, _ in parts])
        self.opens, self.closes = np.isin(self.roles, ["B", "S"]), np.isin(self.roles, ["E", "S"])

        roles, types = np.append(self.roles, "O"), np.append(self.type_of, OUTSIDE)
        leaves_open, is_inside = np.isin(roles, ["B", "I"]), np.isin(roles, ["I", "E"])
        self.continues = leaves_open[:, None] & is_inside & (types[:, None] == types)
        may_close = ~leaves_open | (not self.closes.any())
        self.legal = self.continues | (may_close[:, None] & (~is_inside | iob1))
        # The legal successors of label k are successors[successor_starts[k] : successor_starts[k + 1]].
        self.successors = np.nonzero(self.legal[:, :-1])[1].astype(np.int32)
        self.successor_starts = np.append(0, self.legal[:, :-1].sum(1).cumsum())

        # A label read beside the one before it gives an IOB2 tag: tag_names[2 * type + continues].
        prefixes = ("B-", "I-") if self.has_spans else ("", "")
        self.tag_names = np.array([p + kind for kind in self.types for p in prefixes] + ["O", "O"], object)

    def __len__(self) -> int:
        return len(self.names)
