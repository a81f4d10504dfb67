"""The settings of a search, and their limits."""

import math
from dataclasses import dataclass, replace

from ncrft_allennlp.errors import UserError

MAX_LABELS = 5_000
MAX_WIDTH = 10_000
MAX_N_BEST = 1_000
# These bound one sequence's lattice, and its table of best paths, to a few gigabytes.
MAX_PLAIN_NODES = 30_000_000
MAX_RANKED_NODES = 100_000_000


def check_count(name: str, value: int, limit: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= limit:
        raise UserError(f"{name} must be a whole number from 1 to {limit:,}, not {value!r}")


@dataclass(frozen=True)
class Beam:
    """Which hypotheses survive a step. `Beam(512, math.inf)` is the paper's plain search.

    `width` is the most that survive. `margin` drops those that score this far below the best. With a finite
    margin, at most `per_label` end in one label, which keeps old alternatives from crowding a long
    sequence's beam.
    """

    width: int = 128
    margin: float = 10.0
    per_label: int = 8

    def __post_init__(self) -> None:
        check_count("the beam width", self.width, MAX_WIDTH)
        check_count("per_label", self.per_label, MAX_WIDTH)
        if not isinstance(self.margin, int | float) or not self.margin >= 0:
            raise UserError(f"the margin must be zero or more, or inf; got {self.margin!r}")

    @property
    def is_plain(self) -> bool:
        return math.isinf(self.margin)

    def check_size(self, length: int, n_best: int = 1) -> None:
        """Refuse a search of so many tokens that would not fit in memory."""
        nodes = length * (self.width if self.is_plain else n_best)
        if (self.is_plain and nodes > MAX_PLAIN_NODES) or nodes * n_best > MAX_RANKED_NODES:
            raise UserError(
                f"a sequence of {length:,} tokens is too long for this search. "
                "Split it, or use a margin, a narrower beam or a shorter n-best list."
            )

    def holding(self, paths: int) -> "Beam":
        """This beam, widened if it could not hold so many paths."""
        return replace(self, width=max(self.width, paths), per_label=max(self.per_label, paths))
