"""Files to sentences and back, tag schemes to spans and back, and scoring. Nothing here needs torch."""

from ncrft_allennlp.corpus.limits import MAX_LINE_LENGTH, MAX_SEQUENCE_LENGTH
from ncrft_allennlp.corpus.options import DEFAULT_COLUMN, ReadOptions
from ncrft_allennlp.corpus.reading import read_sentences, sentence_from_json
from ncrft_allennlp.corpus.schemes import Span, convert_tags, spans_of, tags_of
from ncrft_allennlp.corpus.scoring import Scorer
from ncrft_allennlp.corpus.sentence import Sentence, span_records
from ncrft_allennlp.corpus.writing import write_conll

__all__ = [
    "DEFAULT_COLUMN",
    "MAX_LINE_LENGTH",
    "MAX_SEQUENCE_LENGTH",
    "ReadOptions",
    "Scorer",
    "Sentence",
    "Span",
    "convert_tags",
    "read_sentences",
    "sentence_from_json",
    "span_records",
    "spans_of",
    "tags_of",
    "write_conll",
]
