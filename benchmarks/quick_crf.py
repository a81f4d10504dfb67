"""`crf_tagger` with the same weights, loss and gradients, trained several times sooner.

Accuracy studies include this module to afford as many seeds for the baseline as for the transducers. It
takes over the name `crf_tagger`, and its archives are ordinary ones. No speed is measured against it.
"""

from typing import Any

import numba
import numpy as np
import torch
from allennlp.data import TextFieldTensors
from allennlp.models import Model
from allennlp_models.tagging.models.crf_tagger import CrfTagger
from overrides import overrides

from ncrft_allennlp.plugin.data.fields import unpadded
from ncrft_allennlp.plugin.data.labels import marks_spans
from ncrft_allennlp.plugin.models.metric import TaggingMetric
from ncrft_allennlp.plugin.models.transcription import Transcription, stateful_modules
from ncrft_allennlp.plugin.tagging.backends import halves, label_indices


@numba.njit(cache=True)
def _forward_backward(
    odds: np.ndarray, lengths: np.ndarray, moves: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The sum of the sentences' log Z, and its gradients by the logs of `odds` and of `moves`."""
    before, arriving = np.zeros_like(odds), np.zeros_like(odds)
    marginals, totals, start = np.empty_like(odds), np.empty(len(odds)), 0
    for length in lengths:
        for token in range(start, start + length):
            mass = odds[token] * (before[token] @ moves) if token > start else odds[token]
            totals[token] = mass.sum()
            marginals[token] = mass / totals[token]
            if token + 1 < start + length:
                before[token + 1] = marginals[token]
        after = np.ones(len(moves))
        for token in range(start + length - 1, start - 1, -1):
            marginals[token] *= after
            arriving[token] = odds[token] * after / totals[token]
            after = moves @ arriving[token]
        start += length
    return np.log(totals).sum(), marginals, moves * (before.T @ arriving)


def _log_normaliser(scores: torch.Tensor, lengths: np.ndarray, transitions: torch.Tensor) -> torch.Tensor:
    tops = scores.detach().amax(1, keepdim=True)
    odds, moves = ((tensor.detach().double().exp().numpy()) for tensor in (scores - tops, transitions))
    value, *gradients = _forward_backward(odds, lengths, moves)
    linear = sum(
        (x * torch.from_numpy(slope).float()).sum() for x, slope in zip((scores, transitions), gradients)
    )
    return linear + (value + tops.sum() - linear).detach()


@Model.register("crf_tagger", exist_ok=True)
class QuickCrfTagger(CrfTagger):
    """It needs `tagged_corpus`, and decodes only on dev, where it is scored as the transducers are."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        if (
            options.get("label_weights")
            or self.ignore_loss_on_o_tags
            or not self.include_start_end_transitions
        ):
            raise ValueError("benchmarks.quick_crf has crf_tagger's default loss only.")
        self._metric = TaggingMetric(marks_spans(self.vocab), per_type=False)

    @overrides(check_signature=False)
    def forward(self, tokens: TextFieldTensors, tags: torch.Tensor, metadata: list[Any]) -> dict[str, Any]:
        modules = self.text_field_embedder, self.encoder, self._feedforward, self.tag_projection_layer._module
        dropout = self.dropout.p if self.dropout and self.training else 0.0
        scores, lengths = Transcription(*modules, stateful_modules(self))(tokens, dropout)
        if not self.training:
            layer = halves(self)[1]
            used = label_indices(self, layer.labels)
            self._metric(layer.flat_decode(scores[:, used], lengths).tags, [row["tags"] for row in metadata])
        return {"loss": self._loss(scores, lengths, unpadded(tags, lengths))}

    def _loss(self, scores: torch.Tensor, lengths: np.ndarray, gold: torch.Tensor) -> torch.Tensor:
        first, last = torch.from_numpy(lengths.cumsum() - lengths), torch.from_numpy(lengths.cumsum() - 1)
        for places, ends in ((first, self.crf.start_transitions), (last, self.crf.end_transitions)):
            scores = scores.index_add(0, places, ends.expand(len(places), -1))
        moves = self.crf.transitions[gold, gold.roll(-1)].index_fill(0, last, 0)
        gold_score = scores.gather(1, gold[:, None]).sum() + moves.sum()
        return _log_normaliser(scores, lengths, self.crf.transitions) - gold_score

    @overrides
    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        return self._metric.get_metric(reset)
