"""How well confidences match the share of answers that are right."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Bin(NamedTuple):
    size: int
    confidence: float
    accuracy: float


def reliability(confidences: Sequence[float], correct: Sequence[bool], bins: int = 10) -> list[Bin]:
    """Bins of equal count, from the least confident answers to the most."""
    stated, right = np.asarray(confidences, float), np.asarray(correct, float)
    parts = np.array_split(np.argsort(stated, kind="stable"), bins)
    return [Bin(len(at), float(stated[at].mean()), float(right[at].mean())) for at in parts if len(at)]


def calibration_error(confidences: Sequence[float], correct: Sequence[bool], bins: int = 10) -> float | None:
    """The mean gap between confidence and accuracy over those bins. None if there are no answers."""
    gaps = [
        each.size * abs(each.confidence - each.accuracy) for each in reliability(confidences, correct, bins)
    ]
    return sum(gaps) / len(confidences) if gaps else None
