"""The settings of a search, and their limits."""

import math
from dataclasses import dataclass, replace

from ncrft_allennlp.errors import UserError

MAX_LABELS = 5_000
MAX_WIDTH = 10_000
MAX_N_BEST = 1_000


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
    margin: float = 12.0
    per_label: int = 8

    def __post_init__(self) -> None:
        check_count("the beam width", self.width, MAX_WIDTH)
        check_count("per_label", self.per_label, MAX_WIDTH)
        if not self.margin >= 0:
            raise UserError(f"the margin must be zero or more, or inf; got {self.margin!r}")

    @property
    def is_plain(self) -> bool:
        return math.isinf(self.margin)

    def holding(self, paths: int) -> "Beam":
        """This beam, widened if it could not hold so many paths."""
        return replace(self, width=max(self.width, paths), per_label=max(self.per_label, paths))
