"""What a user can say about how a file is to be read."""

import re
from dataclasses import dataclass

from ncrft_allennlp.corpus.schemes import scheme_named
from ncrft_allennlp.errors import UserError

AUTO = "auto"
DEFAULT_COLUMN = AUTO
PLAIN = "plain"  # tags that mark no spans
VERBATIM = "verbatim"  # plain tags, of which `?` is one
FORMATS = ("conll", "conllu", "csv", "tsv", "jsonl", "text")
_OTHER_FORMAT_NAMES = {"columns": "conll", "json": "jsonl", "txt": "text"}


@dataclass(frozen=True)
class ReadOptions:
    """A column is a number from 0 (negative from the end), or a header's or JSON key's name."""

    encoding: str = "utf-8"
    token_column: int | str = DEFAULT_COLUMN
    tag_column: int | str | None = DEFAULT_COLUMN  # None: the file has no tags
    scheme: str = AUTO
    format: str = AUTO

    def __post_init__(self) -> None:
        # Configs and command lines spell these in many ways; the readers see one.
        usual = {
            "encoding": _encoding_named(self.encoding or "utf-8"),
            "token_column": DEFAULT_COLUMN if self.token_column is None else _column(self.token_column),
            "tag_column": None
            if str(self.tag_column).lower() in ("none", "null")
            else _column(self.tag_column),
            "scheme": scheme_named(str(self.scheme or AUTO), others=(PLAIN, VERBATIM, AUTO)),
            "format": _format_named(str(self.format or AUTO)),
        }
        for name, value in usual.items():
            object.__setattr__(self, name, value)


def _encoding_named(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError, TypeError):
        raise UserError(f"Unknown encoding {name!r}. Try utf-8, latin-1, cp1252 or utf-16-le.") from None
    return name


def _column(value: object) -> int | str:
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise UserError(f"A column is a number from 0 or a name, not {value!r}.")
    return int(value) if re.fullmatch(r"-?[0-9]{1,9}", str(value)) else value


def _format_named(name: str) -> str:
    usual = _OTHER_FORMAT_NAMES.get(name.lower(), name.lower())
    if usual not in (*FORMATS, AUTO):
        raise UserError(f"Unknown format {name!r}. Choose from {', '.join(FORMATS)}.")
    return usual
