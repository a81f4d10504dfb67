"""The reader, indexers, loader, vocabulary and embedders."""

import json
import random

import pytest
import torch
from allennlp.data import Vocabulary

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.data.indexers import (
    UNKNOWN,
    CharacterIndexer,
    ShapeIndexer,
    WordBatch,
    WordIndexer,
)
from ncrft_allennlp.plugin.data.labels import bioul, entries
from ncrft_allennlp.plugin.data.loader import SentenceLoader
from ncrft_allennlp.plugin.data.reader import TaggedCorpusReader
from ncrft_allennlp.plugin.data.vocabulary import TaggingVocabulary
from ncrft_allennlp.plugin.modules.character_cnn import CharacterCnn
from ncrft_allennlp.plugin.modules.word_embedding import WordEmbedding
from tests.support import DEMO, write_corpus


def words_in(loader):
    return [tuple(entry["words"]) for batch in loader for entry in batch["metadata"]]


def loaded(path, **options):
    loader = SentenceLoader(TaggedCorpusReader(), path, quiet=True, **options)
    loader.index_with(TaggingVocabulary.from_training(loader.iter_instances()))
    return loader


def test_labels_are_types_times_prefixes(tmp_path):
    loader = loaded(write_corpus(tmp_path / "a", ["a/I-X b/O c/I-Y d/I-Y e/I-Y f/B-Y"]))
    names = entries(loader._vocab)
    assert sorted(names) == sorted(["O", *(f"{prefix}-{kind}" for prefix in "BILU" for kind in "XY")])
    [batch] = loader
    assert [names[index] for index in batch["tags"][0]] == ["U-X", "O", "B-Y", "I-Y", "L-Y", "U-Y"]


def test_the_vocabulary_rule(tmp_path):
    corpus = write_corpus(
        tmp_path / "a", ["twice/O twice/O once/O Paris/B-X Rome/B-X Rome/B-X 1984/O 2001/O"]
    )
    (tmp_path / "v").write_text("paris 1 1\nrome 2 2\nunseen 3 3\n77 4 4\n88 5 5\n")
    vocabulary = loaded(corpus)._vocab
    embedding = WordEmbedding(vocabulary, 2, str(tmp_path / "v"))
    words = ["Paris", "Rome", "UNSEEN", "12", "twice", "1234", "once", "@@PADDING@@"]
    [indices] = WordIndexer().index_batch(WordBatch.of([words]), vocabulary)["tokens"]
    assert embedding(indices[:4])[:, 0].tolist() == [1, 2, 3, 4]
    assert (indices == UNKNOWN).tolist() == [False] * 6 + [True] * 2
    with pytest.raises(UserError, match="have 2 numbers"):
        WordEmbedding(vocabulary, 3, str(tmp_path / "v"))


def test_odd_words_survive_the_vocabulary_files(tmp_path):
    words = ["a\r", "a", "\r", "\n", "@@NEWLINE@@", "@@UNKNOWN@@", "b\u2028c"] * 2
    (tmp_path / "a.jsonl").write_text(json.dumps({"tokens": words, "tags": ["A", "B"] * 7}))
    vocabulary = loaded(tmp_path / "a.jsonl")._vocab
    vocabulary.save_to_files(tmp_path / "v")
    assert entries(Vocabulary.from_files(tmp_path / "v"), "tokens") == entries(vocabulary, "tokens")


@pytest.mark.parametrize("window", [1, 3, 5])
def test_the_character_cnn_is_a_padded_convolution(window):
    vocabulary, sentences = Vocabulary(), [["a", "cab", "a"], ["bc" * 9]]
    vocabulary.add_tokens_to_namespace(list("abc"), "token_characters")
    cnn = CharacterCnn(vocabulary, 4, 6, window).eval()
    outputs = cnn(**CharacterIndexer(window).index_batch(WordBatch.of(sentences), vocabulary))
    filters = cnn.filters.weight.t().reshape(6, window, 4).transpose(1, 2)
    for row, sentence in zip(outputs, sentences):
        for output, word in zip(row, sentence):
            letters = cnn.weight[[vocabulary.get_token_index(c, "token_characters") for c in word]]
            responses = torch.conv1d(letters.t()[None], filters, cnn.filters.bias, padding=window // 2)
            torch.testing.assert_close(output, responses[0].max(1).values.tanh())


def test_words_of_one_shape_share_an_index():
    vocabulary, shapes = Vocabulary(), ["Aaa", "Aa", "AA", "0000-00-", "aa'a"]
    vocabulary.add_tokens_to_namespace(shapes, "token_shapes")
    batch = WordBatch.of([["Paris", "E\u0301ire", "Él", "NATO", "1996-08-22", "don't"], ["?"]])
    indices = ShapeIndexer().index_batch(batch, vocabulary)["tokens"].tolist()
    assert indices == [[2, 2, 3, 4, 5, 6], [UNKNOWN, 0, 0, 0, 0, 0]]


@pytest.mark.parametrize("options", [{"shuffle": True}, {"num_workers": 2}, {"max_instances_in_memory": 32}])
def test_each_sentence_is_loaded_once(options):
    path = DEMO / "dev.conll"
    expected = [tuple(instance["tokens"].words) for instance in TaggedCorpusReader().read(path)]
    assert sorted(words_in(loaded(path, **options))) == sorted(expected)


def test_a_very_long_sentence_gets_a_batch_of_its_own(tmp_path):
    path = write_corpus(tmp_path / "a", ["a/A b/B"] * 5 + ["a/A " * 9000] + ["a/A"] * 5)
    assert sorted(tuple(batch["tags"].shape) for batch in loaded(path)) == [(1, 9000), (10, 2)]


def test_holding_out_splits_a_file(tmp_path):
    path = write_corpus(tmp_path / "a", [f"w{n}/A x/B" for n in range(30)])
    train, dev = (words_in(loaded({"path": path, "hold_out": 7, "part": part})) for part in ("train", "dev"))
    assert (len(train), len(dev), len({*train, *dev})) == (23, 7, 30)


def test_dev_is_read_as_the_training_task(tmp_path):
    plain = loaded(write_corpus(tmp_path / "a", ["a/NN b/VB c/IN d/DT e/JJ f/I-X"]))._vocab
    spans = loaded(write_corpus(tmp_path / "b", ["a/B-X b/O"]))._vocab
    dev = SentenceLoader(TaggedCorpusReader(), write_corpus(tmp_path / "c", ["f/I-X"]))
    dev.index_with(plain)
    assert next(iter(dev))["metadata"][0]["tags"] == ["I-X"]
    with pytest.raises(UserError, match="the task marks spans"):
        SentenceLoader(TaggedCorpusReader(), tmp_path / "a").index_with(spans)


@pytest.mark.parametrize("held", [None, 16])
def test_swaps_differ_by_epoch_and_leave_the_corpus_as_it_was(held):
    random.seed(0)
    loader = loaded(DEMO / "dev.conll", span_swaps=0.5, max_instances_in_memory=held)
    plain = words_in(loader)
    assert plain == words_in(loaded(DEMO / "dev.conll", max_instances_in_memory=held))
    loader.is_for_training = True
    first, second = words_in(loader), words_in(loader)
    assert len(first) == len(second) == len(plain)
    assert set(first) != set(second) and set(first) - set(plain)
    assert sorted(tuple(one["tokens"].words) for one in loader.iter_instances()) == sorted(plain)
    for batch in loader:
        for entry, labels in zip(batch["metadata"], batch["tags"].tolist()):
            names = [entries(loader._vocab)[label] for label in labels[: len(entry["words"])]]
            assert names == bioul(entry["tags"])
