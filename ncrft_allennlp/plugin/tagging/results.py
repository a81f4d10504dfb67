"""What a user asks for, and the records that come back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ncrft_allennlp.corpus import Sentence, span_records
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.transducer import Beam, Decoded
from ncrft_allennlp.transducer.layer import Constraint
from ncrft_allennlp.transducer.options import MAX_N_BEST, check_count


class Record(dict):
    """A JSON object whose keys are attributes too."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def _is_list_of(value: Any, kinds: tuple[type, ...]) -> bool:
    return isinstance(value, (list, tuple)) and all(isinstance(entry, kinds) for entry in value)


@dataclass(frozen=True)
class Request:
    """Options for every sentence. `beam` and `margin` replace the model's own. See `Tagger.tag`."""

    n_best: int | None = None
    beam: int | None = None
    margin: float | None = None
    at_most_once: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.n_best is not None:
            check_count("n_best", self.n_best, MAX_N_BEST)
        self.search(_ANY_BEAM)

    def search(self, default: Beam) -> Beam:
        if self.beam is None and self.margin is None:
            return default
        width = default.width if self.beam is None else self.beam
        return replace(default, width=width, margin=default.margin if self.margin is None else self.margin)

    def n_best_for(self, sentence: Sentence) -> int | None:
        """A JSON input may ask for its own list. A list in that key is an earlier result, and is ignored."""
        wanted = sentence.fields.get("n_best")
        if wanted is None or isinstance(wanted, list):
            return self.n_best
        check_count(f"{sentence.where()}: n_best", wanted, MAX_N_BEST)
        return wanted

    def constraint_for(self, sentence: Sentence) -> Constraint | None:
        known, once = sentence.fields.get("known_tags"), sentence.fields.get("at_most_once")
        once = self.at_most_once if once is None else once
        if known is None and once == ():
            return None
        if known is not None and not _is_list_of(known, (str, type(None))):
            raise UserError(
                f"{sentence.where()}: known_tags must be a list with a tag or null for each token"
            )
        if not _is_list_of(once, (str,)):
            raise UserError(f'{sentence.where()}: at_most_once must be a list of types, such as ["title"]')
        return known, once


_ANY_BEAM = Beam()


def results_of(sentences: Sequence[Sentence], decoded: Decoded, with_n_best: bool) -> list[Record]:
    results = []
    columns: Any = decoded.tags, decoded.spans, decoded.tag_confidences, decoded.probabilities
    for sentence, tags, spans, confidences, probability in zip(sentences, *columns):
        result = Record(sentence.fields)
        result.pop("n_best", None)  # It is a request, or an earlier result.
        if sentence.text is not None:
            result["sentence" if "sentence" in (sentence.record or ()) else "text"] = sentence.text
        if spans:
            records = span_records(sentence, [span[:3] for span in spans])
            spans = [Record(record, confidence=span[3]) for record, span in zip(records, spans)]
        result.update(
            tokens=sentence.tokens,
            tags=tags,
            spans=spans,
            tag_confidences=confidences,
            probability=probability,
        )
        results.append(result)
    if with_n_best:
        for result, paths in zip(results, decoded.n_best_tags):
            result["n_best"] = [Record(tags=tags, probability=probability) for tags, probability in paths]
    return results
