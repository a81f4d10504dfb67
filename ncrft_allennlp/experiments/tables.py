"""The report's tables and notes as plain text, which the Markdown and the web page both set."""

from ncrft_allennlp.experiments.report import Json
from ncrft_allennlp.experiments.significance import CONFIDENCE

Table = list[list[str]]  # the header, then the rows
_ABSENT = "–"


def _figure(value: float | None, form: str, unit: str = "") -> str:
    return _ABSENT if value is None else format(value, form) + unit


def _duration(seconds: float | None) -> str:
    if seconds is not None and seconds >= 120:
        return f"{seconds / 60:.1f} min"
    return _figure(seconds, ".1f", " s")


def _comparison(against: Json | None) -> list[str]:
    if against is None:
        return ["baseline", "", "", ""]
    interval, p_value = against["interval"], against["p_value"]
    return [
        f"{against['difference']:+.2f}",
        f"{interval[0]:+.2f} to {interval[1]:+.2f}" if interval else _ABSENT,
        "<0.001" if p_value is not None and p_value < 0.001 else _figure(p_value, ".3f"),
        _figure(against["errors_removed"], ".1f", "%"),
    ]


def score_table(report: Json, data: Json) -> Table:
    header = ["System", "Seeds", f"Mean {data['metric']} ± s.d.", "Max", "Difference"]
    header += [f"{CONFIDENCE:.0%} interval", "p", "Errors removed", "Calibration error"]
    rows = [
        [
            name,
            str(system["seeds"]),
            f"{system['mean']:.2f}" + ("" if system["std"] is None else f" ± {system['std']:.2f}"),
            f"{system['max']:.2f}",
            *_comparison(system["against_baseline"]),
            _figure(system["calibration_error"], ".3f"),
            _duration(report["training"][name]["seconds"]),
            f"{data['tokens'] / system['tagging_seconds']:,.0f}",
        ]
        for name, system in data["systems"].items()
    ]
    return [[*header, "Training", "Tagging, tokens/s"], *rows]


def type_table(data: Json) -> Table:
    systems, counts = data["systems"], data["gold_types"]
    labels = {label for system in systems.values() for label in system["types"]}
    rows = [
        [
            label,
            f"{counts.get(label, 0):,}",
            *(_figure(each["types"].get(label), ".2f") for each in systems.values()),
        ]
        for label in sorted(labels, key=lambda label: (-counts.get(label, 0), label))
    ]
    return [["F1 by type", "In gold", *systems], *rows]


def size_of(data: Json) -> str:
    return f"{data['sentences']:,} sentences, {data['tokens']:,} tokens."


def notes(report: Json) -> str:
    seeds = [len(system["runs"]) for system in report["training"].values()]
    if max(seeds) == 1:
        scope = "With one seed, intervals and p-values cover the sentences only: other seeds may differ more."
    else:
        scope = "Intervals and p-values cover both seeds and sentences."
        if min(seeds) == 1:
            scope += " A system with one seed is taken to vary as much as the one it is compared with."
        if seeds.count(1) > 1:
            scope += " Between two such systems, only the sentences are covered."
    return f"{scope} They are not corrected for the number of comparisons. Times are per run, on one thread."
