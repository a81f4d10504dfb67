"""Archives of the built-in `crf_tagger` load after the pretrained files are gone."""

import shutil

import pytest
from allennlp.commands.train import train_model
from allennlp.common import Params, cached_transformers
from allennlp.data import Token
from allennlp.models import load_archive
from allennlp_models.tagging.models import crf_tagger  # noqa: F401

import ncrft_allennlp.plugin.pretrained  # noqa: F401
from fixtures.make_tiny_elmo import write_elmo
from fixtures.make_tiny_transformer import write_transformer

KINDS = ["frozen_elmo", "frozen_transformer", "bundled_transformer"]
CORPUS = "Kim/B-PER left/O Oslo/B-LOC\nAda/B-PER Li/I-PER sang/O in/O Constantinople-on-the-Bosporus/B-LOC\n"


def write_source(kind, folder):
    """The indexer's and the embedder's parameters, and the embedder's width."""
    if kind == "frozen_elmo":
        options, weights = map(str, write_elmo(folder))
        return (
            {"type": "elmo_characters"},
            {"type": kind, "options_file": options, "weight_file": weights},
            32,
        )
    name = {"model_name": str(write_transformer(folder))}
    return {"type": "bundled_transformer", **name}, {"type": kind, **name}, 16


def train(folder, indexer, embedder, width, include=("pretrained",)):
    corpus = folder.parent / "corpus.txt"
    corpus.write_text(CORPUS)
    config = {
        "dataset_reader": {
            "type": "sequence_tagging",
            "word_tag_delimiter": "/",
            "token_indexers": {"x": indexer},
        },
        "train_data_path": str(corpus),
        "model": {
            "type": "crf_tagger",
            "text_field_embedder": {"token_embedders": {"x": embedder}},
            "encoder": {"type": "pass_through", "input_dim": width},
        },
        "data_loader": {"batch_size": 2},
        "trainer": {"optimizer": {"type": "adam", "lr": 0.1}, "num_epochs": 2, "cuda_device": -1},
        "include_in_archive": list(include),
    }
    return train_model(Params(config).duplicate(), folder)


def logits(model, reader):
    instance = reader.text_to_instance([Token("Bo"), Token("left")])
    reader.apply_token_indexers(instance)
    return model.eval().forward_on_instance(instance)["logits"]


def load_alone(run):
    archive = shutil.move(run / "model.tar.gz", run.with_suffix(".tar.gz"))
    shutil.rmtree(run)
    cached_transformers._clear_caches()
    return load_archive(archive)


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_and_its_successor_stand_alone(kind, tmp_path):
    indexer, embedder, width = write_source(kind, tmp_path / "source")
    trained = train(tmp_path / "first", indexer, embedder, width)
    shutil.rmtree(tmp_path / "source")
    model, _, reader, *_ = load_alone(tmp_path / "first")
    assert logits(model, reader) == pytest.approx(logits(trained, reader), abs=0.01)

    base = {"base_archive": str(tmp_path / "first.tar.gz")}
    indexer = indexer if kind == "frozen_elmo" else {**indexer, **base}
    trained = train(tmp_path / "second", indexer, {**embedder, **base}, width)
    (tmp_path / "first.tar.gz").unlink()
    model, _, reader, *_ = load_alone(tmp_path / "second")
    assert logits(model, reader) == pytest.approx(logits(trained, reader), abs=0.01)


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_without_copies_uses_the_originals(kind, tmp_path):
    trained = train(tmp_path / "run", *write_source(kind, tmp_path / "source"), include=())
    model, _, reader, *_ = load_alone(tmp_path / "run")
    assert logits(model, reader) == pytest.approx(logits(trained, reader), abs=0.01)
