"""The corpus scorer as an AllenNLP metric."""

from collections.abc import Sequence

from allennlp.common.util import is_distributed
from allennlp.training.metrics import Metric
from overrides import overrides

from ncrft_allennlp.corpus import Scorer
from ncrft_allennlp.plugin.workers import gathered


class TaggingMetric(Metric):
    """Precision, recall, F1 and accuracies. At the end of an epoch, all workers' counts are summed."""

    def __init__(self, spans: bool, per_type: bool) -> None:
        self._scorer, self._per_type = Scorer(spans), per_type

    @overrides(check_signature=False)
    def __call__(self, predicted: Sequence[Sequence[str]], gold: Sequence[Sequence[str | None]]) -> None:
        for gold_tags, predicted_tags in zip(gold, predicted):
            self._scorer.add(gold_tags, predicted_tags)

    @overrides
    def get_metric(self, reset: bool) -> dict[str, float]:
        if reset and is_distributed():
            shares = gathered(self._scorer.counts)
            self.reset()
            for counts in shares:
                self._scorer.merge(counts)
        metrics = self._scorer.metrics(self._per_type and reset) if self._scorer.counts else {}
        if reset:
            self.reset()
        return metrics

    @overrides
    def reset(self) -> None:
        self._scorer = Scorer(self._scorer.spans)
