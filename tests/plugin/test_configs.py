"""The shipped configs."""

import gzip
import json
import shutil

import pytest
from allennlp.common import Params

from fixtures.make_tiny_elmo import write_elmo
from fixtures.make_tiny_transformer import write_transformer
from ncrft_allennlp import Tagger
from ncrft_allennlp.corpus import read_sentences
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.experiments.configs import ConfigFile
from tests.support import DEMO, ROOT, config, train, write_corpus

NAMES = sorted(path.stem for path in (ROOT / "training_config").glob("*.jsonnet"))
DEV = str(DEMO / "dev.conll")


def shipped(name, **overrides):
    return Params.from_file(ROOT / "training_config" / f"{name}.jsonnet", json.dumps(overrides)).as_dict(True)


def assert_batch_and_order_do_not_matter(folder):
    tagger, words = Tagger.load(folder), [sentence.tokens for sentence in read_sentences(DEV)][:20]
    together, apart = tagger.tag(words), [tagger.tag([one])[0] for one in reversed(words)][::-1]
    assert [one.tags for one in together] == [one.tags for one in apart]
    assert [one.probability for one in together] == pytest.approx(
        [one.probability for one in apart], rel=1e-3
    )


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_corpus_says_what_to_put_where(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = shipped(name)
    settings["dataset_reader"].pop("token_indexers")
    with pytest.raises(UserError, match=r"data/\w+/.*no such file.*ncrft download"):
        train(tmp_path / "run", settings)


@pytest.mark.parametrize("name", ["ner", "ner_dutch", "chunking", "pos"])
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_each_recipe_trains(name, recipe, tmp_path):
    plain = write_corpus(tmp_path / "pos", ["the/DT cat/NN sat/VBD", "in/IN a/DT hat/NN"] * 20)
    path = plain if name == "pos" else DEV
    settings = config(name, recipe=recipe, train=path, dev=path, hold_out=10 if name == "chunking" else None)
    settings["trainer"]["num_epochs"] = 2
    metrics = train(tmp_path / "run", settings)
    assert metrics["epoch"] == 1 and metrics["stages"][-1]["name"] == "global"


def test_the_papers_recipe_and_the_baselines_loss_scale():
    ours, chain = config(recipe="paper"), config(recipe="paper", model_type="crf_tagger")
    assert [stage["optimizer"]["lr"] for stage in ours["trainer"]["stages"]] == [0.01, 0.005]
    assert chain["trainer"]["stages"][0]["optimizer"]["lr"] == 0.01 / 16
    assert ours["model"]["search"] == {"width": 512, "margin": None}
    assert ours["model"]["objective"] == {"type": "early_update", "width": 128, "margin": None}
    for part in ("text_field_embedder", "encoder", "dropout"):
        assert ours["model"][part] == chain["model"][part]


@pytest.mark.parametrize("name", NAMES)
def test_the_baseline_gets_the_same_data_encoder_and_epochs(name):
    def essentials(model_type):
        file = ConfigFile(ROOT / "training_config" / f"{name}.jsonnet", {}).config(1, model_type)
        shared = [file["model"][part] for part in ("text_field_embedder", "encoder", "dropout")]
        return shared, file["data_loader"], sum(stage["num_epochs"] for stage in file["trainer"]["stages"])

    assert essentials("crf_tagger") == essentials("rnn_transducer") == essentials("ncrf_transducer")


@pytest.mark.parametrize("name", ["ner", "chunking"])
def test_the_papers_recipe_has_the_papers_encoder(name):
    file = ConfigFile(ROOT / "training_config" / f"{name}.jsonnet", {"recipe": "paper"}).config(1, None)
    sizes = {"ner": {"input_size": 130, "num_layers": 1}, "chunking": {"input_size": 80, "num_layers": 2}}
    expected = {"type": "transcription_lstm", "hidden_size": 200, "dropout": 0.5, **sizes[name]}
    assert file["model"]["encoder"] == expected and file["data_loader"]["batch_size"] == 16


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_vectors_at_rate_zero_stay_as_they_were(optimizer, tmp_path):
    (tmp_path / "vectors.txt").write_text("the" + " 0.5" * 16)
    vectors = {"vectors": str(tmp_path / "vectors.txt"), "vectors_rate": 0}
    train(tmp_path / "run", config(train=DEV, epochs=1, optimizer=optimizer, **vectors))
    model = Tagger.load(tmp_path / "run").model
    row = model.text_field_embedder.token_embedder_tokens.weight[model.vocab.get_token_index("the")]
    assert row.tolist() == [0.5] * 16


def test_only_our_encoder_gets_the_side_task():
    for kind, has_it in (("transcription_lstm", True), ("gru", False)):
        assert ("neighbours" in config(encoder={"type": kind})["model"]["encoder"]) == has_it
    assert "neighbours" not in config(encoder={"input_size": 1})["model"]["encoder"]


def test_no_swaps_spoil_the_papers_recipe_or_a_frozen_networks_cache():
    swapping = [name for name in NAMES if "span_swaps" in shipped(name)["data_loader"]]
    assert swapping == ["addresses", "citations", "ner", "ner_dutch", "slots"]
    assert "span_swaps" not in config(recipe="paper", span_swaps=0.3)["data_loader"]


def test_ner_elmo_itself_with_local_files(tmp_path):
    options, weights = write_elmo(tmp_path / "files")
    vectors = tmp_path / "files" / "glove.txt.gz"
    vectors.write_bytes(gzip.compress(("zebra" + " 0.5" * 100).encode()))
    embedders = "model.text_field_embedder.token_embedders"
    overrides = {
        "train_data_path": DEV,
        "validation_data_path": DEV,
        f"{embedders}.tokens.pretrained_file": str(vectors),
        f"{embedders}.elmo.options_file": str(options),
        f"{embedders}.elmo.weight_file": str(weights),
    }
    size = 130 + 2 * json.loads(options.read_text())["lstm"]["projection_dim"]
    settings = shipped("ner_elmo", **overrides, **{"model.encoder.input_size": size})
    settings["trainer"]["num_epochs"] = 3
    train(tmp_path / "run", settings)
    shutil.rmtree(tmp_path / "files")
    assert_batch_and_order_do_not_matter(tmp_path / "run")


def test_the_stock_elmo_embedder_keeps_no_state(tmp_path):
    options, weights = write_elmo(tmp_path / "files")
    size = 2 * json.loads(options.read_text())["lstm"]["projection_dim"]
    settings = config(
        train=DEV, epochs=1, elmo={"options_file": str(options), "weight_file": str(weights), "size": size}
    )
    settings["model"]["text_field_embedder"]["token_embedders"]["elmo"]["type"] = "elmo_token_embedder"
    train(tmp_path / "run", settings)
    assert_batch_and_order_do_not_matter(tmp_path / "run")


@pytest.mark.parametrize("fine_tune", [True, False])
def test_ner_bert_with_a_local_transformer(tmp_path, fine_tune):
    folder = write_transformer(tmp_path / "bert")
    transformer = {
        "model_name": str(folder),
        "size": json.loads((folder / "config.json").read_text())["hidden_size"],
    }
    train(
        tmp_path / "run",
        config("ner_bert", train=DEV, epochs=1, transformer=transformer, fine_tune=fine_tune),
    )
    shutil.rmtree(folder)
    assert_batch_and_order_do_not_matter(tmp_path / "run")
