"""Scoring files: gold and predicted tags side by side in one, or apart in two."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, tee, zip_longest

from ncrft_allennlp.corpus import headers
from ncrft_allennlp.corpus.json_lines import parse_record
from ncrft_allennlp.corpus.layout import Layout
from ncrft_allennlp.corpus.options import AUTO, DEFAULT_COLUMN, ReadOptions
from ncrft_allennlp.corpus.reading import read_as_written
from ncrft_allennlp.corpus.schemes import SCHEMES, spans_of, tags_of, well_formed_spans
from ncrft_allennlp.corpus.scoring import Scorer
from ncrft_allennlp.corpus.sentence import Sentence, place, quoted, span_records
from ncrft_allennlp.corpus.tables import tags_in
from ncrft_allennlp.corpus.tasks import Tags, Task, look_ahead, recognise_scheme
from ncrft_allennlp.errors import UserError

logger = logging.getLogger(__name__)

Pair = tuple[Sentence, Tags]  # the gold sentence and the predicted tags

_WITHOUT_BEGINNINGS = ("IO", "IOB1")


def score_file(path: str, options: ReadOptions, strict: bool, as_written: bool = False) -> tuple[Scorer, int]:
    """Score conlleval's input. Also gives the number of -DOCSTART- rows, which its report counts.

    Predictions in another scheme are rewritten in the gold one, unless `as_written`, as conlleval does.
    """
    sample, sentences = look_ahead(read_as_written(path, options))
    layout = _layout_with_predictions(sample[0])
    gold_column, predicted_column = _gold_and_predicted_columns(layout, options, path)

    def pair(sentence: Sentence) -> Pair:
        assert sentence.rows is not None
        if gold_column != layout.tag_column:
            sentence.written_tags = [*tags_in(sentence.rows, gold_column)]
        return sentence, tags_in(sentence.rows, predicted_column)

    return _score(map(pair, sentences), options, strict, as_written), layout.document_markers


def score_files(gold_path: str, predicted_path: str, options: ReadOptions, strict: bool) -> Scorer:
    if gold_path == predicted_path == "-":
        raise UserError("Only one of the two files can be standard input.")
    return _score(_aligned(gold_path, predicted_path, options), options, strict, as_written=False)


def _score(pairs: Iterator[Pair], options: ReadOptions, strict: bool, as_written: bool) -> Scorer:
    sample, pairs = _first_pairs(pairs)
    task = Task([sentence for sentence, _ in sample], options.scheme)
    guessed = _predicted_scheme([tags for _, tags in sample], task.scheme, options)
    scorer = Scorer(task.has_spans, strict, gold_scheme=task.scheme, predicted_scheme=guessed)
    differ = guessed != task.scheme
    rewrite = differ and task.has_spans and not as_written
    if rewrite:
        scorer.predicted_scheme = task.scheme
    elif differ:
        cure = "Accuracy compares them as written, as conlleval does; --json converts them first."
        logger.warning(
            "The gold tags are %s and the predicted tags %s. %s",
            *(task.scheme, guessed, cure if task.has_spans else "Check --tag-column."),
        )
    for sentence, predicted in pairs:
        predicted = task.with_prefixes(predicted)
        if rewrite:
            predicted = _rewritten(predicted, guessed if strict else None, task.scheme)
        scorer.add(task.check(sentence), predicted)
    if scorer.counts["unknown tokens"]:
        logger.warning(
            "%d token(s) have unknown gold tags. They are left out, with any spans on or beside them.",
            scorer.counts["unknown tokens"],
        )
    return scorer


def _first_pairs(pairs: Iterator[Pair]) -> tuple[list[Pair], Iterator[Pair]]:
    pairs, ahead, copies = tee(pairs, 3)
    sentences, _ = look_ahead(sentence for sentence, _ in ahead)
    return list(islice(copies, len(sentences))), pairs


def _predicted_scheme(sample: Sequence[Tags], gold_scheme: str, options: ReadOptions) -> str:
    """The gold scheme, unless the predictions are plainly in another."""
    if options.scheme != AUTO or not any(map(spans_of, sample)):
        return gold_scheme
    scheme = recognise_scheme(sample)
    if gold_scheme not in SCHEMES:
        return scheme
    # Spans that all lack their B- are bad predictions, not IOB1.
    if scheme == gold_scheme or scheme not in SCHEMES or scheme in _WITHOUT_BEGINNINGS:
        return gold_scheme
    well_formed = sum(len(well_formed_spans(tags, scheme)) for tags in sample)
    return scheme if well_formed >= 0.9 * sum(len(spans_of(tags)) for tags in sample) else gold_scheme


def _rewritten(tags: Tags, strict_scheme: str | None, scheme: str) -> Tags:
    spans = spans_of(tags) if strict_scheme is None else well_formed_spans(tags, strict_scheme)
    return tags_of(spans, len(tags), scheme)


def _layout_with_predictions(sentence: Sentence) -> Layout:
    if sentence.rows is None:
        raise UserError(
            f"{place(sentence.path, 0)}: JSON lines hold one set of tags. "
            "Score two files: give the gold and the predicted file."
        )
    return sentence.rows.layout


def _gold_and_predicted_columns(layout: Layout, options: ReadOptions, path: str) -> tuple[int, int]:
    predicted = _prediction_column(layout)
    gold = layout.tag_column
    if gold == predicted and options.tag_column == DEFAULT_COLUMN:
        gold = predicted - 1
    lacks_column = layout.conllu_fields is not None and layout.width <= len(layout.conllu_fields)
    if gold is None or lacks_column or gold in (predicted, layout.token_column, layout.sentence_column):
        raise UserError(
            f"{place(path, 0)}: expected columns for the token, the gold tag and, last, the predicted tag. "
            "Add the missing column, or give the gold and the predicted file."
        )
    return gold, predicted


def _prediction_column(layout: Layout) -> int:
    return (headers.prediction_columns(layout.header or []) or [layout.width - 1])[-1]


def _aligned(gold_path: str, predicted_path: str, options: ReadOptions) -> Iterator[Pair]:
    golds = read_as_written(gold_path, options)
    guesses = read_as_written(predicted_path, replace(options, tag_column=DEFAULT_COLUMN))
    last_gold = last_guess = Sentence([])  # neither file is empty
    for gold, guess in zip_longest(golds, guesses):
        if gold is None or guess is None:
            extra, ended = (gold, last_guess) if guess is None else (guess, last_gold)
            assert extra is not None
            raise _mismatch(_token_at(extra, 0), f"{ended.where(len(ended.tokens) - 1)} ends that file")
        if gold.tokens != guess.tokens and gold.has_spans and gold.text and gold.text == guess.text:
            gold, guess = _on_common_tokens(gold, guess)
        if gold.tokens != guess.tokens:
            pairs = enumerate(zip_longest(gold.tokens, guess.tokens))
            index = next(index for index, (one, other) in pairs if one != other)
            raise _mismatch(_token_at(gold, index), _token_at(guess, index))
        yield gold, _predicted_tags(gold, guess, options)
        last_gold, last_guess = gold, guess


def _on_common_tokens(*sentences: Sentence) -> list[Sentence]:
    """One text that was split in two ways, now split wherever either was."""
    text = sentences[0].text or ""
    cuts = sorted({cut for sentence in sentences for token in sentence.offsets or [] for cut in token})
    pieces = [(start, end) for start, end in pairwise(cuts) if text[start:end].strip()]
    records = (
        {"text": text, "spans": span_records(one, spans_of(one.written_tags or []))} for one in sentences
    )
    return [
        parse_record(record, ReadOptions(), True, lambda _: pieces.copy(), one.path, one.line)
        for one, record in zip(sentences, records)
    ]


def _predicted_tags(gold: Sentence, guess: Sentence, options: ReadOptions) -> Tags:
    """From the column that a tagger appended, or else from the one that the gold file has its tags in."""
    if guess.rows is None:
        return guess.written_tags or []
    layout = guess.rows.layout
    gold_layout = gold.rows.layout if gold.rows else None
    if _has_appended_column(layout, gold_layout):
        return tags_in(guess.rows, _prediction_column(layout))
    if gold_layout and gold_layout.width == layout.width and options.tag_column != DEFAULT_COLUMN:
        assert gold_layout.tag_column is not None
        return tags_in(guess.rows, gold_layout.tag_column)
    return guess.written_tags or []


def _has_appended_column(layout: Layout, gold_layout: Layout | None) -> bool:
    if layout.header is not None:
        return bool(headers.prediction_columns(layout.header))
    if layout.conllu_fields is not None:
        return layout.width > len(layout.conllu_fields)
    return gold_layout is not None and layout.width == gold_layout.width + 1


def _token_at(sentence: Sentence, index: int) -> str:
    if index < len(sentence.tokens):
        return f"{sentence.where(index)} has {quoted(sentence.tokens[index])}"
    return f"{sentence.where(index - 1)} ends the sentence"


def _mismatch(one: str, other: str) -> UserError:
    return UserError(f"The tokens differ: {one}, but {other}. Both files need the same tokens and sentences.")
