"""Two CPU workers over gloo on loopback. A single process is the oracle."""

import contextlib
import socket
from collections import Counter
from functools import partial

import pytest
import torch
from allennlp.commands import train as train_command
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError

from ncrft_allennlp import Tagger
from ncrft_allennlp.corpus import Scorer, read_sentences
from ncrft_allennlp.plugin.training.processes import Group
from ncrft_allennlp.plugin.training.running import train_quietly
from ncrft_allennlp.transducer import pairs
from tests.plugin import runs
from tests.plugin.runs import add_callback, outcome, start_fork, status_of, tiny_config, write_corpus

data, one_thread = runs.data, runs.one_thread


@pytest.fixture
def forked_workers(monkeypatch):
    """Only `two_workers` pays for starting workers afresh."""
    fork = partial(torch.multiprocessing.start_processes, start_method="fork")
    monkeypatch.setattr(torch.multiprocessing, "spawn", fork)


@pytest.fixture(scope="module", autouse=True)
def loopback_and_one_thread():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            "GLOO_SOCKET_IFNAME", next(name for _, name in socket.if_nameindex() if name[:2] == "lo")
        )
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


def meeting(**options):
    with socket.create_server(("127.0.0.1", 0)) as server:
        return {"primary_address": "127.0.0.1", "primary_port": server.getsockname()[1], **options}


def uneven_config(data, log):
    """One worker gets 11 batches of training data and 4 of dev; the other gets 10 and 3."""
    config = tiny_config(data, batch_size=2, neighbours={"tags": 0.2})
    add_callback(config, type="watch", folder=str(log))
    config["validation_data_loader"]["batch_size"] = 4
    config["trainer"]["num_gradient_accumulation_steps"] = 2
    return {**config, "test_data_path": config["validation_data_path"], "evaluate_on_test": True}


@pytest.fixture(scope="module")
def two_workers(data, tmp_path_factory):
    log = tmp_path_factory.mktemp("two_workers")
    train_quietly({**uneven_config(data, log), "distributed": meeting(cuda_devices=[-1, -1])}, log / "run")
    return log / "run"


@pytest.mark.parametrize("epoch", ["local_0", "local_2", "global_1"])
def test_each_sentence_is_read_once_per_epoch(epoch, data, two_workers):
    shares = [(two_workers.parent / f"read_{epoch}_{rank}").read_text().splitlines() for rank in (0, 1)]
    assert list(map(len, shares)) == [21, 20]
    assert Counter(sum(shares, [])) == Counter(
        " ".join(sentence.tokens) for sentence in read_sentences(data / "train.conll")
    )


def test_scores_are_a_single_process_s_scores_of_the_archive(data, two_workers):
    gold, scorer, tagger = list(read_sentences(data / "dev.conll")), Scorer(True), Tagger.load(two_workers)
    for sentence, result in zip(gold, tagger.tag([sentence.tokens for sentence in gold])):
        scorer.add(sentence.tags, result.tags)
    expected, metrics = scorer.metrics(True), outcome(two_workers)[1]
    assert expected["f1-measure-overall"] > 0
    for prefix in ("best_validation_", "test_"):
        assert {name: metrics[prefix + name] for name in expected} == pytest.approx(expected)
    assert "aardvark" in tagger.model.vocab.get_token_to_index_vocabulary("tokens")


def run_nodes(config, folders, recover):
    def node(rank):
        with contextlib.suppress(Exception):  # When one node stops, the other loses its connection.
            train_command.train_model(Params(config), folders[rank], recover=recover, node_rank=rank)

    for process in [start_fork(node, rank) for rank in (1, 0)]:
        assert status_of(process) == 0


@pytest.mark.usefixtures("forked_workers")
def test_two_nodes_resume_to_the_same_model_with_or_without_a_shared_folder(data, two_workers, tmp_path):
    config = {**uneven_config(data, tmp_path), "distributed": meeting(cuda_devices=[-1], num_nodes=2)}
    (tmp_path / "stop_global_1").touch()
    run_nodes(config, [tmp_path / "run"] * 2, recover=False)
    assert (tmp_path / "run" / "stage_1" / "checkpoint.th").exists()
    (tmp_path / "stop_global_1").unlink()
    run_nodes(config, [tmp_path / "run", tmp_path / "elsewhere"], recover=True)
    assert outcome(tmp_path / "run")[1] == outcome(two_workers)[1]
    assert len((tmp_path / "read_local_0_1").read_text().splitlines()) == 20
    torch.testing.assert_close(
        torch.load(tmp_path / "run" / "best.th"), torch.load(two_workers / "best.th"), rtol=0, atol=0
    )


@pytest.mark.usefixtures("forked_workers")
def test_two_half_batches_take_the_steps_of_one_whole_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(pairs, "ARE_QUICKER", False)  # Rounding to bfloat16 magnifies last-bit differences.
    data = write_corpus(tmp_path, train=8)
    config = tiny_config(data, model_type="rnn_transducer", batch_size=8, dropout=0, word_dropout=0)
    config["trainer"]["stages"] = [{"num_epochs": 3, "optimizer": {"type": "row_sgd", "lr": 0.02}}]
    del config["validation_data_path"], config["validation_data_loader"]
    assert train_quietly(config, tmp_path / "one")["best_epoch"] == 2
    train_quietly({**config, "distributed": meeting(cuda_devices=[-1, -1])}, tmp_path / "two")
    weights = [torch.load(tmp_path / run / "stage_0" / "best.th") for run in ("one", "two")]
    torch.testing.assert_close(*weights, rtol=0, atol=1e-5)


@pytest.mark.usefixtures("forked_workers")
def test_adversarial_training_reads_uneven_shares_twice(data, tmp_path):
    config = {**uneven_config(data, tmp_path), "distributed": meeting(cuda_devices=[-1, -1])}
    config["trainer"].update(adversarial=0.04, num_epochs=2)
    train_quietly(config, tmp_path / "run")
    shares = [(tmp_path / f"read_global_0_{rank}").read_text().splitlines() for rank in (0, 1)]
    assert list(map(len, shares)) == [42, 40]


@pytest.mark.parametrize(
    "options, node_rank, words",
    [
        ({"cuda_devices": [-1]}, 0, "two or more"),
        ({"cuda_devices": [-1], "num_nodes": 2}, 0, "primary_port"),
        ({"cuda_devices": [-1, -1]}, 1, "node-rank"),
        ({"cuda_devices": [-1, -1], "ddp_accelerator": {"type": "fairscale_fsdp"}}, 0, "torch"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(options, node_rank, words):
    with pytest.raises(ConfigurationError, match=words):
        Group.of(Params(options), node_rank)
