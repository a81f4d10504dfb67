"""F's side task."""

from unittest import mock

import numpy as np
import pytest
import torch
from allennlp.common import Params
from allennlp.common.checks import ConfigurationError
from allennlp.modules import Seq2SeqEncoder

from ncrft_allennlp.plugin.data.loader import SentenceLoader
from ncrft_allennlp.plugin.modules.neighbours import NeighbourTask
from ncrft_allennlp.plugin.tagging.loading import load_model
from ncrft_allennlp.plugin.training.side_task import WithSideTask
from tests.support import DEMO


def plain_loss(task, inputs, states, lengths, labels, rivals):
    total, keys = torch.zeros(()), task.keys(inputs)
    for start, length, row in zip(lengths.cumsum() - lengths, lengths, labels):
        for place in range(length):
            for direction, other in enumerate([place + 1, place - 1]):
                if 0 <= other < length:
                    state = states[start + place].view(2, 1, -1)[direction]
                    scores = keys[[start + other, *rivals]] @ task.queries[direction](state)[0]
                    total = total - task.words * scores.log_softmax(0)[0]
                    if row[other] >= 0:
                        total = (
                            total - task.tags * task.labels[direction](state)[0].log_softmax(0)[row[other]]
                        )
    return total


@pytest.mark.parametrize("lengths", [[3, 1, 5], [1, 1], [2]])
def test_the_loss_is_that_of_a_plain_twin(lengths):
    torch.manual_seed(0)
    task, lengths = NeighbourTask(4, 3, 5).eval(), np.array(lengths)
    inputs, states = torch.randn(lengths.sum(), 4), torch.randn(lengths.sum(), 6)
    labels, rivals = torch.randint(-1, 5, (len(lengths), lengths.max())), torch.randint(len(inputs), (7,))
    with mock.patch("torch.randint", return_value=rivals):
        loss = task(inputs, states, lengths, labels)
    torch.testing.assert_close(loss, plain_loss(task, inputs, states, lengths, labels, rivals.tolist()))


def test_no_direction_has_read_the_token_that_it_guesses_at(trained):
    encoder = load_model(trained())[0].encoder.train()
    inputs = torch.randn(3, encoder.get_input_dim(), requires_grad=True)
    encoder.flat(inputs, np.array([3]))
    for half, unread in zip(encoder.neighbours.seen[1][1].chunk(2), (2, 0)):
        [gradient] = torch.autograd.grad(half.sum(), inputs, retain_graph=True)
        assert gradient.any(1).tolist() == [place != unread for place in range(3)]


@pytest.mark.parametrize(("model_type", "share"), [("ncrf_transducer", 1 / 8), ("crf_tagger", 1)])
def test_it_is_scaled_as_the_taggers_loss_and_not_reported(trained, model_type, share):
    model, reader = load_model(trained(model_type))
    loader = SentenceLoader(reader, str(DEMO / "dev.conll"), batch_size=8, quiet=True)
    loader.index_with(model.vocab)
    batch, task = next(iter(loader)), model.train().encoder.neighbours
    torch.manual_seed(0)
    own = model(**batch)["loss"]
    [whole] = torch.autograd.grad(task(*task.seen, batch["tags"]), task.keys.weight)
    torch.manual_seed(0)
    joint = WithSideTask(model)(**batch)["loss"]
    assert joint == own and whole.any()
    torch.testing.assert_close(torch.autograd.grad(joint, task.keys.weight)[0], share * whole)


def test_training_moves_its_weights(trained):
    first, last = (torch.load(trained() / f"stage_{index}" / "best.th") for index in (0, 1))
    names = [name for name in first if "neighbours" in name and name.endswith("weight")]
    assert len(names) == 5 and not any(first[name].equal(last[name]) for name in names)


def test_a_negative_weight_is_refused(trained):
    options = Params({"type": "transcription_lstm", "input_size": 2, "neighbours": {"tags": -1}})
    with pytest.raises(ConfigurationError, match="negative"):
        Seq2SeqEncoder.from_params(options, vocab=load_model(trained())[0].vocab)
