"""Fitting the temperature that makes confidences honest."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from allennlp.data import DataLoader
from allennlp.nn.util import dist_reduce_sum
from scipy.optimize import minimize_scalar

from ncrft_allennlp.corpus import Span, spans_of
from ncrft_allennlp.corpus.scoring import is_judged
from ncrft_allennlp.plugin.models.transducers import NcrfTransducer
from ncrft_allennlp.transducer import Decoded

_TEMPERATURES = 0.5, 8.0
# With fewer mistakes than this, dev cannot say how often the model errs.
_LEAST_MISTAKES = 5
_MOST_TOKENS = 200_000


def _outcomes(
    decoded: Decoded, gold: Sequence[Sequence[str | None]], spans: bool
) -> Iterator[tuple[float, bool]]:
    """Each predicted span's confidence, or each plain tag's, and whether it is right, if known."""
    if spans:
        for found, tags in zip(decoded.spans, gold):
            wanted = set(spans_of(tags))
            for start, end, label, confidence in found:
                if is_judged(Span(start, end, label), tags):
                    yield confidence, (start, end, label) in wanted
    else:
        for sentence in zip(decoded.tag_confidences, decoded.tags, gold):
            yield from ((chance, tag == right) for chance, tag, right in zip(*sentence) if right is not None)


def calibrate(model: NcrfTransducer, dev: DataLoader) -> float:
    """Set the temperature that minimises the confidences' squared error on dev. It changes no tag."""
    layer, batches, tokens = model.eval().transducer, [], 0
    with torch.no_grad():
        for batch in dev:
            emissions, lengths = model.emissions(batch["tokens"])
            batches.append(
                (emissions.cpu(), lengths, model.gold_tags(batch["tags"], lengths, batch.get("metadata")))
            )
            if (tokens := tokens + len(emissions)) > _MOST_TOKENS:
                break

    def outcomes(temperature: float) -> np.ndarray:
        layer.temperature.fill_(temperature)
        pairs = [
            pair
            for emissions, lengths, gold in batches
            for pair in _outcomes(layer.flat_decode(emissions, lengths), gold, layer.labels.has_spans)
        ]
        return np.array(pairs, float).reshape(-1, 2).T

    def error(log_temperature: float) -> float:
        confidences, right = outcomes(math.exp(log_temperature))
        return dist_reduce_sum(float(np.square(confidences - right).sum()))

    if dist_reduce_sum(int((outcomes(1.0)[1] == 0).sum())) >= _LEAST_MISTAKES:
        fit = minimize_scalar(error, bounds=np.log(_TEMPERATURES), method="bounded", options={"xatol": 0.03})
        layer.temperature.fill_(math.exp(fit.x))
    return float(layer.temperature)
