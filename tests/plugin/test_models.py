"""The models through AllenNLP: training, saving, loading and scoring."""

import json
import random

import pytest
import torch
from allennlp.commands.evaluate import evaluate_from_archive
from allennlp.common.checks import ConfigurationError
from allennlp.common.testing import ModelTestCase

from ncrft_allennlp import Tagger
from ncrft_allennlp.corpus import Scorer, read_sentences
from ncrft_allennlp.errors import UserError
from tests.support import DEMO, config, train, write_corpus

MODELS = ["ncrf_transducer", "rnn_transducer", "crf_tagger"]
F1 = "best_validation_f1-measure-overall"


class TestModels(ModelTestCase):
    @pytest.mark.parametrize(
        ("model_type", "options"),
        [
            ("rnn_transducer", {"history": "tokens"}),
            ("rnn_transducer", {"history": "tokens", "scheduled_sampling": 0.3}),
            ("ncrf_transducer", {"history": "tokens", "potentials": "raw"}),
            ("ncrf_transducer", {"history": "tokens", "potentials": "log_softmax"}),
            ("ncrf_transducer", {"history": "spans"}),
            ("ncrf_transducer", {"objective": {"type": "monte_carlo", "samples": 8}}),
            ("ncrf_transducer", {"encoder": {"type": "gru", "input_size": 48, "hidden_size": 5}}),
            ("crf_tagger", {}),
        ],
    )
    def test_train_save_and_load(self, model_type, options):
        # The check wants a gradient for every weight from the model's own loss, which has no side task.
        settings = config(model_type=model_type, train=str(DEMO / "dev.conll"), epochs=1, neighbours=None)
        settings["model"].update(options)
        settings["model"]["text_field_embedder"]["token_embedders"]["tokens"]["sparse"] = False
        settings["data_loader"]["shuffle"] = False
        (self.TEST_DIR / "config.json").write_text(json.dumps(settings))
        self.ensure_model_can_train_save_and_load(self.TEST_DIR / "config.json")


@pytest.mark.parametrize("model_type", MODELS)
def test_the_archive_is_the_best_on_dev_by_the_one_scorer(trained, model_type):
    folder, dev = trained(model_type), list(read_sentences(DEMO / "dev.conll"))
    scorer = Scorer(spans=True)
    for sentence, result in zip(dev, Tagger.load(folder).tag([sentence.tokens for sentence in dev])):
        scorer.add(sentence.tags, result.tags)
    metrics = json.loads((folder / "metrics.json").read_text())
    evaluated = evaluate_from_archive(folder / "model.tar.gz", str(DEMO / "dev.conll"), batch_size=7)
    f1 = pytest.approx(scorer.metrics()["f1-measure-overall"])
    assert metrics[F1] == f1 and evaluated["f1-measure-overall"] == f1
    assert max(stage["best_score"] for stage in metrics["stages"]) == f1
    assert metrics[F1] > 0.5


@pytest.mark.parametrize("model_type", ["ncrf_transducer", "crf_tagger"])
def test_a_gold_type_unseen_in_training_is_a_miss(trained, tmp_path, model_type):
    archive, words = trained(model_type) / "model.tar.gz", next(read_sentences(DEMO / "train.conll")).tokens
    [result] = Tagger.load(archive).tag([words])
    tags, found = result.tags.copy(), len(result.spans)
    tags[tags.index("O")] = "B-NOVEL"
    path = write_corpus(tmp_path / "test", [" ".join(map("/".join, zip(words, tags)))])
    metrics = evaluate_from_archive(archive, path)
    assert metrics["precision-overall"] == pytest.approx(1)
    assert metrics["recall-overall"] == pytest.approx(found / (found + 1))


def test_dev_does_not_feed_the_vocabulary(trained):
    words = set((trained() / "vocabulary" / "tokens.txt").read_text().split())
    seen = {part: set((DEMO / f"{part}.conll").read_text().split()) for part in ("train", "dev")}
    assert seen["dev"] - seen["train"] and not words & (seen["dev"] - seen["train"])


def test_nothing_is_decoded_in_training(trained):
    assert "training_accuracy" not in json.loads((trained() / "metrics.json").read_text())


def test_only_the_transducer_learns_a_long_range_dependency(tmp_path):
    """The last label repeats the first. F sees one token at a time, and only the first shows its label."""
    draw = random.Random(0)
    sentences = [
        f"{kind.lower()}/B-{kind} {'x/O ' * draw.randint(2, 6)} same/B-{kind}" for kind in "AB" * 100
    ]
    path, scores = write_corpus(tmp_path / "corpus", sentences), {}
    fields = {"train": path, "dev": path, "encoder": {"type": "pass_through", "input_dim": 48}, "epochs": 15}
    for name, options in {
        "tokens": {"history": "tokens"},
        "spans": {"history": "spans"},
        "chain": {"model_type": "crf_tagger"},
    }.items():
        scores[name] = train(tmp_path / name, config(**fields, **options))[F1]
    assert scores["tokens"] == scores["spans"] == 1
    assert scores["chain"] < 0.85


def test_unknown_tags_are_summed_over_and_not_read_as_outside(tmp_path):
    sentences = ["Ann/B-PER ran/O"] * 30 + ["Ann/? ran/O"] * 90
    path = write_corpus(tmp_path / "train", sentences)
    settings = {"train": path, "dev": write_corpus(tmp_path / "dev", sentences[:1])}
    assert all(stage["best_score"] == 1 for stage in train(tmp_path / "run", config(**settings))["stages"])
    with pytest.raises(UserError, match="line 91: only a transducer"):
        train(tmp_path / "crf", config(model_type="crf_tagger", **settings))


def test_a_types_weight_raises_its_recall(trained):
    def scores(weight):
        overrides = {"model.type_weights": {"ORG": weight}}
        return evaluate_from_archive(
            trained() / "model.tar.gz", str(DEMO / "dev.conll"), cmd_overrides=overrides
        )

    assert scores(0.01)["recall-ORG"] < scores(1)["recall-ORG"] < scores(100)["recall-ORG"]


def test_allennlps_own_reader_embedders_and_trainer_work(tmp_path):
    path = tmp_path / "train"
    path.write_text("Ann X O I-PER\nLee X O I-PER\nran X O O\n\n" * 40)
    embedders = {"token_embedders": {"tokens": {"type": "embedding", "embedding_dim": 4}}}
    settings = {
        "dataset_reader": {"type": "conll2003", "convert_to_coding_scheme": "BIOUL"},
        "train_data_path": str(path),
        "validation_data_path": str(path),
        "data_loader": {"batch_size": 4},
        "trainer": {"optimizer": {"type": "adam", "lr": 0.05}, "num_epochs": 3, "cuda_device": -1},
    }
    for model_type, extra in (("ncrf_transducer", {}), ("crf_tagger", {"label_encoding": "BIOUL"})):
        model = {"type": model_type, "text_field_embedder": embedders, **extra}
        model["encoder"] = {"type": "transcription_lstm", "input_size": 4, "hidden_size": 4}
        assert train(tmp_path / model_type, json.loads(json.dumps({**settings, "model": model})))[F1] > 0.99
        assert Tagger.load(tmp_path / model_type).tag(["Ann Lee ran"])[0].tags == ["B-PER", "I-PER", "O"]


def test_sizes_are_checked_when_the_model_is_built(tmp_path):
    with pytest.raises((ConfigurationError, UserError), match="encoder input dim"):
        train(tmp_path, config(input_size=7))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_trains_and_agrees_with_the_cpu(tmp_path):
    settings = config()
    settings["trainer"]["cuda_device"] = 0
    assert train(tmp_path, settings)[F1] > 0.5
    words = [sentence.tokens for sentence in read_sentences(DEMO / "test.conll")]
    on_cpu, on_gpu = (Tagger.load(tmp_path, device).tag(words) for device in (-1, 0))
    assert [one.probability for one in on_gpu] == pytest.approx([one.probability for one in on_cpu], abs=1e-2)


def test_swaps_reach_training_but_not_dev_through_a_shared_loader_config(tmp_path):
    def metrics(rate):
        settings = config(train=str(DEMO / "dev.conll"), epochs=6, batch_size=4, span_swaps=rate)
        del settings["validation_data_loader"]
        return train(tmp_path / str(rate), settings)

    plain, swapped = metrics(0), metrics(1)
    evaluated = evaluate_from_archive(tmp_path / "1" / "model.tar.gz", str(DEMO / "dev.conll"))
    assert plain["training_loss"] != swapped["training_loss"]
    assert 0 < swapped[F1] == pytest.approx(evaluated["f1-measure-overall"])
