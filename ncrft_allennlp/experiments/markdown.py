"""The report as Markdown."""

import re

from ncrft_allennlp.experiments.report import Json
from ncrft_allennlp.experiments.tables import Table, notes, score_table, size_of, type_table

# An underscore inside a word has no meaning, and our own names are full of them.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def as_markdown(report: Json) -> str:
    blocks = ["# Comparison", "    " + " ".join(report["command"].splitlines()), notes(report)]
    for data in report["sets"]:
        blocks += [f"## {_text(data['name'])}", size_of(data)]
        blocks += [as_table(score_table(report, data)), as_table(type_table(data))]
    return "\n\n".join(blocks) + "\n"


def _text(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", " ".join(text.splitlines()))


def as_table(table: Table) -> str:
    header, *rows = [[_text(cell) for cell in row] for row in table]
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
