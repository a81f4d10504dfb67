import json
import shutil
from pathlib import Path
from unittest import mock

import pytest
from seqeval.metrics import f1_score

from ncrft_allennlp.cli.main import main

ROOT = Path(__file__).parents[2]
DEMO = ROOT / "fixtures" / "demo"
SYSTEMS = ["crf_tagger", "rnn_transducer", "ncrf_transducer"]


def write_config(path, **fields):
    data = {part: str(DEMO / f"{part}.conll") for part in ("train", "dev", "test")}
    small = {"hidden_size": 16, "word_size": 8, "epochs": 2, "learning_rate": 0.03}
    library = json.dumps(str(ROOT / "training_config" / "tagger.libsonnet"))
    path.write_text(f"(import {library}) + {json.dumps({**data, **small, **fields})}")
    return path


def compare(*words):
    return main(["compare", *map(str, words)])


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def scores_in(folder, at=0):
    systems = report_in(folder)["sets"][at]["systems"]
    return {name: [run["score"] for run in system["runs"]] for name, system in systems.items()}


def archives_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("model.tar.gz")}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    assert (
        compare(write_config(folder / "demo.jsonnet"), "--seeds", 1, "-o", folder / "out", "--jobs", 1) == 0
    )
    return folder


@pytest.fixture
def config(trained):
    return trained / "demo.jsonnet"


@pytest.fixture
def out(trained, tmp_path):
    return shutil.copytree(trained / "out", tmp_path / "out")


def test_one_config_gives_three_systems_and_a_record_fit_to_publish(trained, out):
    assert list(scores_in(out)) == SYSTEMS
    assert all(0 < score < 100 for (score,) in scores_in(out).values())
    assert report_in(out)["training"]["ncrf_transducer"]["runs"][0]["stage_epochs"] == [1, 1]
    text = (out / "report.json").read_text() + (out / "report.md").read_text()
    assert str(trained) not in text and str(DEMO) not in text
    assert (out / "report.html").read_text("utf-8").count("<img") == 2


def test_scores_on_other_data_need_no_training(config, out, tmp_path, capsys):
    rows = [
        [line.split() for line in block.splitlines()]
        for block in (DEMO / "test.conll").read_text().split("\n\n")
    ]
    swapped = tmp_path / "swapped.txt"
    swapped.write_text("\n\n".join("\n".join(f"{tag} {word}" for word, tag in each) for each in rows))
    before, on_test = archives_in(out), scores_in(out)
    flags = "--dev", "--test", swapped, "--token-column", 1, "--tag-column", 0
    assert compare(config, "--seeds", 1, "-o", out, *flags) == 0
    assert archives_in(out) == before
    assert scores_in(out, 1) == on_test
    for name, (score,) in scores_in(out, 0).items():
        metrics = json.loads((out / "demo" / name / "seed_1" / "metrics.json").read_text())
        assert score == pytest.approx(100 * metrics["best_validation_f1-measure-overall"], abs=0.5)
    assert [json.loads(line)["set"] for line in capsys.readouterr().out.splitlines()][::3] == [
        "dev",
        "swapped.txt",
    ]


def test_a_stopped_comparison_reports_what_finished_and_goes_on(config, out, capsys):
    before = archives_in(out)
    words = config, "--seeds", 2, "-o", out, "--systems", "rnn_transducer"
    # The first line counts the runs, and the second reports the first epoch.
    with mock.patch("ncrft_allennlp.cli.compare._say", side_effect=[None, KeyboardInterrupt, None]):
        assert compare(*words) == 130
    (out / "demo" / "rnn_transducer" / "seed_2" / "run.json").unlink(missing_ok=True)  # if it was that quick

    assert compare(*words, "--finished") == 0
    assert len(scores_in(out)["rnn_transducer"]) == 1
    assert compare(*words) == 0
    assert "epoch 1/2" not in capsys.readouterr().err
    assert len(set(scores_in(out)["rnn_transducer"])) == 2
    assert before.items() <= archives_in(out).items()


def test_archives_and_run_folders_stand_for_configs(out, tmp_path):
    lone = shutil.copy(out / "demo" / "ncrf_transducer" / "seed_1" / "model.tar.gz", tmp_path / "lone.tar.gz")
    sources = lone, out / "demo" / "crf_tagger" / "seed_1"
    assert compare(*sources, "--test", DEMO / "test.conll", "-o", tmp_path / "again") == 0
    assert scores_in(tmp_path / "again") == {name: scores_in(out)[name] for name in SYSTEMS[::2]}
    seconds = [each["seconds"] for each in report_in(tmp_path / "again")["training"].values()]
    assert seconds[0] > 0 and seconds[1] is None


def test_a_stock_config_survives_a_broken_one_beside_it(tmp_path, capsys):
    data = tmp_path / "data.tsv"
    data.write_text("Ann###B-PER Lee###L-PER sang###O\nin###O Rome###U-LOC\n" * 4)
    stock = {
        "dataset_reader": {"type": "sequence_tagging"},
        **dict.fromkeys(["train_data_path", "validation_data_path", "test_data_path"], str(data)),
        "data_loader": {"batch_size": 4},
        "model": {
            "type": "crf_tagger",
            "label_encoding": "BIOUL",
            "text_field_embedder": {"token_embedders": {"tokens": {"embedding_dim": 4}}},
            "encoder": {"type": "lstm", "input_size": 4, "hidden_size": 4},
        },
        "trainer": {"optimizer": {"type": "adam", "lr": 0.1}, "num_epochs": 3},
    }
    (tmp_path / "stock.json").write_text(json.dumps(stock))
    (tmp_path / "broken.json").write_text(json.dumps({**stock, "trainer": {"type": "absent"}}))
    words = (
        tmp_path / "broken.json",
        tmp_path / "stock.json",
        "--seeds",
        2,
        "--jobs",
        1,
        "-o",
        tmp_path / "out",
    )
    assert compare(*words) == 1
    messages = capsys.readouterr().err
    assert "error: broken seed 1" in messages and "broken seed 2" not in messages

    assert compare(*words, "--finished") == 0
    stored = [json.loads(path.read_text()) for path in sorted(tmp_path.glob("out/stock/*/*/predictions/*"))]
    gold = [["B-PER", "I-PER", "O"], ["O", "B-LOC"]] * 4
    expected = [100 * f1_score(gold, each["tags"]) for each in stored]
    assert scores_in(tmp_path / "out") == {"stock": pytest.approx(expected, abs=1e-3)}
    assert len(report_in(tmp_path / "out")["training"]["stock"]["runs"][0]["dev_curve"]) == 3


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--overrides", '{"hidden_size": 8}'], "differs in model.encoder.hidden_size"),
        (["--overrides", "[1]"], "takes an object"),
        (["--overrides", "{"], "--overrides: "),
        (["--test", "absent.conll"], "absent.conll: no such file"),
        (["--seeds", "0"], "--seeds must be 1 or more"),
        (["--encoding", "latin-1"], "apply to --test"),
    ],
)
def test_mistakes_are_found_before_any_training(config, out, flags, message, capsys):
    assert compare(config, "-o", out, *flags) == 1
    assert message in capsys.readouterr().err
    assert len(archives_in(out)) == 3


def test_plain_tags_are_scored_by_accuracy_on_held_out_sentences(tmp_path):
    (tmp_path / "pos.txt").write_text("the DET\ndog NOUN\n\ndogs NOUN\nbark VERB\n\n" * 10)
    config = write_config(tmp_path / "pos.jsonnet", train=str(tmp_path / "pos.txt"), hold_out=4, spans=False)
    assert compare(config, "--systems", "crf_tagger", "--seeds", 1, "--dev", "-o", tmp_path) == 0
    (data,) = report_in(tmp_path)["sets"]
    metrics = json.loads((tmp_path / "pos" / "crf_tagger" / "seed_1" / "metrics.json").read_text())
    assert (data["metric"], data["sentences"]) == ("accuracy", 4)
    assert scores_in(tmp_path) == {"crf_tagger": [100 * metrics["best_validation_accuracy"]]}
