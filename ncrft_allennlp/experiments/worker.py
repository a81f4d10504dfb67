"""What a run's process does: train if need be, then tag each evaluation set."""

import copy
import shutil
import time
from collections.abc import Iterator, Sequence

import torch
from allennlp.common.util import import_module_and_submodules
from allennlp.data import DatasetReader, Instance
from filelock import FileLock

from ncrft_allennlp.corpus import Sentence, convert_tags, read_sentences
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.files import write_json
from ncrft_allennlp.experiments.history import training_record
from ncrft_allennlp.experiments.predictions import Predictions
from ncrft_allennlp.experiments.runs import ARCHIVE, EvaluationSet, Run
from ncrft_allennlp.plugin.data.fields import TagsField
from ncrft_allennlp.plugin.tagging.backends import halves
from ncrft_allennlp.plugin.tagging.loading import load_model
from ncrft_allennlp.plugin.tagging.tagger import Tagger
from ncrft_allennlp.plugin.training.running import train_quietly

_WARM_UP_SENTENCES = 16


def complete(run: Run, sets: list[EvaluationSet], versions: dict[str, str], packages: Sequence[str]) -> None:
    """Do whatever the run lacks. A second process that is given the same run waits for the first."""
    torch.set_num_threads(1)
    for package in packages:
        import_module_and_submodules(package)
    with FileLock(f"{run.folder}.lock"):
        run.check_unchanged()
        if not run.is_trained():
            _train(run)
        model, reader = load_model(run.archive)
        if not run.record.exists():
            record = training_record(run.archive.parent if run.archive.name == ARCHIVE else None)
            write_json({**record, "versions": None if run.given else versions}, run.record)
        tagger, has_spans = Tagger(model, reader), halves(model)[1].labels.has_spans
        for data in sets:
            if not run.predictions(data).exists():
                sentences = list(_tagged_sentences(data, reader, has_spans))
                write_json(vars(_predict(tagger, sentences, has_spans)), run.predictions(data))


def _train(run: Run) -> None:
    resume = run.has_begun()
    if not resume and run.folder.exists():
        shutil.rmtree(run.folder)
    train_quietly(copy.deepcopy(run.config), run.folder, resume=resume)


def _tagged_sentences(data: EvaluationSet, reader: DatasetReader, has_spans: bool) -> Iterator[Sentence]:
    """Only tokens and tags, so that no other field of the file can constrain the tagger."""
    reader.max_instances = None
    if data.options is None:
        sentences = (_sentence_of(instance, has_spans) for instance in reader.read(data.data_path))
    else:
        sentences = (sentence for sentence in read_sentences(data.data_path, data.options))
    for sentence in sentences:
        if sentence is None or sentence.tags is None:
            raise UserError(f"{data.name}: scoring needs tags; give their column with --tag-column")
        yield Sentence(sentence.tokens, sentence.tags_as(has_spans), has_spans)


def _sentence_of(instance: Instance, has_spans: bool) -> Sentence | None:
    field = instance.get("tags")
    if field is None:
        return None
    if isinstance(field, TagsField):
        return field.sentence
    tags = convert_tags(field.labels) if has_spans else list(field.labels)
    return Sentence([token.text for token in instance["tokens"].tokens], tags, has_spans)


def _predict(tagger: Tagger, sentences: list[Sentence], has_spans: bool) -> Predictions:
    tokens = [sentence.tokens for sentence in sentences]
    # This compiles the search. The words are reversed, so that no cache has met the sentences that are timed.
    tagger.tag([words[::-1] for words in tokens[:_WARM_UP_SENTENCES]])
    started = time.perf_counter()
    results = [result for _, result in tagger.tag_sentences(sentences)]
    seconds = time.perf_counter() - started
    confidences = [
        [span.confidence for span in result.spans] if has_spans else result.tag_confidences
        for result in results
    ]
    gold = [sentence.tags or [] for sentence in sentences]
    return Predictions(has_spans, tokens, gold, [result.tags for result in results], confidences, seconds)
