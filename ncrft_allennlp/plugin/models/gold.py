"""Gold tags as the loss reads them."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.transducer import LabelSet
from ncrft_allennlp.transducer.constraints import labels_for_tag


class GoldTable:
    """For each IOB2 or plain tag, the labels that agree with it and the cost of each label that does not.

    `miss_costs` is by type. A cost raises the wrong labels' scores in training only, so the model must learn
    to prefer that type by a margin, and then finds more of it.
    """

    def __init__(self, labels: LabelSet, miss_costs: Mapping[str, float]) -> None:
        if unknown := sorted(set(miss_costs) - set(labels.types)):
            raise UserError(
                f"miss_costs names the unknown type {unknown[0]!r}; use {', '.join(labels.types)}"
            )
        # Row 0 is for a tag that is unknown, or whose type is new: any label may be right.
        tags = [None, *dict.fromkeys(labels.tag_names[: None if labels.has_spans else -2])]
        self._rows = {tag: row for row, tag in enumerate(tags)}
        self.agrees = np.array([labels_for_tag(labels, tag) for tag in tags])
        costs = [miss_costs.get((tag or "")[2 * labels.has_spans :], 0.0) for tag in tags]
        self.costs = np.array(costs, np.float32)[:, None] * ~self.agrees if any(costs) else None

    def rows(self, sentences: Sequence[Sequence[str | None]]) -> np.ndarray:
        """(tokens,): indices into `agrees` and `costs`."""
        return np.array([self._rows.get(tag, 0) for tag in chain.from_iterable(sentences)], np.int64)
