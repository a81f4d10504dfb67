"""The accuracy studies' baseline against AllenNLP's own."""

from unittest import mock

import pytest
import torch
from allennlp.common import Params, Registrable
from allennlp.data import Batch
from allennlp.models import Model

from ncrft_allennlp.plugin.archive import config_in
from ncrft_allennlp.plugin.tagging.loading import load_model
from tests.support import DEMO


def outcome(model, batch):
    loss = model.eval()(**batch)["loss"]
    own = [each for name, each in model.named_parameters() if each.requires_grad and "neighbours" not in name]
    gradients = torch.autograd.grad(loss, own)
    return loss, [each.to_dense() for each in gradients], model.get_metrics(True)["f1-measure-overall"]


def test_the_loss_gradients_and_score_are_those_of_crf_tagger(trained):
    stock, reader = load_model(trained("crf_tagger"))
    with mock.patch.dict(Registrable._registry[Model]):
        from benchmarks.quick_crf import QuickCrfTagger

        quick = Model.from_params(Params(config_in(trained("crf_tagger"))["model"]), vocab=stock.vocab)
    assert type(quick) is QuickCrfTagger and type(stock) is not QuickCrfTagger
    quick.load_state_dict(stock.state_dict())
    batch = Batch(list(reader.read(str(DEMO / "dev.conll"))))
    batch.index_instances(stock.vocab)
    *tensors, f1 = outcome(quick, batch.as_tensor_dict())
    *expected, expected_f1 = outcome(stock, batch.as_tensor_dict())
    torch.testing.assert_close(tensors, expected, rtol=1e-3, atol=1e-3)
    assert 0.5 < f1 == pytest.approx(expected_f1)
