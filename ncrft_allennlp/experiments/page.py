"""The report as one self-contained web page."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

from ncrft_allennlp.experiments.mistakes import confusion_matrices, disagreements
from ncrft_allennlp.experiments.outcomes import Evaluation
from ncrft_allennlp.experiments.plots import calibration_plot, colour, learning_curves
from ncrft_allennlp.experiments.report import Json
from ncrft_allennlp.experiments.tables import Table, notes, score_table, size_of, type_table

_HEAD = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Comparison</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 1.5rem auto; padding: 0 1rem;
  color: #111; background: #fff; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc; }
p, figcaption, .dispute th { color: #555; }
code { overflow-wrap: anywhere; }
img { max-width: 100%; }
figure { margin: 0; }
figcaption span { margin-right: 1.2em; white-space: nowrap; }
.wide { overflow-x: auto; display: flex; flex-wrap: wrap; gap: 2rem; align-items: start; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
caption { font-weight: bold; }
th, td { padding: .25em .6em; text-align: right; }
.figures tr { border-bottom: 1px solid #ddd; }
.figures td { white-space: nowrap; }
.figures tr > :first-child { text-align: left; }
.matrix { font-size: 12px; }
.matrix td { padding: .3em; min-width: 2.2em; text-align: center; }
.matrix th[scope=col] { vertical-align: bottom; text-align: center; }
.matrix th span { writing-mode: vertical-rl; rotate: 180deg; }
.dispute { width: 100%; border-top: 1px solid #ccc; margin-top: .8em; }
.dispute th { width: 11em; font-size: 13px; font-weight: normal; vertical-align: baseline; }
.dispute td { text-align: start; line-height: 1.8; overflow-wrap: anywhere; vertical-align: baseline; }
mark { background: #dbeaf5; padding: .1em .25em; border-radius: .25em; }
mark.wrong { background: #fde5dc; outline: 1px solid #c33; }
small { margin: 0 .1em 0 .4em; font-size: 10px; font-weight: bold; unicode-bidi: isolate; }
</style>
</head>
<body>
<h1>Comparison</h1>
"""


def as_page(report: Json, evaluations: Sequence[Evaluation]) -> str:
    parts = [f"<p><code>{escape(report['command'])}</code></p>"]
    for data in report["sets"]:
        parts += [f"<h2>Scores on {escape(data['name'])}</h2>", f"<p>{size_of(data)}</p>"]
        parts.append(_table(score_table(report, data)))
    parts.append(f"<p>{notes(report)}</p>")
    if curves := learning_curves(report):
        parts.append("<h2>Learning curves</h2>")
        parts.append("<p>Thin lines are seeds and thick ones their mean. A large dot starts a new stage.</p>")
        parts.append(_figure(curves, "Dev score by epoch", report))
    for data, evaluation in zip(report["sets"], evaluations):
        parts += _details(report, data, evaluation)
    return _HEAD + "\n".join(parts) + "\n</body>\n</html>\n"


def _details(report: Json, data: Json, evaluation: Evaluation) -> list[str]:
    answers = "spans" if evaluation.reference.has_spans else "tags"
    return [
        f"<h2>Details on {escape(data['name'])}</h2>",
        _table(type_table(data)),
        "<h3>Confusions</h3>",
        f"<p>Rows are gold {answers}, and columns what was predicted on just those tokens, per run.</p>",
        f'<div class="wide">{confusion_matrices(evaluation)}</div>',
        "<h3>Calibration</h3>",
        f"<p>Predicted {answers} in ten bins of equal count. Below the diagonal is overconfident.</p>",
        _figure(calibration_plot(evaluation), "Share correct by confidence", report),
        "<h3>Disagreements</h3>",
        disagreements(evaluation),
    ]


def _table(table: Table) -> str:
    rows = (
        "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th", *["td"] * len(table)], table)
    )
    return f'<div class="wide"><table class="figures"><tr>{"</tr><tr>".join(rows)}</tr></table></div>'


def _figure(svg: bytes, description: str, report: Json) -> str:
    legend = " ".join(
        f'<span><b style="color:{colour(index)}">■</b> {escape(name)}</span>'
        for index, name in enumerate(report["training"])
    )
    image = f'<img alt="{description}" src="data:image/svg+xml;base64,{b64encode(svg).decode()}">'
    return f"<figure>{image}<figcaption>{legend}</figcaption></figure>"
