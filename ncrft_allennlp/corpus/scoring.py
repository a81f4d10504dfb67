"""The one scorer behind training, `allennlp evaluate` and `ncrft score`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from operator import eq
from typing import Any

from ncrft_allennlp.corpus.schemes import Span, spans_of, well_formed_spans

Tags = Sequence[str | None]


class Scorer:
    """Counts as conlleval does. Tokens whose gold tag is None, and spans on or beside them, are left out.

    If `strict`, a span counts only where it is well formed in its side's scheme.
    """

    def __init__(
        self, spans: bool, strict: bool = False, *, gold_scheme: str = "IOB2", predicted_scheme: str = "IOB2"
    ) -> None:
        self.spans = spans
        self.strict = strict
        self.gold_scheme = gold_scheme
        self.predicted_scheme = predicted_scheme
        # Keyed by a name, or by ("gold" | "found" | "correct", type). For plain tags, the type is the tag.
        self.counts: Counter[Any] = Counter()

    def add(self, gold_tags: Tags, predicted_tags: Tags) -> None:
        """Count one sequence. A prediction may be any tags at all, and too many or too few of them."""
        gold, predicted = list(gold_tags), list(predicted_tags[: len(gold_tags)])
        predicted += [None] * (len(gold) - len(predicted))
        if self.spans:
            self._add_spans(gold, predicted)
        if None in gold:
            self.counts["unknown tokens"] += gold.count(None)
            predicted = [guess for tag, guess in zip(gold, predicted) if tag is not None]
            gold = [tag for tag in gold if tag is not None]
        if gold:
            self._add_tokens(gold, predicted)

    def merge(self, counts: Mapping[Any, int]) -> None:
        self.counts.update(counts)

    def metrics(self, per_type: bool = False) -> dict[str, float]:
        """Scores from 0 to 1, under the names that `crf_tagger` gives them."""
        counts = self.counts
        metrics = {
            "accuracy": _ratio(counts["correct tokens"], counts["tokens"]),
            "sequence-accuracy": _ratio(counts["correct sequences"], counts["sequences"]),
        }
        for label in self.types() if per_type else []:
            metrics.update(self._named_scores(label, label))
        if self.spans:
            metrics.update(self._named_scores(None, "overall"))
        return metrics

    def types(self) -> list[str]:
        return sorted({key[1] for key in self.counts if isinstance(key, tuple)})

    def totals(self, label: str | None = None) -> tuple[int, int, int]:
        """The gold, found and correct spans of one type, or of all."""
        labels = self.types() if label is None else [label]
        gold, found, correct = (
            sum(self.counts[kind, each] for each in labels) for kind in ("gold", "found", "correct")
        )
        return gold, found, correct

    def report(self, document_markers: int = 0) -> str:
        """What conlleval prints. It takes each -DOCSTART- row for a correct token."""
        gold, found, correct = self.totals()
        tokens = self.counts["tokens"] + document_markers
        lines = [
            f"processed {tokens} tokens with {gold} phrases; found: {found} phrases; correct: {correct}."
        ]
        if tokens:
            accuracy = 100 * (self.counts["correct tokens"] + document_markers) / tokens
            lines.append(f"accuracy: {accuracy:6.2f}%; {self._percentages(None)}")
        lines += [
            f"{label:>17}: {self._percentages(label)}  {self.counts['found', label]}"
            for label in self.types()
        ]
        return "\n".join(lines) + "\n"

    def _add_tokens(self, gold: Tags, predicted: Tags) -> None:
        counts = self.counts
        correct = len(gold) if gold == predicted else sum(map(eq, gold, predicted))
        counts["tokens"] += len(gold)
        counts["correct tokens"] += correct
        counts["sequences"] += 1
        counts["correct sequences"] += correct == len(gold)
        if not self.spans:
            keys = [("gold", tag) for tag in gold] + [("found", tag) for tag in predicted if tag is not None]
            counts.update(keys + [("correct", tag) for tag, guess in zip(gold, predicted) if tag == guess])

    def _add_spans(self, gold: Tags, predicted: Tags) -> None:
        if self.strict:
            wanted = well_formed_spans(gold, self.gold_scheme)
            found = well_formed_spans(predicted, self.predicted_scheme)
        else:
            wanted = spans_of(gold)
            found = wanted if gold == predicted else spans_of(predicted)
        if None in gold:
            wanted, found = ([span for span in side if is_judged(span, gold)] for side in (wanted, found))
        correct = wanted if found is wanted else set(wanted).intersection(found)
        sides = (("gold", wanted), ("found", found), ("correct", correct))
        self.counts.update([(kind, span[2]) for kind, spans in sides for span in spans])

    def _scores(self, label: str | None, scale: int) -> tuple[float, float, float]:
        gold, found, correct = self.totals(label)
        precision, recall = _ratio(scale * correct, found), _ratio(scale * correct, gold)
        return precision, recall, _ratio(2 * precision * recall, precision + recall)

    def _named_scores(self, label: str | None, name: str) -> dict[str, float]:
        keys = (f"precision-{name}", f"recall-{name}", f"f1-measure-{name}")
        return dict(zip(keys, self._scores(label, scale=1)))

    def _percentages(self, label: str | None) -> str:
        # Scaled before dividing, as in conlleval, so that the last digit rounds the same way.
        precision, recall, f1 = self._scores(label, scale=100)
        return f"precision: {precision:6.2f}%; recall: {recall:6.2f}%; FB1: {f1:6.2f}"


def is_judged(unit: Span, gold: Tags, has_spans: bool = True) -> bool:
    """Unknown gold tags excuse what lies on them, and spans beside them."""
    return None not in gold[max(unit.start - has_spans, 0) : unit.end + has_spans]


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
