"""The `tagged_corpus` dataset reader."""

import os
import random
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from allennlp.data import DatasetReader, Instance, TokenIndexer
from allennlp.data.fields import Field, MetadataField
from overrides import overrides

from ncrft_allennlp.corpus import DEFAULT_COLUMN, ReadOptions, Sentence, read_sentences
from ncrft_allennlp.corpus.tokenizer import Tokenizer
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.data.fields import TagsField, WordsField
from ncrft_allennlp.plugin.data.indexers import WordIndexer
from ncrft_allennlp.plugin.data.labels import LABELS
from ncrft_allennlp.plugin.data.vocabulary import stored_tokenizer
from ncrft_allennlp.plugin.pretrained.bundle import is_unpacked_archive


@DatasetReader.register("tagged_corpus")
class TaggedCorpusReader(DatasetReader):
    """Reads every format of `ncrft_allennlp.corpus` into `tokens`, `tags` and `metadata`.

    A data path is a file or URL, or `{"path": ..., "hold_out": N, "part": "train" or "dev"}` to split one
    file by a fixed random sample of N sentences. `missing_file_hint` ends the error for a missing file.
    """

    def __init__(
        self,
        token_indexers: dict[str, TokenIndexer] = None,
        encoding: str = "utf-8",
        token_column: Any = DEFAULT_COLUMN,
        tag_column: Any = DEFAULT_COLUMN,
        scheme: str = "auto",
        format: str = "auto",
        label_namespace: str = LABELS,
        missing_file_hint: str = "",
        **kwargs: Any,
    ) -> None:
        super().__init__(manual_distributed_sharding=True, manual_multiprocess_sharding=True, **kwargs)
        self._token_indexers = token_indexers or {"tokens": WordIndexer()}
        self.options = ReadOptions(encoding, token_column, tag_column, scheme, format)
        self.label_namespace, self._hint = label_namespace, missing_file_hint
        # A reader that is built from an archive splits raw text as that model's tagger does.
        self._tokenizer = Tokenizer()
        if is_unpacked_archive(self.serialization_dir):
            self._tokenizer = stored_tokenizer(Path(self.serialization_dir, "vocabulary"))

    @overrides
    def _read(self, file_path: Any) -> Iterable[Instance]:
        sentences = self._part(**file_path) if isinstance(file_path, Mapping) else self._whole(file_path)
        return map(self.instance_of, self.shard_iterable(sentences))

    def _whole(self, path: str | os.PathLike[str]) -> Iterator[Sentence]:
        if self._hint and "://" not in str(path) and not os.path.exists(path):
            raise UserError(f"{path}: no such file. {self._hint}")
        return read_sentences(path, self.options, tokenize=self._tokenizer.offsets)

    def _part(self, path: str, hold_out: int, part: str) -> Iterator[Sentence]:
        count = sum(1 for _ in self._whole(path))
        if part not in ("train", "dev") or not 0 < hold_out < count:
            raise UserError(f"{path}: cannot hold out {hold_out} of {count} sentences as part {part!r}")
        held = set(random.Random(0).sample(range(count), hold_out))
        return (one for index, one in enumerate(self._whole(path)) if (index in held) == (part == "dev"))

    def instance_of(self, sentence: Sentence) -> Instance:
        metadata: dict[str, Any] = {"words": sentence.tokens}
        if sentence.record is not None:
            metadata["record"] = sentence.record
        fields: dict[str, Field] = {
            "tokens": WordsField(sentence.tokens),
            "metadata": MetadataField(metadata),
        }
        if sentence.tags is not None:
            sentence.rows = None  # The source rows would treble a corpus's memory.
            fields["tags"] = TagsField(sentence, metadata, self.label_namespace)
        return Instance(fields)

    @overrides(check_signature=False)
    def text_to_instance(self, tokens: Iterable[Any]) -> Instance:
        """An untagged instance from strings or `Token`s."""
        return self.instance_of(Sentence([str(token) for token in tokens]))

    @overrides
    def apply_token_indexers(self, instance: Instance) -> None:
        instance["tokens"].token_indexers = self._token_indexers
