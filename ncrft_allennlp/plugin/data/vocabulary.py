"""The vocabulary of a tagger."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from allennlp.data import Instance, Vocabulary
from overrides import overrides

from ncrft_allennlp.corpus.tokenizer import Tokenizer
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.archive import FORMAT, FORMAT_VERSION, check_format, read_vocabulary
from ncrft_allennlp.plugin.data.fields import TagsField
from ncrft_allennlp.plugin.data.indexers import CHARACTERS, SHAPES, WORDS, Counts, is_storable
from ncrft_allennlp.plugin.data.labels import LABELS, UNSEEN, labels_of_type, marks_spans

# Holds one entry: how to split raw text as the training file was split.
TOKENIZER = "tokenizer"


def tokenizer_of(vocabulary: Vocabulary) -> Tokenizer:
    if TOKENIZER not in vocabulary.get_namespaces():
        return Tokenizer()
    return Tokenizer.from_string(vocabulary.get_token_from_index(0, TOKENIZER))


def stored_tokenizer(vocabulary_folder: Path) -> Tokenizer:
    file = vocabulary_folder / f"{TOKENIZER}.txt"
    return Tokenizer.from_string(file.read_text("utf-8")) if file.exists() else Tokenizer()


def _count(instances: Iterable[Instance], base: Vocabulary | None) -> tuple[Counts, Counter[str], bool]:
    """The indexers' counts, those of the words as written, and whether the task marks spans."""
    counts: Counts = defaultdict(Counter)
    words: Counter[str] = Counter()
    spans = None if base is None else marks_spans(base)
    for instance in instances:
        if isinstance(tags := instance.get("tags"), TagsField):
            spans = tags.sentence.has_spans if spans is None else spans
            tags.sentence.tags, tags.sentence.has_spans = tags.sentence.tags_as(spans), spans
            # Raw text was split by the default tokenizer, and new text must be split in the same way.
            if tags.sentence.text is None or "tokens" in (tags.sentence.record or ()):
                words.update(tags.sentence.tokens)
        instance.count_vocab_items(counts)
    return counts, words, bool(spans)


@Vocabulary.register("tagging", constructor="from_training")
class TaggingVocabulary(Vocabulary):
    @classmethod
    def from_training(
        cls,
        instances: Iterable[Instance],
        min_count: int = 2,
        unseen_labels: bool = False,
        base_archive: str = None,
    ) -> Vocabulary:
        """Words, shapes and characters seen `min_count` times, every prefix of every type, and a tokenizer.

        The rarer ones train the unknown entries. `word_embedding` adds the words that have vectors.
        `unseen_labels` lets `crf_tagger` count a new gold type as missed. With `base_archive`, that model's
        entries come first, at their own indices.
        """
        base = None if base_archive is None else read_vocabulary(base_archive)
        counts, words, spans = _count(instances, base)
        vocabulary = base or cls(non_padded_namespaces=["*tags", "*labels", TOKENIZER, FORMAT])
        for namespace, entries in counts.items():
            least = min_count if namespace in (WORDS, CHARACTERS, SHAPES) else 1
            kept = [entry for entry, count in entries.items() if count >= least and is_storable(entry)]
            vocabulary.add_tokens_to_namespace(kept, namespace)
        if vocabulary.get_vocab_size(LABELS) < 2:
            raise UserError("the training file has fewer than two different tags; check tag_column")
        if unseen_labels:
            vocabulary.add_tokens_to_namespace(labels_of_type(UNSEEN) if spans else [UNSEEN], LABELS)
        if base is None:
            vocabulary.add_token_to_namespace(Tokenizer.fit(words).to_string(), TOKENIZER)
            vocabulary.add_token_to_namespace(str(FORMAT_VERSION), FORMAT)
        return vocabulary

    @classmethod
    @overrides(check_signature=False)
    def from_files(cls, directory: Any, *markers: str | None, **named_markers: str | None) -> Vocabulary:
        return check_format(super().from_files(directory, *markers, **named_markers))
