"""Raw text to token offsets, by the conventions of the corpus that a model was trained on.

A tokenizer is a mode and, in the mode ``words``, a set of named conventions and of extra abbreviations.
Its string form lists them, as in ``words abbreviations hyphens numbers tel.``. Archives hold that string,
so a name must keep its meaning.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import regex

from ncrft_allennlp.errors import UserError

MODES = ("words", "whitespace", "characters")

_SPACE = r"\s\x1c-\x1f\u200b\ufeff"
_WORD = r"[\w\p{N}]"
_IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_END = rf"(?!{_WORD})"
# What belongs to the character before it: marks, skin tones, flag tags, jamo and joined emoji.
_EXTENDER = r"[\p{M}\p{GCB=Extend}\p{GCB=SpacingMark}\p{GCB=V}\p{GCB=T}\u200d]"
_TAIL = rf"(?:{_EXTENDER}|(?<=\u200d)\p{{Extended_Pictographic}})*+"
_CHARACTER = rf"\p{{Regional_Indicator}}{{2}}|[^{_SPACE}]"

_CLITIC = rf"['’][sS]{_END}"
_NEGATION = rf"(?i:n['’]t){_END}"
_AUXILIARY = rf"['’](?i:re|ve|ll|d|m){_END}"
_ELISION = r"(?i:[cdjlmnst]|qu|jusqu|lorsqu|puisqu|all|dall|dell|nell|sull|un)['’]"
_PREFIX = r"(?i:anti|bi|co|counter|de|e|ex|inter|mid|mis|multi|neo|non|over|post|pre|pro|re|semi|sub|un|vice)"
_URL = rf"(?i:https?://|ftp://|www\.)[^{_SPACE}<>\"“”]*[\w/=#]"
_EMAIL = r"\w[\w.+\-]{0,63}+@[\w\-]++(?:\.[\w\-]++)+"
_EMOTICON = rf"(?:[:;=]['\-]?(?:\)+|\(+|[DPp])|<3){_END}"
_RUN = r"\.{2,}|-{2,}|[!?]{2,}|\*{2,}|={2,}|<{2,}|>{2,}|``|''"
_ABBREVIATION = regex.compile(r"\p{L}{1,12}\.")
_ENGLISH_ABBREVIATIONS = (
    "Mr. Mrs. Ms. Messrs. Dr. Prof. Rev. Sen. Rep. Gov. Gen. Col. Lt. Sgt. Capt. Jr. Sr. St. Mt. Ft. Ave. "
    "Blvd. Inc. Corp. Co. Ltd. Bros. Jan. Feb. Aug. Sept. Oct. Nov. Dec. Calif. Fla. vs. etc. Ph.D."
)
_MOST_LEARNED_ABBREVIATIONS = 20

# For each convention: tokens that show it, and tokens that are left when a corpus does without it.
_EVIDENCE = {
    "abbreviations": (r"\p{L}{1,4}\.|(?:\p{L}\.){2,}", r"Mrs?|Dr|Inc|Corp|vs|pp|[B-H]"),
    "ampersands": (r"\w+&\w+", r"&"),
    "apostrophes": (r"\w+['’]\w+", r"s|t|ll|ve"),
    "clitics": (_CLITIC, rf"\w+{_CLITIC}"),
    "contractions": (rf"{_NEGATION}|{_AUXILIARY}", rf"\w+(?:{_NEGATION}|{_AUXILIARY})"),
    "dots": (r"\p{L}+(?:\.\p{L}+)+\.?", r"com|org|www"),
    "elisions": (_ELISION, rf"{_ELISION}\w+|['’]"),
    "emoticons": (_EMOTICON, r"(?!)"),
    "handles": (r"[@#]\w+", r"[@#]"),
    "hyphens": (rf"(?!{_PREFIX}-)\w*\p{{L}}(?:-\w+)+", r"-"),
    "ideographs": (_IDEOGRAPH, rf"{_IDEOGRAPH}{{2,}}"),
    "numbers": (r"\d+(?:[.,:]\d+)+", r"0\d\d?"),
    "prefixes": (rf"{_PREFIX}-\w+", r"(?i:anti|non|pre|semi|multi)"),
    "runs": (_RUN, r"`"),
    "signs": (r"[+\-]\d[\d.,]*", r"[+\-]"),
    "slashed-numbers": (r"\d+(?:/\d+)+", r"/"),
    "slashed-words": (r"\p{L}+(?:/\p{L}+)+", r"/"),
    "urls": (rf"{_URL}|{_EMAIL}", r"https?|www"),
}
_TREEBANK = frozenset(_EVIDENCE) - {"elisions", "emoticons", "handles", "signs", "slashed-words"}


@dataclass(frozen=True)
class Tokenizer:
    """Splits raw text, by default as treebanks do, and never inside an emoji or before a combining mark."""

    mode: str = "words"
    conventions: frozenset[str] = _TREEBANK
    abbreviations: frozenset[str] = frozenset()

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """The start and the exclusive end of each token, in characters."""
        return [match.span() for match in _compile(self).finditer(text, concurrent=False)]

    @classmethod
    def fit(cls, token_counts: Mapping[str, int]) -> Tokenizer:
        """The tokenizer whose conventions these training tokens show."""
        if not token_counts:
            return cls()
        if _count(token_counts, r"\X") >= 0.999 * sum(token_counts.values()):
            return cls("characters", frozenset())
        if _count(token_counts, r".*\w\.?[,;:!?)]") > _count(token_counts, r"[,;:!?)]"):
            return cls("whitespace", frozenset())
        conventions = frozenset(name for name in _EVIDENCE if _is_shown(name, token_counts))
        abbreviations = _learn_abbreviations(token_counts) if "abbreviations" in conventions else []
        return cls("words", conventions, frozenset(abbreviations))

    def to_string(self) -> str:
        return " ".join([self.mode, *sorted(self.conventions), *sorted(self.abbreviations)])

    @classmethod
    def from_string(cls, description: str) -> Tokenizer:
        mode, *names = description.split() or [""]
        if mode not in MODES:
            raise UserError(f"The tokenizer {description!r} must start with one of: {', '.join(MODES)}.")
        if names and mode != "words":
            raise UserError(f"The tokenizer {mode!r} takes no conventions, but got {names[0]!r}.")
        abbreviations = frozenset(filter(_ABBREVIATION.fullmatch, names))
        conventions = frozenset(names) - abbreviations
        if unknown := sorted(conventions - _EVIDENCE.keys()):
            raise UserError(
                f"Unknown tokenizer convention {unknown[0]!r}. Use an abbreviation with its full stop, or "
                f"one of: {', '.join(_EVIDENCE)}. A model from a newer release needs that release."
            )
        return cls(mode, conventions, abbreviations)


def _count(token_counts: Mapping[str, int], pattern: str) -> int:
    return sum(token_counts[token] for token in filter(regex.compile(pattern).fullmatch, token_counts))


def _is_shown(convention: str, token_counts: Mapping[str, int]) -> bool:
    shown, against = (_count(token_counts, pattern) for pattern in _EVIDENCE[convention])
    if not shown:  # A small corpus may be silent, and then the default stands.
        return not against and convention in _TREEBANK and not _splits_every_mark(token_counts)
    # Marks also stand alone in corpora that keep them inside words, so a minority is enough.
    return 3 * shown > against


def _splits_every_mark(token_counts: Mapping[str, int]) -> bool:
    """Whether the corpus has many punctuation marks, and hardly any of them inside a longer token."""
    return _count(token_counts, r"[^\w\p{N}]") > 500 * (1 + _count(token_counts, r"(?=..).*[^\w\p{N}].*"))


def _learn_abbreviations(token_counts: Mapping[str, int]) -> list[str]:
    """The commonest words that keep their full stop more often than not, beyond those built in."""
    built_in = _ENGLISH_ABBREVIATIONS.split()
    found = [
        token
        for token in filter(_ABBREVIATION.fullmatch, token_counts)
        if token_counts[token] > max(1, token_counts.get(token[:-1], 0))
        and token not in built_in
        and not (len(token) == 2 and token.isupper())
    ]
    return sorted(found, key=lambda token: (-token_counts[token], token))[:_MOST_LEARNED_ABBREVIATIONS]


@lru_cache(maxsize=32)
def _compile(tokenizer: Tokenizer) -> regex.Pattern[str]:
    if tokenizer.mode == "whitespace":
        return regex.compile(rf"[^{_SPACE}]+")
    if tokenizer.mode == "characters":
        return regex.compile(rf"(?:{_CHARACTER}){_TAIL}")
    # Most tokens are plain under every convention, and skip the search through the special forms.
    plain = r"[A-Za-z]++(?=[ ,])|[0-9]++(?= )|[,.)](?= |\Z)"
    forms = [*_special_forms(tokenizer), _word(tokenizer.conventions), _CHARACTER]
    return regex.compile(rf"{plain}|(?=[^{_SPACE}])(?:{'|'.join(forms)}){_TAIL}", regex.VERSION1)


def _special_forms(tokenizer: Tokenizer) -> list[str]:
    """Patterns for the tokens that are not ordinary words, in order of precedence."""
    words = "|".join(map(regex.escape, [*_ENGLISH_ABBREVIATIONS.split(), *sorted(tokenizer.abbreviations)]))
    initials = r"(?:\p{L}\.){2,8}+(?!\w)|(?!I\.)\p{Lu}\.(?=\s+\w)"
    compound = r"(?:-\w++)*" if "hyphens" in tokenizer.conventions else ""
    forms = {
        "ideographs": _IDEOGRAPH,
        "urls": rf"{_URL}|{_EMAIL}",
        "handles": r"(?<!\w)[@#](?!\p{M})\w++",
        "emoticons": _EMOTICON,
        "abbreviations": rf"(?=\p{{L}}{{1,12}}+\.)(?:{initials}|(?:{words})(?!\w)){compound}",
        "clitics": rf"(?<=[\w.]){_CLITIC}",
        "contractions": rf"(?<=\w)(?:{_NEGATION}|{_AUXILIARY})|\p{{L}}{{1,12}}?(?={_NEGATION})",
        "elisions": rf"{_ELISION}(?=\p{{L}})",
        "runs": _RUN,
    }
    return _chosen(forms, tokenizer.conventions)


def _word(conventions: frozenset[str]) -> str:
    """The pattern for runs of letters and digits, with the marks that may join them."""
    split_off = _chosen({"clitics": _CLITIC, "contractions": _AUXILIARY}, conventions)
    joiners = {
        "hyphens": r"[\-‐‑]",
        "prefixes": rf"-(?<=\b{_PREFIX}-)",
        "apostrophes": "".join(f"(?!{pattern})" for pattern in split_off) + "['’]",
        "numbers": r"[.,:](?<=\d.)(?=\d)",
        # A capital after a small letter is a new sentence that lacks its space.
        "dots": r"\.(?!(?<=\p{Ll}\.)\p{Lu})",
        "ampersands": "&",
        "slashed-numbers": r"/(?<=\d/)(?=\d)",
        "slashed-words": r"/(?=\p{L})",
    }
    run = rf"[{_WORD}--{_IDEOGRAPH}]++" if "ideographs" in conventions else rf"{_WORD}++"
    sign = r"(?:(?<!\w)[+\-](?=\d))?" if "signs" in conventions else ""
    joiner = "|".join(_chosen(joiners, conventions))
    return rf"{sign}{run}(?:(?:{joiner}){run})*+" if joiner else sign + run


def _chosen(patterns: Mapping[str, str], conventions: Iterable[str]) -> list[str]:
    return [pattern for name, pattern in patterns.items() if name in conventions]
