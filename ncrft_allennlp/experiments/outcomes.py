"""Scoring each run's predictions, and gathering them by evaluation set and system."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ncrft_allennlp.corpus import Scorer, Span, spans_of
from ncrft_allennlp.corpus.scoring import is_judged
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.files import read_json
from ncrft_allennlp.experiments.predictions import Predictions
from ncrft_allennlp.experiments.runs import EvaluationSet, System
from ncrft_allennlp.experiments.significance import Tally


def units(tags: Sequence[str | None], has_spans: bool) -> list[Span]:
    """What is scored: spans or, for plain tags, single tokens."""
    if has_spans:
        return spans_of(tags)
    return [Span(at, at + 1, tag) for at, tag in enumerate(tags) if tag is not None]


class Outcome:
    """One run on one set. `confusions` counts (gold, predicted) labels at the same place; None is no span."""

    def __init__(self, predictions: Predictions) -> None:
        self.predictions, self.scorer = predictions, Scorer(predictions.has_spans)
        self.earned: list[int] = []
        self.possible: list[int] = []
        self.confidences: list[float] = []
        self.correct: list[bool] = []
        self.confusions: Counter[tuple[str | None, str | None]] = Counter()
        for gold, tags, confidences in zip(predictions.gold, predictions.tags, predictions.confidences):
            self._score(gold, tags)
            self._match(gold, tags, confidences)

    def _score(self, gold: list[str | None], tags: list[str]) -> None:
        """F1 is 2 correct / (gold + found). For plain tags, that is accuracy."""
        scorer = Scorer(self.scorer.spans)
        scorer.add(gold, tags)
        wanted, found, correct = scorer.totals()
        self.earned.append(2 * correct)
        self.possible.append(wanted + found)
        self.scorer.merge(scorer.counts)

    def _match(self, gold: list[str | None], tags: list[str], confidences: list[float]) -> None:
        spans = self.scorer.spans
        wanted = {unit[:2]: unit.label for unit in units(gold, spans) if is_judged(unit, gold, spans)}
        for unit, confidence in zip(units(tags, spans), confidences):
            if is_judged(unit, gold, spans):
                label = wanted.pop(unit[:2], None)
                self.confusions[label, unit.label] += 1
                self.confidences.append(confidence)
                self.correct.append(label == unit.label)
        self.confusions.update((label, None) for label in wanted.values())


def tally(outcomes: Sequence[Outcome]) -> Tally:
    return Tally(np.array([each.earned for each in outcomes]), np.array([each.possible for each in outcomes]))


@dataclass(frozen=True)
class Evaluation:
    data: EvaluationSet
    outcomes: dict[str, list[Outcome]]  # by system, with the baseline first

    @property
    def reference(self) -> Predictions:
        """Any run's predictions, for the tokens and gold tags that all share."""
        return next(iter(self.outcomes.values()))[0].predictions


def evaluate(systems: Sequence[System], data: EvaluationSet) -> Evaluation:
    first = Predictions(**read_json(systems[0].runs[0].predictions(data)))
    outcomes: dict[str, list[Outcome]] = {system.name: [] for system in systems}
    for system in systems:
        for run in system.runs:
            found = Predictions(**read_json(run.predictions(data)))
            if (found.has_spans, found.gold) != (first.has_spans, first.gold):
                raise UserError(
                    f"{systems[0].name} and {system.name} read different gold tags from {data.name}, so "
                    "their scores cannot be compared. Check that their readers and tasks agree."
                )
            outcomes[system.name].append(Outcome(replace(found, tokens=first.tokens, gold=first.gold)))
    return Evaluation(data, outcomes)
