"""Whether two systems differ, when both the seeds and the test sentences are samples.

A run's score is a ratio of sums over sentences, which the delta method turns into a sum of one term per
sentence. The table of those terms, runs by sentences, is then a crossed random-effects design.
"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Tally:
    """A system's counts, from which a run scores `sum(earned) / sum(possible)`."""

    earned: np.ndarray  # (runs, sentences)
    possible: np.ndarray  # (runs, sentences)

    def _totals(self) -> np.ndarray:
        return np.maximum(self.possible.sum(1), 1)

    def scores(self) -> np.ndarray:
        return self.earned.sum(1) / self._totals()  # (runs,)

    def influences(self) -> np.ndarray:
        """How far each sentence moves each run's score. A run's sum to zero."""
        return (self.earned - self.scores()[:, None] * self.possible) / self._totals()[:, None]


@dataclass(frozen=True)
class Difference:
    """The interval and p-value are None if the data cannot give them."""

    estimate: float
    interval: tuple[float, float] | None
    p_value: float | None


def difference(system: Tally, baseline: Tally) -> Difference:
    """Of the mean scores, with a two-sided t test on Satterthwaite's degrees of freedom."""
    estimate = float(system.scores().mean() - baseline.scores().mean())
    if system.earned.shape[1] < 2:
        return Difference(estimate, None, None)
    parts = _variance_parts(system, baseline)
    variance = sum(part for part, _ in parts)
    if variance < 1e-24:
        return Difference(estimate, None, None) if abs(estimate) > 1e-12 else Difference(0.0, (0.0, 0.0), 1.0)
    freedom = variance**2 / sum(part**2 / own for part, own in parts)
    fewer, more = sorted(len(tally.earned) for tally in (system, baseline))
    if fewer == 1 < more:  # A few seeds that happen to agree would vouch for both systems.
        freedom = min(freedom, more - 1)
    student = stats.t(freedom, scale=variance**0.5)
    low, high = student.interval(CONFIDENCE)
    p_value = float(2 * student.sf(abs(estimate)))
    return Difference(estimate, (estimate + float(low), estimate + float(high)), p_value)


def _variance_parts(system: Tally, baseline: Tally) -> list[tuple[float, int]]:
    """Independent parts of the difference's variance, each with its degrees of freedom.

    That a seed is right on some sentences and wrong on others shows both in the spread between seeds and in
    the spread between sentences. It is counted once, with the seeds.
    """
    paired = system.influences().mean(0) - baseline.influences().mean(0)
    repeated = [tally for tally in (system, baseline) if len(tally.earned) > 1]
    noises = [_interaction(tally) for tally in repeated]
    parts = [(max(_sum_variance(paired) - sum(noises), 0), len(paired) - 1)]
    for tally, noise in zip(repeated, noises):
        runs = len(tally.earned)
        spread = max(float(tally.scores().var(ddof=1)) / runs, noise)
        # A system with one run is taken to vary by seed as much as the other does.
        borrowed = (spread - noise) * runs if len(repeated) == 1 else 0
        parts.append((spread + borrowed, runs - 1))
    return parts


def _sum_variance(terms: np.ndarray) -> float:
    return float(len(terms) * terms.var(ddof=1))


def _interaction(tally: Tally) -> float:
    """The variance of the mean score that comes from seeds erring on different sentences."""
    influences = tally.influences()
    runs = len(influences)
    return sum(map(_sum_variance, influences - influences.mean(0))) / (runs * (runs - 1))
