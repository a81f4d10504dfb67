"""The report as JSON: every figure of the tables and each run behind it, with no corpus text."""

import json
import re
from collections.abc import Sequence
from statistics import fmean, stdev
from typing import Any

from ncrft_allennlp.experiments.calibration import calibration_error
from ncrft_allennlp.experiments.configs import without_seeds
from ncrft_allennlp.experiments.files import read_json
from ncrft_allennlp.experiments.outcomes import Evaluation, Outcome, tally
from ncrft_allennlp.experiments.provenance import portable, versions
from ncrft_allennlp.experiments.runs import System
from ncrft_allennlp.experiments.significance import difference

Json = dict[str, Any]


def make_report(systems: Sequence[System], evaluations: Sequence[Evaluation], command: str) -> Json:
    """The first system is the baseline. Scores are percentages."""
    current = versions()
    return {
        "command": command,
        "versions": current,
        "baseline": systems[0].name,
        "sets": [_set_record(systems, evaluation) for evaluation in evaluations],
        "training": {system.name: _training_record(system, current) for system in systems},
    }


def as_json(report: Json) -> str:
    """Indented, but with each list of numbers on one line."""
    text = json.dumps(rounded(report), indent=1, ensure_ascii=False)
    return re.sub(r"\[\n[-+\d.e,\s]+\]", lambda match: json.dumps(json.loads(match[0])), text) + "\n"


def rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: rounded(part) for key, part in value.items()}
    if isinstance(value, list):
        return [rounded(part) for part in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def mean_of(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _training_record(system: System, current: dict[str, str]) -> Json:
    runs = [{"seed": run.seed, **read_json(run.record)} for run in system.runs]
    for run in runs:
        if run["versions"]:
            run["versions"] = {
                name: used for name, used in run["versions"].items() if used != current.get(name)
            }
    return {
        "model": system.model_type,
        "seconds": mean_of([run["training_seconds"] for run in runs]),
        "runs": runs,
        "config": portable(without_seeds(system.runs[0].config)),
    }


def _set_record(systems: Sequence[System], evaluation: Evaluation) -> Json:
    reference, baseline = evaluation.reference, evaluation.outcomes[systems[0].name]
    records = {}
    for system in systems:
        outcomes = evaluation.outcomes[system.name]
        records[system.name] = {
            **_summary(outcomes),
            "against_baseline": None if outcomes is baseline else _against(outcomes, baseline),
            "runs": [{"seed": run.seed, **_run_record(each)} for run, each in zip(system.runs, outcomes)],
            "types": _type_scores(outcomes),
        }
    scorer = baseline[0].scorer
    return {
        "name": evaluation.data.name,
        "digest": evaluation.data.key,
        "metric": "F1" if reference.has_spans else "accuracy",
        "sentences": len(reference.tokens),
        "tokens": sum(map(len, reference.tokens)),
        "gold_types": {label: scorer.totals(label)[0] for label in scorer.types() if scorer.totals(label)[0]},
        "systems": records,
    }


def _run_record(outcome: Outcome) -> Json:
    return {
        "score": 100 * float(tally([outcome]).scores()[0]),
        "gold_found_correct": list(outcome.scorer.totals()),
        "sequence_accuracy": 100 * outcome.scorer.metrics()["sequence-accuracy"],
        "calibration_error": calibration_error(outcome.confidences, outcome.correct),
        "tagging_seconds": outcome.predictions.seconds,
    }


def _summary(outcomes: Sequence[Outcome]) -> Json:
    runs = [_run_record(outcome) for outcome in outcomes]
    scores = [run["score"] for run in runs]
    return {
        "seeds": len(runs),
        "mean": fmean(scores),
        "std": stdev(scores) if len(scores) > 1 else None,
        "max": max(scores),
        **{key: mean_of([run[key] for run in runs]) for key in ("calibration_error", "tagging_seconds")},
    }


def _against(outcomes: Sequence[Outcome], baseline: Sequence[Outcome]) -> Json:
    found = difference(tally(outcomes), tally(baseline))
    errors = 1 - float(tally(baseline).scores().mean())
    return {
        "difference": 100 * found.estimate,
        "interval": [100 * end for end in found.interval] if found.interval else None,
        "p_value": found.p_value,
        "errors_removed": 100 * found.estimate / errors if errors > 0 else None,
    }


def _type_scores(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Each type's F1, averaged over runs."""
    labels = sorted({label for outcome in outcomes for label in outcome.scorer.types()})
    return {label: fmean(_f1(*each.scorer.totals(label)) for each in outcomes) for label in labels}


def _f1(gold: int, found: int, correct: int) -> float:
    return 200 * correct / max(gold + found, 1)
