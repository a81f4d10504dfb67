"""Gold tags as the loss reads them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ncrft_allennlp.transducer import LabelSet
from ncrft_allennlp.transducer.constraints import labels_for_tag


class GoldTable:
    """For each IOB2 or plain tag, the labels that agree with it."""

    def __init__(self, labels: LabelSet) -> None:
        # Row 0 is for a tag that is unknown, or whose type is new: any label may be right.
        tags = [None, *dict.fromkeys(labels.tag_names[: None if labels.has_spans else -2])]
        self._rows = {tag: row for row, tag in enumerate(tags)}
        self._agrees = np.array([labels_for_tag(labels, tag) for tag in tags])

    def mask(self, sentences: Sequence[Sequence[str | None]]) -> np.ndarray:
        """(tokens, K), with the sentences end to end."""
        return self._agrees[[self._rows.get(tag, 0) for tag in chain.from_iterable(sentences)]]
