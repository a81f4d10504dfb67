"""The oracle for every broken and resumed run is the same run, unbroken."""

import json
import logging
import resource
import shutil
import signal
import sys

import pytest
import torch
from allennlp.commands import train as train_command
from allennlp.common import Params
from allennlp.training import TrainerCallback

from fixtures.make_tiny_elmo import write_elmo
from fixtures.make_tiny_transformer import write_transformer
from ncrft_allennlp import Tagger, UserError
from ncrft_allennlp.cli.main import main
from ncrft_allennlp.corpus import read_sentences
from ncrft_allennlp.plugin.training.running import train_quietly
from tests.plugin import runs
from tests.plugin.runs import (
    add_callback,
    outcome,
    sentences,
    start_fork,
    status_of,
    tiny_config,
    train_until_file_event,
    write_corpus,
)

data, one_thread = runs.data, runs.one_thread


@pytest.fixture(scope="module")
def unbroken(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train_quietly(tiny_config(data), folder)
    return folder


def kill_at(event, config, folder, occurrence=1):
    countdown = iter(range(occurrence - 1, -1, -1))
    is_fatal = lambda seen: seen == event and not next(countdown)  # noqa: E731
    assert status_of(start_fork(train_until_file_event, config, folder, is_fatal)) == -signal.SIGKILL


@pytest.mark.parametrize(
    "event, occurrence",
    [
        ("os.rename .config.json.partial", 1),
        ("open .vocabulary.partial/tokens.txt", 1),
        ("os.rename .start.json.partial", 1),
        ("os.rename stage_0/.checkpoint.th.partial", 2),
        ("os.rename stage_0/.result.json.partial", 1),
        ("os.remove stage_0/checkpoint.th", 1),
        ("os.rename stage_1/.checkpoint.th.partial", 2),
        ("os.rename .best.th.partial", 1),
        ("os.rename .metrics.json.partial", 1),
        ("open vocabulary/tokens.txt", 1),  # in the middle of the archive
    ],
)
def test_a_killed_run_resumes_exactly_in_a_moved_folder(event, occurrence, data, unbroken, tmp_path):
    kill_at(event, tiny_config(data), tmp_path / "run", occurrence)
    assert not (tmp_path / "run" / "model.tar.gz").exists()
    moved = (tmp_path / "run").rename(tmp_path / "moved")
    train_quietly(tiny_config(data), moved, resume=True)
    assert outcome(moved) == outcome(unbroken)


def with_stage_options(config, **options):
    config["trainer"]["stages"][0].update(options)
    return config


def with_trainer_options(config, **options):
    config["trainer"].update(options)
    return config


VARIANTS = {
    "crf_tagger": lambda data: tiny_config(data, model_type="crf_tagger", epochs=3),
    "paper": lambda data: with_trainer_options(tiny_config(data, recipe="paper"), num_epochs=4),
    "moving_average": lambda data: with_stage_options(tiny_config(data), moving_average={"decay": 0.9}),
    "amp_and_accumulation": lambda data: with_trainer_options(
        tiny_config(data), use_amp=True, num_gradient_accumulation_steps=3
    ),
    "adversarial": lambda data: with_trainer_options(tiny_config(data, adversarial=0.04), use_amp=True),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_other_set_ups_resume_exactly(variant, data, tmp_path):
    config = VARIANTS[variant](data)
    train_quietly(config, tmp_path / "unbroken")
    kill_at("os.rename stage_0/.checkpoint.th.partial", config, tmp_path / "run", 2)
    train_quietly(config, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


@pytest.mark.parametrize("kind", ["elmo", "frozen", "fine_tuned"])
def test_pretrained_embedders_resume_exactly_without_their_files(kind, tmp_path):
    if kind == "elmo":
        options, weights = write_elmo(tmp_path / "files")
        size = 2 * json.loads(options.read_text())["lstm"]["projection_dim"]
        fields = {"elmo": {"options_file": str(options), "weight_file": str(weights), "size": size}}
    else:
        folder = write_transformer(tmp_path / "files")
        size = json.loads((folder / "config.json").read_text())["hidden_size"]
        fields = {"transformer": {"model_name": str(folder), "size": size}, "fine_tune": kind != "frozen"}
    config = tiny_config(write_corpus(tmp_path, 12, 4), epochs=3, local_epochs=2, **fields)
    train_quietly(config, tmp_path / "unbroken")
    kill_at("os.rename stage_0/.checkpoint.th.partial", config, tmp_path / "run", 2)
    shutil.rmtree(tmp_path / "files")
    train_quietly(config, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


def test_a_stage_that_stopped_early_trains_no_more_and_its_no_grad_ends_with_it(data, tmp_path):
    options = {"optimizer": {"type": "row_sgd", "lr": 0}, "patience": 1, "no_grad": ["projection"]}
    config = with_stage_options(tiny_config(data, epochs=11, local_epochs=9), **options)
    assert train_quietly(config, tmp_path / "unbroken")["stages"][0]["epochs"] == 2
    kill_at("os.rename stage_0/.result.json.partial", config, tmp_path / "run")
    train_quietly(config, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


def test_another_seed_gives_another_model(data, unbroken, tmp_path):
    assert (
        train_quietly(tiny_config(data, seed=2), tmp_path)["training_loss"]
        != (outcome(unbroken)[1]["training_loss"])
    )


def test_resuming_a_finished_run_touches_nothing(data, unbroken):
    def state():
        return {path: path.stat().st_mtime_ns for path in [unbroken, *unbroken.rglob("*")]}

    before = state()
    train_quietly(tiny_config(data), unbroken, resume=True)
    assert state() == before


@pytest.mark.parametrize("variant", ["moving_average", "amp_and_accumulation"])
def test_reported_scores_are_those_of_the_archive(variant, data, tmp_path):
    metrics = train_quietly(VARIANTS[variant](data), tmp_path)
    gold = list(read_sentences(data / "dev.conll"))
    results = Tagger.load(tmp_path).tag([sentence.tokens for sentence in gold])
    hits = [tag == right for one, result in zip(gold, results) for tag, right in zip(result.tags, one.tags)]
    assert metrics["best_validation_f1-measure-overall"] > 0
    assert metrics["best_validation_accuracy"] == pytest.approx(sum(hits) / len(hits))


def test_mixed_precision_changes_the_arithmetic_a_little(data, tmp_path):
    def loss(use_amp):
        config = with_trainer_options(tiny_config(data, epochs=2, local_epochs=1), use_amp=use_amp)
        layer = {"input_dim": 32, "num_layers": 1, "hidden_dims": 8, "activations": "tanh"}
        config["model"]["feedforward"] = layer
        return train_quietly(config, tmp_path / str(use_amp))["training_loss"]

    mixed, full = loss(True), loss(False)
    assert mixed != full and mixed == pytest.approx(full, rel=0.05)


def test_changed_data_is_refused_until_it_is_back(unbroken, tmp_path):
    config = tiny_config(write_corpus(tmp_path))
    kill_at("os.rename stage_0/.checkpoint.th.partial", config, tmp_path / "run", 2)
    (tmp_path / "train.conll").write_text("\n\n".join(sentences("train", 41)).replace("B-PER", "B-LOC", 1))
    with pytest.raises(UserError, match="training data has changed"):
        train_quietly(config, tmp_path / "run", resume=True)
    (write_corpus(tmp_path) / "vectors.txt").unlink()
    train_quietly(config, tmp_path / "run", resume=True)
    assert outcome(tmp_path / "run")[1] == outcome(unbroken)[1]


def test_resuming_needs_no_base_model(data, unbroken, tmp_path):
    base = shutil.copy(unbroken / "model.tar.gz", tmp_path / "base.tar.gz")
    command = ["train", str(data / "dev.conll"), "--from", str(base), "--epochs", "3", "-o"]
    assert main([*command, str(tmp_path / "unbroken")]) == 0
    config = json.loads((tmp_path / "unbroken" / "config.json").read_text())
    kill_at("os.rename stage_0/.checkpoint.th.partial", config, tmp_path / "run")
    base.unlink()
    assert main([*command, str(tmp_path / "run"), "--resume"]) == 0
    assert outcome(tmp_path / "run") == outcome(tmp_path / "unbroken")


def test_a_full_disk_is_explained_and_loses_nothing(data, unbroken, tmp_path, capfd):
    kill_at("os.rename stage_0/.checkpoint.th.partial", tiny_config(data), tmp_path, 2)
    command = ["train", str(data / "train.conll"), "-o", str(tmp_path), "--resume"]

    def with_no_room_for_a_checkpoint():
        room = (tmp_path / "stage_0" / "checkpoint.th").stat().st_size // 2
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        sys.exit(main(command))

    assert status_of(start_fork(with_no_room_for_a_checkpoint)) == 1
    message = capfd.readouterr().err
    assert "checkpoint.th: File too large. Make room" in message and "Traceback" not in message
    assert main(command) == 0
    assert outcome(tmp_path) == outcome(unbroken)


def test_ctrl_c_under_allennlp_train_says_how_to_go_on(data, unbroken, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    config = add_callback(tiny_config(data), type="watch", folder=str(tmp_path))
    Params(config).to_file(tmp_path / "config.json")
    (tmp_path / "stop_global_1").touch()
    with pytest.raises(KeyboardInterrupt, match="--recover"):
        train_command.train_model_from_file(tmp_path / "config.json", tmp_path / "run")
    (tmp_path / "stop_global_1").unlink()
    train_command.train_model_from_file(tmp_path / "config.json", tmp_path / "run", recover=True)
    assert outcome(tmp_path / "run")[1] == outcome(unbroken)[1]


@pytest.mark.usefixtures("unbroken")  # It has compiled everything.
def test_ctrl_c_waits_for_compiled_code_to_return(data, tmp_path, capfd):
    def interrupt_once_inside_numba(frame, event, _):
        if event == "call" and frame.f_code.co_name == "_numba_unpickle":
            sys.setprofile(None)
            signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)

    def train():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.setprofile(interrupt_once_inside_numba)
        sys.exit(main(["train", str(data / "train.conll"), "-o", str(tmp_path)]))

    assert status_of(start_fork(train)) == 130
    assert "The run is kept. Give the same command with --resume to" in capfd.readouterr().err


@TrainerCallback.register("poison")
class Poison(TrainerCallback):
    def on_epoch(self, trainer, metrics, epoch, **_):
        def spoil(gradient):
            return gradient * torch.nan

        next(trainer.model.encoder.parameters()).register_hook(spoil)


@pytest.mark.parametrize("model_type", ["ncrf_transducer", "crf_tagger"])
@pytest.mark.parametrize("batch_size", [4, 64])
def test_nan_stops_the_run_and_keeps_the_best_weights(model_type, batch_size, data, tmp_path):
    config = add_callback(tiny_config(data, model_type=model_type, batch_size=batch_size), type="poison")
    with pytest.raises(UserError, match=r"diverged in \w+ epoch 2.*NaN.*stage_0/best_0.th"):
        train_quietly(config, tmp_path)
    assert all(tensor.isfinite().all() for tensor in torch.load(tmp_path / "stage_0" / "best_0.th").values())


def test_force_spares_a_folder_that_is_no_run(data, tmp_path, capsys):
    (tmp_path / "config.json").write_text('{"hidden_size": 768}')
    assert main(["train", str(data / "train.conll"), "-o", str(tmp_path), "--force"]) == 1
    assert "not a training run" in capsys.readouterr().err and (tmp_path / "config.json").exists()
