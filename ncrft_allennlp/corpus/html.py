"""Tagged sentences as one self-contained web page."""

from collections.abc import Iterable, Mapping
from html import escape
from itertools import accumulate
from typing import Any, TextIO

_DOUBTFUL_BELOW = 0.8

_HEAD = f"""<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Tagged text</title>
<style>
:root {{ color-scheme: light dark; --fill: 88%; --ink: 24%; }}
@media (prefers-color-scheme: dark) {{ :root {{ --fill: 20%; --ink: 82%; }} }}
body {{ font: 16px/2.1 system-ui, sans-serif; max-width: 64rem; margin: 1.5rem auto; padding: 0 1rem; }}
header, .about, li::marker {{ color: GrayText; font-size: 13px; }}
ol {{ padding-left: 3rem; }}
li {{ padding: .5rem 0; border-top: 1px solid #8884; overflow-wrap: anywhere; }}
p {{ margin: 0; white-space: pre-wrap; }}
.about {{ line-height: 1.5; }}
mark {{ background: hsl(var(--hue) 70% var(--fill)); color: inherit; padding: .15em .3em;
  border: 1px solid transparent; border-radius: .3em; print-color-adjust: exact; }}
mark.doubtful {{ border: 1px dashed hsl(var(--hue) 70% var(--ink)); }}
small {{ display: inline-block; margin: 0 .1em 0 .5em; color: hsl(var(--hue) 70% var(--ink));
  font-size: 11px; line-height: 1.4; user-select: none; }}
p:dir(rtl) small {{ margin: 0 .5em 0 .1em; }}
.tags mark {{ display: inline-block; margin: .15em 0; line-height: 1.4; text-align: center; }}
p.tags small {{ display: block; margin: 0; }}
</style>
</head>
<body>
<header>Each label has its confidence. Dashed borders mark those below {_DOUBTFUL_BELOW:.0%}.</header>
<ol>
"""
_FOOT = "</ol>\n</body>\n</html>\n"

_Result = Mapping[str, Any]


class _Hues(dict[str, int]):
    """A hue for each label. Steps of the golden angle keep each new one far from those before it."""

    def __missing__(self, label: str) -> int:
        return self.setdefault(label, (210 + 137 * len(self)) % 360)


def write_html(results: Iterable[_Result], out: TextIO) -> None:
    """Write each result as it arrives: its spans highlighted, or each token's tag if tags mark no spans."""
    out.write(_HEAD)
    hues = _Hues()
    for result in results:
        if result["spans"] or all(tag == "O" for tag in result["tags"]):
            paragraph = f'<p dir="auto">{_with_spans(result, hues)}</p>'
        else:
            paragraph = f'<p dir="auto" class="tags">{_with_tags(result, hues)}</p>'
        out.write(f"<li>{paragraph}{_about(result)}</li>\n")
    out.write(_FOOT)


def _with_spans(result: _Result, hues: _Hues) -> str:
    text, bounds = _text_and_bounds(result)
    parts, done = [], 0
    for span, (start, end) in zip(result["spans"], bounds):
        parts.append(escape(text[done:start]))
        parts.append(_mark(text[start:end], span["label"], span.get("confidence"), hues))
        done = end
    return "".join([*parts, escape(text[done:])])


def _text_and_bounds(result: _Result) -> tuple[str, list[tuple[int, int]]]:
    """The raw text if that is what was tagged, else the tokens; and where each span lies in it."""
    spans, tokens = result["spans"], result["tokens"]
    bounds = [(span.get("start_char", 0), span.get("end_char", 0)) for span in spans]
    for text in (result.get("text"), result.get("sentence")):
        # Beside tokens, these keys may hold anything.
        if not (isinstance(text, str) and tokens and tokens[0] in text and tokens[-1] in text):
            continue
        if all(text[start:end] == span["text"] for span, (start, end) in zip(spans, bounds)):
            return text, bounds
    starts = [0, *accumulate(len(token) + 1 for token in tokens)]
    return " ".join(tokens), [(starts[span["start"]], starts[span["end"]] - 1) for span in spans]


def _with_tags(result: _Result, hues: _Hues) -> str:
    confidences = result.get("tag_confidences") or [None] * len(result["tokens"])
    return " ".join(_mark(*row, hues) for row in zip(result["tokens"], result["tags"], confidences))


def _mark(text: str, label: str, confidence: float | None, hues: _Hues) -> str:
    doubtful = ' class="doubtful"' if confidence is not None and confidence < _DOUBTFUL_BELOW else ""
    figure = "" if confidence is None else f" {confidence:.0%}"
    return (
        f'<mark{doubtful} style="--hue:{hues[label]}">{escape(text)}'
        f'<small dir="ltr"><b dir="auto">{escape(label)}</b>{figure}</small></mark>'
    )


def _about(result: _Result) -> str:
    facts = [f"<bdi>{escape(str(result['id']))}</bdi>"] if "id" in result else []
    if result.get("probability") is not None and result["tokens"]:
        facts.append(f"whole sequence {result['probability']:.0%}")
    return f'<div class="about">{" · ".join(facts)}</div>' if facts else ""
