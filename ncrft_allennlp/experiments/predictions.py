"""What one run made of one evaluation set. It is kept on disk, so that reports need no model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Predictions:
    """Each list has an entry per sentence. Tags are IOB2 or plain, and a gold tag of None is unknown."""

    has_spans: bool
    tokens: list[list[str]]
    gold: list[list[str | None]]
    tags: list[list[str]]
    confidences: list[list[float]]  # of each predicted span or, for plain tags, of each tag
    seconds: float
