"""The web page's plots, as SVG. They hold none of the user's text: the page sets their legends."""

import io
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from typing import Any

import numpy as np

from ncrft_allennlp.experiments.calibration import reliability
from ncrft_allennlp.experiments.outcomes import Evaluation
from ncrft_allennlp.experiments.report import Json, mean_of

_COLOURS = ("#666666", "#e69f00", "#0072b2", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7b3294")


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def learning_curves(report: Json) -> bytes | None:
    """Each run's dev score, thin, and each system's mean. A dot marks the first epoch of a later stage."""
    systems = [[run for run in each["runs"] if run["dev_curve"]] for each in report["training"].values()]
    if not any(systems):
        return None
    axes = _axes("Epoch", f"Dev {report['sets'][0]['metric']}")
    for index, runs in enumerate(systems):
        for run in runs:
            starts = [at for at in accumulate(run["stage_epochs"]) if at < len(run["dev_curve"])]
            _curve(
                axes, run["dev_curve"], color=colour(index), lw=0.8, alpha=0.4, marker="o", markevery=starts
            )
        mean = [mean_of(epoch) for epoch in zip_longest(*(run["dev_curve"] for run in runs))]
        _curve(axes, mean, color=colour(index), lw=2, marker=".")
    axes.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)
    _zoom_past_the_start(axes, [run["dev_curve"] for runs in systems for run in runs])
    return _svg(axes)


def calibration_plot(evaluation: Evaluation) -> bytes:
    """All of a system's runs together. The diagonal is perfect."""
    axes = _axes("Confidence", "Share correct")
    for index, outcomes in enumerate(evaluation.outcomes.values()):
        confidences = [value for outcome in outcomes for value in outcome.confidences]
        bins = reliability(confidences, [value for outcome in outcomes for value in outcome.correct])
        points = [each.confidence for each in bins], [each.accuracy for each in bins]
        axes.plot(*points, color=colour(index), marker="o", markersize=4)
    limits = max(min(axes.get_xlim()[0], axes.get_ylim()[0]), -0.02), 1.0
    axes.plot(limits, limits, color="black", lw=0.8, linestyle=":")
    return _svg(axes)


def _curve(axes: Any, scores: Sequence[float | None], **style: Any) -> None:
    axes.plot(range(1, len(scores) + 1), scores, **style)


def _zoom_past_the_start(axes: Any, curves: Sequence[Sequence[float]]) -> None:
    """The first epochs of a long run would flatten the rest."""
    if min(map(len, curves)) >= 10:
        later = np.concatenate([curve[len(curve) // 5 :] for curve in curves])
        margin = max(np.ptp(later), 0.5)
        axes.set_ylim(later.min() - margin / 2, max(map(max, curves)) + margin / 10)


def _axes(across: str, up: str) -> Any:
    from matplotlib.figure import Figure

    axes = Figure(figsize=(6.4, 3.6), layout="constrained").subplots()
    axes.set(xlabel=across, ylabel=up)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Any) -> bytes:
    file = io.BytesIO()
    axes.figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
