"""What the names in a header row mean."""

import re
from collections.abc import Collection

PREDICTED = "predicted"

TOKEN_NAMES = ("token", "word", "form", "wordform", "tokentext", "term", "char", "character", "text")
_TAG_NAME = re.compile(
    r"(gold|true|ner?|bio(es)?|iob[12]?|entity|chunk|slot)?(tag|label)|gold|ner?|bio(es)?|iob[12]?"
    r"|(named)?entity(type)?|entitie|class|category|annotation|chunk|slot"
)
_POS_NAME = re.compile(r"[ux]?pos(tag)?|partofspeech")
_PREDICTION_NAME = re.compile(r"(pred|predicted|prediction|guess)(tag|label)?")
_SENTENCE_NAME = re.compile(r"(sentence|sent|sequence|seq|utterance)(id|idx|index|no|nr|num|number)?|sid")
_ID_NAME = re.compile(r"(doc|document|text|example|record|row|token|word)?(id|idx|index)|doc|document|no|nr")


def simplified(name: str) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def columns_named(header: list[str], names: Collection[str]) -> list[int]:
    """The columns that bear one of `names`, or its plural, in the order of `names`."""
    cells = [simplified(cell) for cell in header]
    return [column for name in names for column, cell in enumerate(cells) if cell in (name, name + "s")]


def tag_columns(header: list[str]) -> list[int]:
    return _matching(header, _TAG_NAME)


def pos_columns(header: list[str]) -> list[int]:
    return _matching(header, _POS_NAME)


def prediction_columns(header: list[str]) -> list[int]:
    return _matching(header, _PREDICTION_NAME)


def sentence_columns(header: list[str]) -> list[int]:
    return _matching(header, _SENTENCE_NAME)


def id_columns(header: list[str]) -> list[int]:
    return _matching(header, _ID_NAME)


def _matching(header: list[str], pattern: re.Pattern[str]) -> list[int]:
    cells = map(simplified, header)
    return [
        column
        for column, cell in enumerate(cells)
        if pattern.fullmatch(cell) or pattern.fullmatch(cell.removesuffix("s"))
    ]
