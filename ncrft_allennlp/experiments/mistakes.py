"""The parts of the web page that show mistakes: confusion matrices, and sentences in dispute."""

from collections import Counter
from collections.abc import Sequence
from html import escape

from ncrft_allennlp.corpus.scoring import Tags, is_judged
from ncrft_allennlp.experiments.outcomes import Evaluation, Outcome, units

_MOST_LABELS, _MOST_SENTENCES = 20, 100
# Rows and columns that are no label. Being numbers, they cannot clash with one.
_OTHER, _NO_SPAN = 0, 1
_HEADINGS = {_OTHER: "<i>other</i>", _NO_SPAN: "<i>no span</i>"}


def confusion_matrices(evaluation: Evaluation) -> str:
    """Each system's mean counts per run, on one scale of colour, for the labels with the most errors."""
    totals = {name: _summed(outcomes) for name, outcomes in evaluation.outcomes.items()}
    labels = _most_confused(sum(totals.values(), Counter()))
    means = {name: _means(totals[name], labels, len(runs)) for name, runs in evaluation.outcomes.items()}
    used = {key for counts in means.values() for pair in counts for key in pair}
    keys: list[str | int] = [*labels, *(key for key in (_OTHER, _NO_SPAN) if key in used)]
    errors = [count for counts in means.values() for (gold, found), count in counts.items() if gold != found]
    return "".join(_matrix(name, counts, keys, max(errors, default=1)) for name, counts in means.items())


def _summed(outcomes: Sequence[Outcome]) -> Counter:
    return sum((outcome.confusions for outcome in outcomes), Counter())


def _most_confused(counts: Counter) -> list[str]:
    errors: Counter[str] = Counter()
    for pair, count in counts.items():
        errors.update({label: count * (pair[0] != pair[1]) for label in pair if label is not None})
    return sorted(label for label, _ in errors.most_common(_MOST_LABELS))


def _means(counts: Counter, labels: list[str], runs: int) -> Counter:
    sums: Counter = Counter()
    for pair, count in counts.items():
        keys = (_NO_SPAN if label is None else label if label in labels else _OTHER for label in pair)
        sums[tuple(keys)] += count
    return Counter({pair: count / runs for pair, count in sums.items()})


def _matrix(name: str, counts: Counter, keys: Sequence[str | int], worst: float) -> str:
    headings = [escape(key) if isinstance(key, str) else _HEADINGS[key] for key in keys]
    rows = ["<td></td>" + "".join(f'<th scope="col"><span>{heading}</span></th>' for heading in headings)]
    for gold, heading in zip(keys, headings):
        cells = (_cell(counts[gold, found], gold == found, worst) for found in keys)
        rows.append(f'<th scope="row">{heading}</th>{"".join(cells)}')
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table class="matrix"><caption>{escape(name)}</caption>{body}</table>'


def _cell(count: float, is_diagonal: bool, worst: float) -> str:
    fill = "#0001" if is_diagonal else f"rgb(213 94 0 / {0.7 * (count / worst) ** 0.5:.2f})"
    return f'<td style="background:{fill}">{f"{count:.1f}".removesuffix(".0") if count else ""}</td>'


def disagreements(evaluation: Evaluation) -> str:
    """Each system answers with the tags that most of its runs gave."""
    answers = {name: _usual_answers(outcomes) for name, outcomes in evaluation.outcomes.items()}
    disputed = [at for at, given in enumerate(zip(*answers.values())) if len(set(given)) > 1]
    count = min(len(disputed), _MOST_SENTENCES)
    shown = [disputed[step * len(disputed) // count] for step in range(count)]
    summary = f"The systems disagree on {len(disputed):,} sentences."
    if count < len(disputed):
        summary += f" Here are {count}, evenly spaced through the file."
    if shown:
        summary += " Each system gives its commonest answer over seeds. Mistakes are outlined in red."
    return f"<p>{summary}</p>" + "".join(_dispute(evaluation, answers, at) for at in shown)


def _usual_answers(outcomes: Sequence[Outcome]) -> list[tuple[str, ...]]:
    by_sentence = zip(*(outcome.predictions.tags for outcome in outcomes))
    return [Counter(map(tuple, given)).most_common(1)[0][0] for given in by_sentence]


def _dispute(evaluation: Evaluation, answers: dict[str, list[tuple[str, ...]]], at: int) -> str:
    reference = evaluation.reference
    tokens, gold = reference.tokens[at], reference.gold[at]
    lines: list[tuple[str, Tags]] = [(f"gold, sentence {at + 1}", gold)]
    lines += [(name, tags[at]) for name, tags in answers.items()]
    if not reference.has_spans:
        lines = _only_where_they_differ(lines)
    rows = (
        f'<tr><th scope="row">{escape(name)}</th>'
        f'<td dir="auto">{_marked(tokens, tags, gold, reference.has_spans)}</td></tr>'
        for name, tags in lines
    )
    return f'<table class="dispute">{"".join(rows)}</table>'


def _only_where_they_differ(lines: list[tuple[str, Tags]]) -> list[tuple[str, Tags]]:
    differs = [len(set(column)) > 1 for column in zip(*(tags for _, tags in lines))]
    return [(name, [tag if keep else None for tag, keep in zip(tags, differs)]) for name, tags in lines]


def _marked(tokens: list[str], tags: Tags, gold: Tags, has_spans: bool) -> str:
    words, wanted = [escape(token) for token in tokens], set(units(gold, has_spans))
    for unit in units(tags, has_spans):
        is_wrong = unit not in wanted and is_judged(unit, gold, has_spans)
        words[unit.start] = ('<mark class="wrong">' if is_wrong else "<mark>") + words[unit.start]
        words[unit.end - 1] += f"<small>{escape(unit.label)}</small></mark>"
    return " ".join(words)
