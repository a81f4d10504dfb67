"""Rewrite the manual's accuracy tables and the README's plot from the records in docs/records.

A page asks for a table with a line `<!-- KIND: RECORD... -->`, and gets it in the paragraph below.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from ncrft_allennlp.experiments.markdown import as_table
from ncrft_allennlp.experiments.report import Json
from ncrft_allennlp.experiments.tables import Table, score_table

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "README.md", ROOT / "docs" / "results.md"
PLOT = ROOT / "docs" / "errors_removed.svg"
TITLES = {
    "ner": "CoNLL-2003",
    "ner_bert": "CoNLL-2003, frozen BERT",
    "chunking": "CoNLL-2000",
    "ner_dutch": "Dutch NER",
    "pos": "POS, UD EWT",
    "citations": "AnyStyle",
    "slots": "SNIPS",
    "addresses": "usaddress",
}
_SCORE_COLUMNS = 8  # The later ones hold times, which were not taken on an idle machine.


def _sets(names: list[str]) -> Iterator[tuple[str, Json, Json]]:
    """Each test file's title, its record, and its part of that."""
    for name in names:
        record = json.loads((ROOT / "docs" / "records" / f"{name}.json").read_text("utf-8"))
        for data in record["sets"]:
            parts = [TITLES.get(name), data["name"] if len(record["sets"]) > 1 else None]
            yield ", ".join(filter(None, parts)) or data["name"], record, data


def scores(names: list[str]) -> Table:
    """Every system, as `ncrft compare` reports it."""
    rows: Table = []
    for title, record, data in _sets(names):
        header, *systems = (row[:_SCORE_COLUMNS] for row in score_table(record, data))
        rows += [["" if index else title, *row] for index, row in enumerate(systems)]
    return [["Test set", *header[:2], "Mean ± s.d.", *header[3:]], *rows]


def headline(names: list[str]) -> Table:
    rows = [["Test set", "Seeds", "crf_tagger", "ncrf_transducer", "Errors removed", "p"]]
    for title, record, data in _sets(names):
        systems = {row[0]: row for row in score_table(record, data)}
        ours = systems["ncrf_transducer"]
        seeds = " and ".join(dict.fromkeys([systems["crf_tagger"][1], ours[1]]))
        rows.append([title, seeds, systems["crf_tagger"][2], ours[2], ours[7], ours[6]])
    return rows


def calibration(names: list[str]) -> Table:
    pair = "crf_tagger", "ncrf_transducer"
    rows = [
        [title, *(f"{data['systems'][name]['calibration_error']:.3f}" for name in pair)]
        for title, _, data in _sets(names)
    ]
    return [["Test set", *pair], *rows]


def rewritten(page: str) -> str:
    def fill(match: re.Match[str]) -> str:
        table = {"scores": scores, "headline": headline, "calibration": calibration}[match[2]](
            match[3].split()
        )
        return f"{match[1]}\n\n{as_table(table)}\n"

    return re.sub(r"(<!-- (\w+): ([\w ]+) -->)\n\n(?:\|.*\n)*", fill, page)


def plot() -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    axes = Figure(figsize=(7, 3.4), layout="constrained").subplots()
    for title, _, data in _sets(list(TITLES)):
        errors = 100 - data["systems"]["crf_tagger"]["mean"]
        against = data["systems"]["ncrf_transducer"]["against_baseline"]
        axes.plot([100 * end / errors for end in against["interval"]], [title] * 2, color="#0072b2")
        axes.plot(against["errors_removed"], title, "o", color="#0072b2")
    axes.axvline(0, color="black", lw=0.8)
    axes.set(xlabel="crf_tagger's errors that the transducer removes, % (95% interval)")
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fixed"}):
        axes.figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    plot()
    for path in PAGES:
        path.write_text(rewritten(path.read_text("utf-8")), "utf-8")
