"""The searches and the ways to train that a config chooses among."""

import math
from typing import Any

from allennlp.common import FromParams, Registrable

from ncrft_allennlp.transducer import Beam


class Search(FromParams):
    """A `Beam` in a config. JSON has no infinity, so no margin is written null or "inf"."""

    def __init__(
        self, width: int = Beam.width, margin: Any = Beam.margin, per_label: int = Beam.per_label
    ) -> None:
        self.beam = Beam(width, math.inf if margin is None else float(margin), per_label)


class GlobalObjective(Registrable):
    """How the NCRF transducer estimates Z in training."""

    default_implementation = "early_update"
    beam: Any = None
    samples: int | None = None


@GlobalObjective.register("early_update")
class EarlyUpdate(Search, GlobalObjective):
    """Sum over a beam, and stop where gold falls out of it."""


@GlobalObjective.register("monte_carlo")
class MonteCarlo(GlobalObjective):
    """Importance sampling from the locally normalised model."""

    def __init__(self, samples: int = 32) -> None:
        self.samples = samples
