"""The one path from input to results, behind Python, `ncrft tag` and `allennlp predict`."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from allennlp.data import DatasetReader
from allennlp.models import Model
from allennlp.nn.util import move_to_device

from ncrft_allennlp.corpus import Sentence, sentence_from_json
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.archive import Location
from ncrft_allennlp.plugin.data.fields import WordsField
from ncrft_allennlp.plugin.data.indexers import BatchIndexer, WordBatch, distinct_words
from ncrft_allennlp.plugin.data.loader import pack
from ncrft_allennlp.plugin.data.vocabulary import tokenizer_of
from ncrft_allennlp.plugin.tagging.backends import halves
from ncrft_allennlp.plugin.tagging.loading import load_model
from ncrft_allennlp.plugin.tagging.results import Record, Request, results_of
from ncrft_allennlp.plugin.tagging.streaming import WINDOW_TOKENS, Tagged, in_order
from ncrft_allennlp.transducer.layer import ConstraintError

Input = str | Sequence[str] | Mapping[str, Any]
_BATCH_SENTENCES, _BATCH_TOKENS = 512, 2048
_PLAIN_REQUEST = Request()


class Tagger:
    """Tags text with a trained transducer or `crf_tagger`. It may be called from several threads."""

    def __init__(self, model: Model, reader: DatasetReader) -> None:
        self.model, self.tokenizer = model.eval(), tokenizer_of(model.vocab)
        self._transcription, self._layer = halves(model)
        self._indexers = reader._token_indexers
        self._device = next(model.parameters()).device
        # Other embedders may keep state, and use all of torch's threads by themselves.
        self._by_word = self._transcription.reads_words_apart() and all(
            isinstance(indexer, BatchIndexer) for indexer in self._indexers.values()
        )
        self._lock = threading.Lock()

    @classmethod
    def load(cls, archive: Location, cuda_device: int = -1) -> "Tagger":
        """Open a `model.tar.gz`, or the one in a run folder. The archive is data: none of it is run."""
        if cuda_device >= 0 and cuda_device >= torch.cuda.device_count():
            raise UserError(f"there is no CUDA device {cuda_device}")
        model, reader = load_model(archive)
        return cls(model.cuda(cuda_device) if cuda_device >= 0 else model, reader)

    def tag(self, inputs: Iterable[Input], **options: Any) -> list[Record]:
        """A result for each input: raw text, a list of tokens, or a JSON object with either.

        `n_best` adds that many best sequences. `beam` and `margin` replace the model's search settings.
        `at_most_once` lists span types, for inputs that have no list of their own.
        """
        return list(self.stream(inputs, **options))

    def stream(self, inputs: Iterable[Input], **options: Any) -> Iterator[Record]:
        """As `tag`, but lazy, so that any amount of input takes the same memory."""
        if isinstance(inputs, (str, Mapping)):
            raise UserError("give a list of inputs, as in tag([text]) for a single one")
        request = Request(**options) if options else _PLAIN_REQUEST
        return (result for _, result in self.tag_sentences(map(self.sentence, inputs), request))

    def sentence(self, given: Input) -> Sentence:
        if isinstance(given, str):
            given = {"text": given}
        elif isinstance(given, (list, tuple)):
            given = {"tokens": list(given)}
        return sentence_from_json(given, tokenize=self.tokenizer.offsets)

    def tag_sentences(
        self, sentences: Iterable[Sentence], request: Request = _PLAIN_REQUEST, at_once: bool = False
    ) -> Iterator[Tagged]:
        """Each sentence with its result, in order. `at_once` answers one before it reads the next."""
        tag = partial(self._tag_window, request=request)
        return in_order(tag, sentences, 1 if at_once else WINDOW_TOKENS, self._by_word and not at_once)

    def _tag_window(self, sentences: list[Sentence], request: Request) -> list[Record]:
        lengths = [len(sentence.tokens) for sentence in sentences]
        groups = defaultdict(list)
        for index in sorted(range(len(sentences)), key=lengths.__getitem__):
            groups[request.n_best_for(sentences[index]), lengths[index] == 0].append(index)
        results: list[Any] = [None] * len(sentences)
        for (n_best, _), indices in groups.items():
            # Word by word there is no padding, so a window is one batch.
            for batch in (
                [indices] if self._by_word else pack(indices, lengths, _BATCH_SENTENCES, _BATCH_TOKENS)
            ):
                tagged = self._tag_batch([sentences[index] for index in batch], request, n_best)
                for index, result in zip(batch, tagged):
                    results[index] = result
        return results

    def _tag_batch(self, sentences: list[Sentence], request: Request, n_best: int | None) -> list[Record]:
        constraints = {
            index: found for index, one in enumerate(sentences) if (found := request.constraint_for(one))
        }
        words = [sentence.tokens for sentence in sentences]
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        with torch.no_grad():
            emissions = self._emissions(words, lengths)
            try:
                beam = request.search(self._layer.beam)
                decoded = self._layer.flat_decode(emissions, lengths, n_best or 1, beam, constraints)
            except ConstraintError as error:
                raise UserError(f"{sentences[error.sentence].where()}: {error}") from None
        return results_of(sentences, decoded, n_best is not None)

    def _emissions(self, sentences: list[list[str]], lengths: np.ndarray) -> torch.Tensor:
        if not sentences[0]:
            return torch.empty(0, len(self._layer.labels))
        if self._by_word:
            words, rows = distinct_words(sentences)
            batch = WordBatch(words, np.arange(1, len(words) + 1)[None])
            tensors = {name: one.index_batch(batch, self.model.vocab) for name, one in self._indexers.items()}
            return self._transcription.of_words(self._on_device(tensors), rows, lengths)
        fields = [WordsField(tokens, self._indexers) for tokens in sentences]
        with self._lock:
            for field in fields:
                field.index(self.model.vocab)
            return self._transcription(self._on_device(fields[0].batch_tensors(fields)))[0]

    def _on_device(self, tensors: Any) -> Any:
        return tensors if self._device.type == "cpu" else move_to_device(tensors, self._device)
