"""`crf_tagger` from AllenNLP's own parts at the paper's sizes, in a process of its own.

Its vocabulary is the training file's alone and its training batches are sorted by length, both of which
favour it. Its weights hardly matter, since Viterbi takes the same time whatever they are.
"""

import itertools
import json
import logging
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import allennlp_models.tagging  # noqa: F401
import torch
from allennlp.common import Params
from allennlp.data import DataLoader, DatasetReader, Instance, Token, Vocabulary
from allennlp.models import Model
from allennlp.predictors import Predictor
from allennlp.training import Trainer
from more_itertools import chunked
from overrides import overrides

from benchmarks import timing
from ncrft_allennlp.corpus import Sentence

INDEXERS = {
    "tokens": {"type": "single_id"},
    "token_characters": {"type": "characters", "min_padding_length": 3},
}
EMBEDDERS = {
    "tokens": {"type": "embedding", "embedding_dim": 100},
    "token_characters": {
        "type": "character_encoding",
        "embedding": {"embedding_dim": 30, "vocab_namespace": "token_characters"},
        "encoder": {"type": "cnn", "embedding_dim": 30, "num_filters": 30, "ngram_filter_sizes": [3]},
    },
}


def write_columns(sentences: list[Sentence], path: Path) -> Path:
    """The four columns that the `conll2003` reader insists on."""
    rows = [
        "".join(
            f"{'_'.join(token.split()) or '_'} {tag} O {tag}\n" for token, tag in zip(one.tokens, one.tags)
        )
        for one in sentences
    ]
    path.write_text("\n".join(rows), "utf-8")
    return path


class _TokensPredictor(Predictor):
    @overrides
    def _json_to_instance(self, json_dict: dict[str, Any]) -> Instance:
        return self._dataset_reader.text_to_instance([Token(token) for token in json_dict["tokens"]])


class Stock:
    def __init__(self, train: Path, spans: bool, extra: dict[str, Any] | None = None) -> None:
        """`extra` is one more embedding: its `indexer`, `embedder` and `size`."""
        indexers, embedders, size = dict(INDEXERS), dict(EMBEDDERS), 130
        if extra:
            indexers["extra"], embedders["extra"], size = (
                extra["indexer"],
                extra["embedder"],
                130 + extra["size"],
            )
        task = {"tag_label": "ner", "convert_to_coding_scheme": "BIOUL"} if spans else {"tag_label": "pos"}
        self.reader = DatasetReader.from_params(_params(type="conll2003", token_indexers=indexers, **task))
        batches = _params(batch_sampler={"type": "bucket", "batch_size": 16}, quiet=True)
        loader = DataLoader.from_params(batches, reader=self.reader, data_path=str(train))
        self.vocabulary = Vocabulary.from_instances(loader.iter_instances())
        loader.index_with(self.vocabulary)
        model = _params(
            type="crf_tagger",
            text_field_embedder={"token_embedders": embedders},
            encoder={"type": "lstm", "input_size": size, "hidden_size": 200, "bidirectional": True},
            dropout=0.5,
            label_encoding="BIOUL" if spans else None,
        )
        self.model = Model.from_params(model, vocab=self.vocabulary)
        options = _params(optimizer="adam", checkpointer=None, run_confidence_checks=False, cuda_device=-1)
        self.trainer = Trainer.from_params(
            options, model=self.model, data_loader=loader, serialization_dir=str(train.parent / "stock")
        )
        self.batches = itertools.chain.from_iterable(itertools.repeat(loader))

    def train(self, batches: int) -> tuple[int, float]:
        """The tokens in the next so many batches, and the seconds that loading and learning them took."""
        counts = []

        def counted() -> Any:
            for batch in itertools.islice(self.batches, batches):
                counts.append(sum(len(entry["words"]) for entry in batch["metadata"]))
                yield batch

        self.trainer.data_loader, started = counted(), time.perf_counter()
        self.trainer._train_epoch(0)
        return sum(counts), time.perf_counter() - started

    def tag(self, sentences: list[list[str]], batch_size: int, by_length: bool = False) -> float:
        started = time.perf_counter()
        self.model.eval()
        for batch in chunked(sorted(sentences, key=len) if by_length else sentences, batch_size):
            instances = [self.reader.text_to_instance([Token(word) for word in words]) for words in batch]
            for instance in instances:
                self.reader.apply_token_indexers(instance)
            self.model.forward_on_instances(instances)
        return time.perf_counter() - started

    def evaluate(self, path: Path) -> float:
        return timing.evaluate(self.model, self.reader, {"batch_size": 64}, path)

    def predict(self, path: Path, batch_size: int) -> float:
        return timing.predict(_TokensPredictor(self.model, self.reader), path, batch_size)

    def peak_megabytes(self) -> float:
        return timing.peak_megabytes()


def _params(**options: Any) -> Params:
    return Params(json.loads(json.dumps(options)))


_stock: Stock


def _start(threads: int, *arguments: Any) -> None:
    global _stock
    logging.disable(logging.WARNING)
    timing.hide_progress_bars()
    torch.set_num_threads(threads)
    _stock = Stock(*arguments)


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_stock, method)(*arguments)


class StockProcess(ProcessPoolExecutor):
    """Runs `Stock`'s methods by name while the caller waits, so that its memory is counted apart."""

    def __init__(self, *arguments: Any) -> None:
        context = multiprocessing.get_context("spawn")
        super().__init__(1, context, _start, (torch.get_num_threads(), *arguments))

    def __call__(self, method: str, *arguments: Any) -> Any:
        return self.submit(_call, method, *arguments).result()
