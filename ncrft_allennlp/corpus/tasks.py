"""Whether a file's tags mark spans, and in which scheme; and the checks that follow from that."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from ncrft_allennlp.corpus.options import AUTO, PLAIN, VERBATIM
from ncrft_allennlp.corpus.schemes import (
    OUTSIDE,
    SCHEMES,
    UNKNOWN,
    convert_tags,
    is_outside,
    is_span_tag,
    prefixes_in,
    spans_of,
    split_tag,
    well_formed_spans,
)
from ncrft_allennlp.corpus.sentence import Sentence, quoted
from ncrft_allennlp.errors import UserError

logger = logging.getLogger(__name__)

Tags = Sequence[str | None]

# The task is recognised from this many tags other than O, sought among at most that many tokens.
_ENOUGH_TAGS = 2_000
_MOST_TOKENS = 200_000
_SAYS_NOTHING = frozenset([OUTSIDE, "o", UNKNOWN, None])


def look_ahead(sentences: Iterable[Sentence]) -> tuple[list[Sentence], Iterator[Sentence]]:
    """Enough sentences to recognise the task from, and all the sentences, those included."""
    rest = iter(sentences)
    first = []
    tags = tokens = 0
    for sentence in rest:
        first.append(sentence)
        tags += sum(tag not in _SAYS_NOTHING for tag in sentence.written_tags or ())
        tokens += len(sentence.tokens)
        if tags >= _ENOUGH_TAGS or tokens >= _MOST_TOKENS:
            break
    return first, chain(first, rest)


def recognise_scheme(sample: Sequence[Tags]) -> str:
    """The scheme that needs the fewest of these tags changed, or PLAIN."""
    counts = Counter(tag for tags in sample for tag in tags if tag)
    if not _marks_spans(counts):
        return PLAIN
    used = {parts[0] for tag in counts if (parts := split_tag(tag))}
    sample = [_with_unknowns(tags) for tags in sample]

    def misfit(scheme: str) -> tuple[int, int]:
        pairs = (pair for tags in sample for pair in zip(tags, convert_tags(tags, scheme)))
        changed = sum(old != new and split_tag(old) != split_tag(new) for old, new in pairs)
        return changed, len(used - prefixes_in(scheme))

    return min(["IOB2", "IOB1"] if used <= {"B", "I"} else SCHEMES, key=misfit)


def _marks_spans(counts: Counter[str]) -> bool:
    telling = {tag for tag in counts if tag not in _SAYS_NOTHING}
    typed = {tag for tag in telling if len(tag) > 1 and split_tag(tag)}
    if not any(tag[0] in "BISUbisu" for tag in typed):
        # Bare prefixes are spans only among themselves: S, M and L may be sizes.
        typed = {tag for tag in telling if len(tag) == 1 and split_tag(tag)}
        letters = {tag.upper() for tag in typed}
        if not (letters & {"B", "I"} and any(letters <= prefixes_in(scheme) for scheme in SCHEMES)):
            return not telling or (telling == {"0"} and OUTSIDE in counts)
        return sum(counts[tag] for tag in telling - typed) <= 1
    others = telling - typed
    return len(typed) >= len(others) or sum(map(counts.__getitem__, typed)) >= sum(
        map(counts.__getitem__, others)
    )


def _with_unknowns(tags: Tags) -> list[str | None]:
    return [None if tag == UNKNOWN else tag for tag in tags]


class Task:
    """Turns one file's `written_tags` into checked `tags`."""

    def __init__(self, sample: Sequence[Sentence], scheme: str) -> None:
        written = [sentence.written_tags or [] for sentence in sample]
        self.scheme = recognise_scheme(written) if scheme == AUTO else scheme
        self.has_spans = self.scheme in SCHEMES
        parts = [split for tags in written for tag in tags if (split := split_tag(tag))]
        self._has_types = sum(bool(label) for _, label in parts) * 2 >= len(parts)
        self._lacks_prefixes = scheme == "IO" and recognise_scheme(written) == PLAIN
        self._prefixes = prefixes_in(self.scheme) if self.has_spans else set()
        if scheme == AUTO and self.scheme in ("BIOES", "BMES"):
            self._prefixes |= {"I", "M"}  # the first spans may have been too short to tell
        self._hides_words = any(
            tag == UNKNOWN and token != UNKNOWN
            for sentence, tags in zip(sample, written)
            for token, tag in zip(sentence.tokens, tags)
        )
        self._checked: set[str | None] = set()
        self._oddities = 0
        self._first_oddity = ""

    def check(self, sentence: Sentence) -> list[str | None]:
        """Mark the unknown tags among `written_tags`, and refuse those outside the scheme."""
        tags = sentence.written_tags or []
        if UNKNOWN in tags and self.scheme != VERBATIM:
            tags = _with_unknowns(tags) if self.has_spans else self._plain_with_unknowns(sentence, tags)
        sentence.written_tags = tags
        if self._lacks_prefixes:
            return [*self.with_prefixes(tags)]
        if self.has_spans and not self._checked.issuperset(tags):
            self._check_each(sentence, tags)
        return tags

    def with_prefixes(self, tags: Tags) -> Tags:
        """The IO scheme may be written with types alone, as in `PER PER O`."""
        if not self._lacks_prefixes:
            return tags
        return [tag if tag is None or tag == UNKNOWN or is_span_tag(tag) else f"I-{tag}" for tag in tags]

    def tagged(self, sentence: Sentence) -> Sentence:
        if sentence.has_spans:  # given as spans, so there are no tags to check
            return sentence
        tags = sentence.tags = self.check(sentence)
        if self.has_spans:
            sentence.has_spans = True
            sentence.tags = convert_tags(tags)
            if tags != (sentence.tags if self.scheme == "IOB2" else convert_tags(tags, self.scheme)):
                self._note_ill_formed(sentence, tags)
        return sentence

    def warn(self) -> None:
        """Say once what was read in a way that the user may not expect."""
        if self._oddities and self.has_spans:
            logger.warning(
                "%s: %d span(s), the first of them here, are ill-formed in %s (an orphan I- tag, say). "
                "They are read as conlleval reads them.",
                *(self._first_oddity, self._oddities, self.scheme),
            )
        elif self._oddities:
            logger.warning(
                "%s: %d tag(s), the first of them here, are ? and are read as unknown. "
                "If ? is a real tag, use --scheme verbatim.",
                *(self._first_oddity, self._oddities),
            )

    def _plain_with_unknowns(self, sentence: Sentence, tags: Tags) -> list[str | None]:
        """Some tag sets tag the question mark as itself, which a file that hides other tags cannot mean."""
        known = list(tags)
        for index, (token, tag) in enumerate(zip(sentence.tokens, tags)):
            if tag == UNKNOWN and (self._hides_words or token != UNKNOWN):
                known[index] = None
                self._note(sentence, index)
        return known

    def _check_each(self, sentence: Sentence, tags: Tags) -> None:
        for index, tag in enumerate(tags):
            if tag is None or is_outside(tag):
                continue
            parts = split_tag(tag)
            if parts is None or parts[0] not in self._prefixes or (self._has_types and not parts[1]):
                prefixes = ", ".join(f"{prefix}-" for prefix in sorted(self._prefixes))
                raise UserError(
                    f"{sentence.where(index)}: the tag {quoted(tag)} is outside the {self.scheme} scheme, "
                    f"whose tags are the letter O or a type after {prefixes}. Correct it, or name the scheme "
                    "with --scheme (plain, if the tags mark no spans)."
                )
        self._checked.update(tags)

    def _note_ill_formed(self, sentence: Sentence, tags: Tags) -> None:
        well_formed = set(well_formed_spans(tags, self.scheme))
        for span in spans_of(tags):
            if span not in well_formed:
                self._note(sentence, span.start)

    def _note(self, sentence: Sentence, index: int) -> None:
        self._oddities += 1
        self._first_oddity = self._first_oddity or sentence.where(index)
