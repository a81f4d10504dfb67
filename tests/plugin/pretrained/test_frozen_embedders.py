"""The frozen embedders against AllenNLP's own."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from allennlp.data import Batch, Instance, Token, Vocabulary
from allennlp.data.fields import TextField
from allennlp.data.token_indexers import ELMoTokenCharactersIndexer, PretrainedTransformerMismatchedIndexer
from allennlp.modules.token_embedders import ElmoTokenEmbedder, PretrainedTransformerMismatchedEmbedder

from fixtures.make_tiny_elmo import TINY, write_elmo
from fixtures.make_tiny_transformer import write_transformer
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.plugin.pretrained import (
    BundledTransformerEmbedder,
    BundledTransformerIndexer,
    FrozenElmo,
    FrozenTransformer,
)

NO_PIECE = "\u200b"
SENTENCES = [
    ["Kim", "left", "Oslo", "."],
    ["Hi"],
    [f"w{number}" for number in range(150)],
    ["the", NO_PIECE, "café", "the", "end"],
    ["Hi"],
]
close = partial(torch.testing.assert_close, atol=2e-5, rtol=1e-4)
close_in_half_precision = partial(torch.testing.assert_close, atol=3e-3, rtol=3e-3)


def tensors(indexer, sentences):
    batch = Batch([Instance({"x": TextField([*map(Token, words)], {"y": indexer})}) for words in sentences])
    batch.index_instances(Vocabulary())
    return batch.as_tensor_dict()["x"]["y"]


@pytest.fixture(scope="module")
def elmo_files(tmp_path_factory):
    clipping = {**TINY, "lstm": {**TINY["lstm"], "cell_clip": 0.5, "proj_clip": 0.2}}
    return [str(path) for path in write_elmo(tmp_path_factory.mktemp("elmo"), clipping)]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return str(write_transformer(tmp_path_factory.mktemp("bert")))


@pytest.fixture(params=["elmo", "transformer"])
def kit(request, elmo_files, bert):
    """Makers of our embedder, of the batch and of the stock embedder."""
    if request.param == "elmo":
        return (
            partial(FrozenElmo, *elmo_files, dropout=0.0),
            partial(tensors, ELMoTokenCharactersIndexer()),
            partial(ElmoTokenEmbedder, *elmo_files, dropout=0.0),
        )
    return (
        partial(FrozenTransformer, bert),
        partial(tensors, BundledTransformerIndexer(bert)),
        partial(
            PretrainedTransformerMismatchedEmbedder, bert, 32, train_parameters=False, last_layer_only=False
        ),
    )


@pytest.mark.parametrize("training", [False, True])
def test_vectors_and_gradients_match_the_stock_embedder(kit, training):
    make, batch, make_stock = kit
    ours, stock = make().train(training), make_stock().eval()
    gamma, *weights = (parameter for parameter in stock.parameters() if parameter.requires_grad)
    ours.layer_weights.data, ours.gamma.data = torch.tensor([0.5, -1.0, 0.2]), torch.tensor([1.3])
    for parameter, value in zip([gamma, *weights], [1.3, 0.5, -1.0, 0.2], strict=True):
        parameter.data.fill_(value)
    real = torch.tensor([[[index < len(words)] for index in range(150)] for words in SENTENCES])
    actual, expected = ours(**batch(SENTENCES)), stock(**batch(SENTENCES)) * real
    compare = close_in_half_precision if training else close
    compare(actual, expected)
    for vectors in (actual, expected):
        vectors.square().mean().mul(100).backward()
    compare(ours.gamma.grad, gamma.grad)
    compare(ours.layer_weights.grad, torch.cat([weight.grad for weight in weights]))


def test_vectors_depend_on_neither_batch_nor_history(kit):
    make, batch, _ = kit
    embedder = make().eval()
    together = embedder(**batch([*SENTENCES, []]))
    assert not together[-1].any()
    for row, words in reversed(list(enumerate([*SENTENCES, []]))):
        close(embedder(**batch([words]))[0], together[row, : len(words)])


def test_layers_are_computed_once_in_training_and_validation(kit, monkeypatch):
    make, batch, _ = kit
    embedder = make()
    trained = embedder(**batch(SENTENCES[:2]))
    validated = embedder.eval()(**batch(SENTENCES))
    monkeypatch.setattr(embedder.layers, "compute", None)
    assert torch.equal(embedder(**batch(SENTENCES[::-1]))[2], validated[2])
    assert torch.equal(embedder.train()(**batch(SENTENCES[:2])), trained)


def test_tagging_fills_no_cache(kit):
    make, batch, _ = kit
    embedder = make().eval()
    embedder(**batch(SENTENCES))
    assert len(embedder.layers.cache) == 0


@pytest.mark.parametrize("gigabytes", [0, 2e-6])
def test_a_full_or_absent_cache_changes_nothing(kit, gigabytes):
    make, batch, _ = kit
    embedder, expected = make(cache_gigabytes=gigabytes), make().eval()(**batch(SENTENCES))
    for _ in range(2):
        close_in_half_precision(embedder(**batch(SENTENCES)), expected)


def test_threads_and_copies_agree(kit):
    make, batch, _ = kit
    embedder, inputs = make(), [batch([words]) for words in SENTENCES] * 3
    expected = [make()(**one) for one in inputs[:5]] * 3
    with ThreadPoolExecutor(4) as pool:
        close(list(pool.map(lambda one: embedder(**one), inputs)), expected)
    for twin in (copy.deepcopy(embedder), pickle.loads(pickle.dumps(embedder))):
        assert twin.gamma is not embedder.gamma
        close(twin(**inputs[0]), expected[0])


def test_only_the_mix_is_saved_in_checkpoints(kit):
    assert set(kit[0]().state_dict()) == {"gamma", "layer_weights"}


def test_dropout_acts_in_training_only(kit):
    make, batch, _ = kit
    torch.manual_seed(0)
    embedder, inputs = make(dropout=0.25), batch(SENTENCES[2:3])
    dropped, whole = embedder(**inputs), embedder.eval()(**inputs)
    assert whole.all()
    assert (dropped == 0).float().view(-1, 4).mean(0).tolist() == pytest.approx([0.25] * 4, abs=0.06)
    close(dropped, whole * (dropped != 0) / 0.75)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("training", [False, True])
def test_cuda_matches_the_cpu(kit, training):
    make, batch, _ = kit
    on_gpu = make().train(training).cuda()(**{name: x.cuda() for name, x in batch(SENTENCES).items()})
    torch.testing.assert_close(on_gpu.cpu(), make().eval()(**batch(SENTENCES)), atol=1e-2, rtol=1e-2)


@pytest.mark.parametrize("max_length", [None, 32])
def test_the_stock_indexer_serves_with_or_without_windows(bert, max_length):
    embedder, sentences = FrozenTransformer(bert).eval(), [*SENTENCES, [NO_PIECE]]
    stock = PretrainedTransformerMismatchedIndexer(bert, max_length=max_length)
    expected = embedder(**tensors(BundledTransformerIndexer(bert), sentences))
    close(embedder(**tensors(stock, sentences)), expected)


@pytest.mark.parametrize("embedder", [FrozenTransformer, BundledTransformerEmbedder])
def test_a_batch_without_word_pieces_gives_zeros(bert, embedder):
    vectors = embedder(bert)(**tensors(BundledTransformerIndexer(bert), [[NO_PIECE, NO_PIECE]]))
    assert torch.equal(vectors, torch.zeros(1, 2, 16))


def test_mistakes_are_explained(bert, elmo_files, tmp_path):
    with pytest.raises(UserError, match="max_length, 32"):
        FrozenTransformer(bert)(**tensors(BundledTransformerIndexer(bert, 31), SENTENCES))
    with pytest.raises(UserError, match="only 32 positions"):
        FrozenTransformer(bert, max_length=64)
    with pytest.raises(UserError, match="Cannot load the transformer"):
        FrozenTransformer(str(tmp_path))
    with pytest.raises(UserError, match="Cannot load ELMo.*gone.hdf5"):
        FrozenElmo(elmo_files[0], str(tmp_path / "gone.hdf5"), serialization_dir=str(tmp_path))
