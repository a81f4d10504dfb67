"""`ncrft train`."""

import json
import shutil
from unittest import mock

import pytest
import torch

from fixtures.make_tiny_transformer import write_transformer
from ncrft_allennlp import Tagger
from ncrft_allennlp.cli.main import main
from ncrft_allennlp.corpus import read_sentences
from tests.support import DEMO, train, write_corpus

SMALL = str(DEMO / "dev.conll")
WORDS = [sentence.tokens for sentence in read_sentences(DEMO / "test.conll")]


def run(*arguments):
    return main(["train", *map(str, arguments)])


def test_a_run_is_brief_and_repeatable_from_its_config(tmp_path, capsys):
    (tmp_path / "words.vec").write_text("2 3\nthe 1 2 3\nzebra 4 5 6\n")
    assert run(SMALL, "-o", tmp_path / "a", "--epochs", 3, "--vectors", tmp_path / "words.vec") == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["model"] == str(tmp_path / "a" / "model.tar.gz")
    assert err.count(" dev F1 ") == 3 and len(err.splitlines()) < 8
    assert "zebra" in (tmp_path / "a/vocabulary/tokens.txt").read_text().split()
    train(tmp_path / "b", json.loads((tmp_path / "a/config.json").read_text()))
    torch.testing.assert_close(*(torch.load(tmp_path / name / "best.th") for name in "ab"), atol=0, rtol=0)


@pytest.mark.parametrize("model", ["ncrf_transducer", "rnn_transducer", "crf_tagger"])
def test_plain_tags(tmp_path, model):
    path = write_corpus(tmp_path / "pos", ["the/DT cat/NN sat/VBD", "in/IN a/DT hat/NN"] * 50)
    assert run(path, "-o", tmp_path / "run", "--epochs", 4, "--model", model) == 0
    [result] = Tagger.load(tmp_path / "run").tag(["the cat sat"])
    assert (result.tags, result.spans) == (["DT", "NN", "VBD"], [])


def test_the_default_model_trains_on_one_thread(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with mock.patch("torch.set_num_threads") as set_threads:
        assert run(SMALL, "-o", tmp_path / "run", "--epochs", 1) == 0
    set_threads.assert_any_call(1)


def test_nothing_is_overwritten_unasked(trained, tmp_path, capsys):
    folder = shutil.copytree(trained(), tmp_path / "run")
    before = (folder / "model.tar.gz").read_bytes()
    assert run(SMALL, "-o", folder) == 1 and "--force" in capsys.readouterr().err
    assert run(SMALL, "-o", folder, "--force", "--from", folder) == 1
    assert run(tmp_path / "missing", "-o", folder, "--force") == 1
    assert run(SMALL, "-o", tmp_path, "--force") == 1
    assert (folder / "model.tar.gz").read_bytes() == before
    assert run(SMALL, "-o", folder, "--force", "--epochs", 1) == 0
    assert (folder / "model.tar.gz").read_bytes() != before


@pytest.mark.parametrize("model", ["ncrf_transducer", "rnn_transducer", "crf_tagger"])
def test_going_on_from_a_model_with_new_words_and_labels(trained, tmp_path, model):
    base = shutil.copy(trained(model) / "model.tar.gz", tmp_path / "base.tar.gz")
    old = Tagger.load(base).tag(WORDS)
    path = write_corpus(tmp_path / "new", ["Zq/B-EVENT fest/I-EVENT began/O"] * 200)
    assert run(path, "-o", tmp_path / "run", "--from", base, "--epochs", 20) == 0
    settings = json.loads((tmp_path / "run/config.json").read_text())
    settings["trainer"].update(
        stages=[{**settings["trainer"]["stages"][-1], "optimizer": {"type": "row_adam", "lr": 0}}],
        num_epochs=1,
    )
    train(tmp_path / "untouched", settings)
    base.unlink()
    assert Tagger.load(tmp_path / "run").tag(["Zq fest began"])[0].tags == ["B-EVENT", "I-EVENT", "O"]
    kept = Tagger.load(tmp_path / "untouched").tag(WORDS)
    assert sum(new.tags == one.tags for new, one in zip(kept, old)) >= 0.9 * len(old)


def test_a_transformer_takes_inputs_beyond_its_window_and_can_be_continued(tmp_path):
    bert = write_transformer(tmp_path / "bert")
    assert run(SMALL, "-o", tmp_path / "a", "--transformer", bert, "--epochs", 2) == 0
    shutil.rmtree(bert)
    assert run(SMALL, "-o", tmp_path / "b", "--from", tmp_path / "a", "--epochs", 1) == 0
    shutil.rmtree(tmp_path / "a")
    assert len(Tagger.load(tmp_path / "b").tag([["word"] * 300])[0].tags) == 300


@pytest.mark.parametrize(
    ("sentences", "message"), [(["a/O b/O"] * 9, "fewer than two different tags"), (["a/B-X b/O"], "too few")]
)
def test_a_useless_corpus_is_explained(tmp_path, capsys, sentences, message):
    assert run(write_corpus(tmp_path / "corpus", sentences), "-o", tmp_path / "run") == 1
    assert message in capsys.readouterr().err
