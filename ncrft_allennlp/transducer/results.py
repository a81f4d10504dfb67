"""What decoding returns."""

from typing import Any

import numpy as np

from ncrft_allennlp.transducer.decoding import Decoding
from ncrft_allennlp.transducer.labels import LabelSet


class Decoded:
    """A batch's best paths and confidences. Each property is a list with one entry per sentence."""

    def __init__(self, labels: LabelSet, starts: np.ndarray, arrays: Decoding) -> None:
        self._labels, self._starts, self._arrays = labels, starts.tolist(), arrays

    def _split(self, values: list[Any], starts: list[int] | None = None) -> list[list[Any]]:
        starts = starts or self._starts
        return [values[start:stop] for start, stop in zip(starts, starts[1:])]

    def _ranked(self, rows: np.ndarray) -> list[list[tuple[list[Any], float]]]:
        paths = zip(*map(self._split, rows.tolist()))
        return [
            [(path, probability) for path, probability, exists in zip(*sentence) if exists]
            for sentence in zip(
                paths,
                np.exp(self._arrays.log_probabilities).tolist(),
                np.isfinite(self._arrays.log_probabilities).tolist(),
            )
        ]

    @property
    def labels(self) -> list[list[int]]:
        """The best path, as label indices."""
        return self._split(self._arrays.labels[0].tolist())

    @property
    def tags(self) -> list[list[str]]:
        """The best path in IOB2, or as plain tags."""
        return self._split(self._labels.tag_names[self._arrays.tags[0]].tolist())

    @property
    def n_best(self) -> list[list[tuple[list[int], float]]]:
        """Distinct paths of label indices with their probabilities, best first."""
        return self._ranked(self._arrays.labels)

    @property
    def n_best_tags(self) -> list[list[tuple[list[str], float]]]:
        return self._ranked(self._labels.tag_names[self._arrays.tags])

    @property
    def probabilities(self) -> list[float]:
        return np.exp(self._arrays.log_probabilities[:, 0]).tolist()

    @property
    def log_normalisers(self) -> list[float]:
        """log Z over the paths that the search kept."""
        return self._arrays.log_normalisers.tolist()

    @property
    def tag_confidences(self) -> list[list[float]]:
        """The marginal probability of each of `tags`."""
        return self._split(np.minimum(self._arrays.tag_confidences, 1.0).tolist())

    @property
    def spans(self) -> list[list[tuple[int, int, str, float]]]:
        """The best path's spans as (start, end, type, probability of exactly that span)."""
        if not self._labels.has_spans:
            return [[] for _ in self._starts[1:]]
        arrays, types = self._arrays, self._labels.types
        firsts = arrays.span_ends.nonzero()[0]
        bounds = firsts.searchsorted(self._starts)
        columns = (
            (firsts - np.repeat(self._starts[:-1], bounds[1:] - bounds[:-1])).tolist(),
            arrays.span_ends[firsts].tolist(),
            [types[tag // 2] for tag in arrays.tags[0, firsts].tolist()],
            np.minimum(arrays.span_confidences[firsts], 1.0).tolist(),
        )
        return self._split(list(zip(*columns)), bounds.tolist())
