"""Adversarial training."""

import pytest
import torch
from allennlp.training import TrainerCallback

from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.training.adversary import Adversary, push
from ncrft_allennlp.plugin.training.running import train_quietly
from tests.plugin import runs
from tests.plugin.runs import add_callback, tiny_config

data, one_thread = runs.data, runs.one_thread
MASK = torch.arange(4) < torch.tensor([[4], [1], [2]])


def test_no_push_of_its_size_raises_a_linear_loss_more():
    torch.manual_seed(0)
    embedded, gradient = torch.randn(3, 4, 2) * torch.tensor([0.1, 5]), torch.randn(3, 4, 2)
    spread, pushed = embedded[MASK].std(0, unbiased=False), push(embedded, gradient, MASK)
    assert not pushed[~MASK].any()
    for real, ours, slope in zip(MASK, pushed, gradient):
        assert (ours[real] / spread).square().mean() == pytest.approx(1)
        rivals = ours[real] / spread + 0.3 * torch.randn(500, int(real.sum()), 2)
        rivals = spread * rivals / rivals.square().mean((1, 2), keepdim=True).sqrt()
        assert (rivals * slope[real]).sum((1, 2)).max() <= (ours * slope).sum() + 1e-5


def test_a_sentence_with_no_usable_gradient_stays_as_it_is():
    gradient = torch.tensor([1, 0, torch.inf])[:, None, None].expand(3, 4, 2)
    pushed = push(torch.arange(24.0).view(3, 4, 2), gradient, MASK)
    assert pushed[0].all() and not pushed[1:].any()


def test_frozen_embeddings_are_pushed_too():
    adversary, tokens = Adversary(0.5), ({"tokens": {"tokens": MASK.long()}},)
    embedded = torch.arange(24.0).view(3, 4, 2)
    adversary(None, tokens, embedded).sum().backward()
    assert (adversary(None, tokens, embedded) > embedded)[MASK].all()


@pytest.mark.parametrize("model_type", ["ncrf_transducer", "rnn_transducer", "crf_tagger"])
@pytest.mark.parametrize(("accumulation", "steps"), [(1, 11), (3, 4)])
def test_each_step_has_each_batch_clean_and_then_harder(data, tmp_path, model_type, accumulation, steps):
    seen = []

    @TrainerCallback.register("note_losses", exist_ok=True)
    class NoteLosses(TrainerCallback):
        def on_batch(self, trainer, batches, outputs, metrics, epoch, number, is_training, **_):
            if is_training:
                seen.append([(id(batch), output["loss"].item()) for batch, output in zip(batches, outputs)])

    config = tiny_config(data, model_type=model_type, adversarial=0.1, dropout=0, word_dropout=0)
    config["trainer"].update(num_epochs=2, num_gradient_accumulation_steps=accumulation)
    train_quietly(add_callback(config, type="note_losses"), tmp_path)
    assert len(seen) == 2 * steps
    pairs = [pair for step in seen for pair in zip(step[::2], step[1::2], strict=True)]
    assert len(pairs) == 2 * 11 and all(clean[0] == hard[0] for clean, hard in pairs)
    assert sum(hard[1] > clean[1] for clean, hard in pairs) >= 20  # A beam's loss is not smooth.


@pytest.mark.parametrize("size", [-0.04, 4])
def test_a_senseless_size_is_refused(data, tmp_path, size):
    with pytest.raises(UserError, match="adversarial must be between 0 and 1"):
        train_quietly(tiny_config(data, adversarial=size), tmp_path)
