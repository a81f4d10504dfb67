"""Writing the report in its three forms."""

from collections.abc import Sequence
from pathlib import Path

from ncrft_allennlp.experiments.files import write_text
from ncrft_allennlp.experiments.markdown import as_markdown
from ncrft_allennlp.experiments.outcomes import evaluate
from ncrft_allennlp.experiments.page import as_page
from ncrft_allennlp.experiments.planning import baseline_first
from ncrft_allennlp.experiments.report import Json, as_json, make_report
from ncrft_allennlp.experiments.runs import EvaluationSet, System


def publish(systems: Sequence[System], sets: Sequence[EvaluationSet], command: str, stem: Path) -> Json:
    """Score finished runs from their stored predictions, into `stem` with .json, .md and .html."""
    systems = baseline_first(systems)
    evaluations = [evaluate(systems, data) for data in sets]
    report = make_report(systems, evaluations, command)
    write_text(as_json(report), Path(f"{stem}.json"))
    write_text(as_markdown(report), Path(f"{stem}.md"))
    write_text(as_page(report, evaluations), Path(f"{stem}.html"))
    return report
