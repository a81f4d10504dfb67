"""The layer against enumeration of all label sequences."""

import math
import random

import pytest
import torch

from ncrft_allennlp.corpus import spans_of
from ncrft_allennlp.errors import UserError
from ncrft_allennlp.transducer import Beam, Transducer
from ncrft_allennlp.transducer.lstm import Lstm
from tests.transducer import twin
from tests.transducer.twin import BIOES, IOB2, PLAIN

EXHAUSTIVE = Beam(2000, math.inf)
SYSTEMS = {"rnn": {"local": True}, "raw": {}, "log_softmax": {"potentials": "log_softmax"}}


def make_layer(names, seed=0, **options):
    torch.manual_seed(seed)
    layer = Transducer(names, Lstm(3, 5), **{"beam": EXHAUSTIVE, **options})
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter)
    return layer


class Enumerated:
    def __init__(self, names, history, length=3, **options):
        self.names, self.layer = names, make_layer(names, history=history, **options)
        self.emissions = torch.randn(length, len(names), requires_grad=True)
        self.paths = twin.legal_paths(names, length)
        self.scores = torch.stack(
            [twin.potential(self.layer, history, self.emissions, p) for p in self.paths]
        )
        self.probabilities = self.scores.softmax(0).tolist()

    def mass(self, has):
        return sum(p for path, p in zip(self.paths, self.probabilities) if has(twin.iob2(self.names, path)))

    def loss(self, tags):
        agree = [all(tag in (-1, label) for tag, label in zip(tags, path)) for path in self.paths]
        log_z = 0 if self.layer.is_local else self.scores.logsumexp(0)
        return log_z - self.scores[agree].logsumexp(0)

    def gradients(self, loss):
        inputs = [self.emissions, *self.layer.parameters()]
        return torch.cat([g.reshape(-1) for g in torch.autograd.grad(loss, inputs, retain_graph=True)])


@pytest.fixture(
    scope="module",
    params=[(n, h, s) for n in (BIOES, IOB2, PLAIN) for h in ("tokens", "spans") for s in SYSTEMS],
    ids=lambda case: f"{len(case[0])}-{case[1]}-{case[2]}",
)
def case(request):
    names, history, system = request.param
    return Enumerated(names, history, **SYSTEMS[system])


def test_best_path_and_log_normaliser(case):
    decoded = case.layer.decode(case.emissions[None])
    assert decoded.labels == [list(case.paths[case.scores.argmax()])]
    assert decoded.tags == [twin.iob2(case.names, decoded.labels[0])]
    assert decoded.log_normalisers == pytest.approx([case.scores.logsumexp(0).item()], abs=1e-4)
    assert decoded.probabilities == pytest.approx([max(case.probabilities)], abs=1e-5)


@pytest.mark.parametrize("n", [4, 200])
def test_n_best(case, n):
    [found] = case.layer.decode(case.emissions[None], n_best=n).n_best
    expected = sorted(zip(case.probabilities, case.paths), reverse=True)[:n]
    assert [tuple(path) for path, _ in found] == [path for _, path in expected]
    assert [p for _, p in found] == pytest.approx([p for p, _ in expected], abs=1e-5)


def test_confidences_are_marginals(case):
    decoded = case.layer.decode(case.emissions[None])
    [tags], [spans] = decoded.tags, decoded.spans
    expected = [case.mass(lambda other, i=i: other[i] == tags[i]) for i in range(len(tags))]
    assert decoded.tag_confidences[0] == pytest.approx(expected, abs=1e-5)
    assert [span[:3] for span in spans] == ([] if case.names == PLAIN else spans_of(tags))
    for *span, confidence in spans:
        assert confidence == pytest.approx(case.mass(lambda t, s=span: tuple(s) in spans_of(t)), abs=1e-5)


@pytest.mark.parametrize("hidden", [[], [1], [0, 2]])
def test_loss_and_gradients_with_some_tags_unknown(case, hidden):
    tags = [-1 if i in hidden else label for i, label in enumerate(random.Random(1).choice(case.paths))]
    loss, expected = case.layer(case.emissions[None], torch.tensor([tags])), case.loss(tags)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    torch.testing.assert_close(case.gradients(loss), case.gradients(expected), atol=1e-3, rtol=0)


@pytest.mark.parametrize("potentials", ["raw", "log_softmax"])
def test_early_update_is_the_papers(potentials):
    steps = set()
    for seed in range(8):
        layer = make_layer(BIOES, seed, potentials=potentials, beam=Beam(4, math.inf))
        emissions = torch.randn(4, len(BIOES), requires_grad=True)
        gold = random.Random(seed).choice(twin.legal_paths(BIOES, 4))
        expected, step = twin.early_update(layer, emissions, gold, 4)
        loss = layer(emissions[None], torch.tensor([gold]))
        assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
        inputs = [emissions, *layer.parameters()]
        actual = torch.autograd.grad(loss, inputs)
        torch.testing.assert_close(actual, torch.autograd.grad(expected, inputs), atol=1e-3, rtol=0)
        steps.add(step)
    assert len(steps) > 1 and min(steps) < 4


def test_the_margin_never_triggers_an_early_update():
    layer = make_layer(PLAIN, beam=Beam(8, 1.0))
    emissions = torch.tensor([[[40.0, 0, 0]] * 5], requires_grad=True)
    layer(emissions, torch.ones(1, 5, dtype=torch.long)).backward()
    assert emissions.grad[0, :, 1].tolist() == pytest.approx([-1] * 5)


@pytest.mark.parametrize("history", ["tokens", "spans"])
def test_monte_carlo_converges(history):
    case = Enumerated(BIOES, history)
    tags = case.paths[case.scores.argmax()]
    expected = case.loss(tags)

    def errors(samples):
        case.layer.samples = samples
        loss = torch.stack([case.layer(case.emissions[None], torch.tensor([tags])) for _ in range(10)])
        return (loss - expected).abs().mean(), (case.gradients(loss.mean()) - case.gradients(expected)).norm()

    few, many = errors(10), errors(10_000)
    assert many[0] < min(0.05, few[0] / 3)
    assert many[1] < min(0.1, few[1] / 3)


def test_scheduled_sampling_averages_over_the_models_own_histories():
    case = Enumerated(PLAIN, "tokens", length=2, local=True, scheduled_sampling=0.5)
    case.layer.scorer.readout.data *= 4
    gold = (0, 1)

    def log_p(*path):
        return twin.potential(case.layer, "tokens", case.emissions, path).item()

    chances = [0.5 * math.exp(log_p(first)) + 0.5 * (first == gold[0]) for first in range(3)]
    expected = -log_p(gold[0]) - sum(c * (log_p(k, gold[1]) - log_p(k)) for k, c in enumerate(chances))
    loss = case.layer(case.emissions.expand(20_000, 2, 3), torch.tensor(gold).expand(20_000, 2))
    assert loss.item() == pytest.approx(expected, abs=0.02)
    assert abs(expected + log_p(*gold)) > 0.06
    assert case.layer.eval()(case.emissions[None], torch.tensor([gold])).item() == pytest.approx(
        -log_p(*gold)
    )


def test_search_and_loss_share_one_dropout_draw():
    layer = make_layer(BIOES, dropout=0.5)
    emissions, tags = torch.randn(1, 3, 9), torch.tensor([[1, 3, 0]])
    direction = torch.randn_like(layer.scorer.readout)

    def loss(shift=0.0):
        layer.scorer.readout.data += shift * direction
        torch.manual_seed(5)
        return layer(emissions, tags)

    slope = (torch.autograd.grad(loss(), layer.scorer.readout)[0] * direction).sum().item()
    assert (loss(0.01) - loss(-0.02)).item() / 0.02 == pytest.approx(slope, abs=0.02)


@pytest.mark.parametrize("history", ["tokens", "spans"])
@pytest.mark.parametrize("beam", [Beam(1), Beam(3, 2.0, 1), Beam()])
def test_a_batch_equals_its_sentences_and_is_legal(history, beam):
    layer, lengths = make_layer(BIOES, history=history, beam=beam), [7, 1, 0, 300, 2, 200, 20]
    emissions = 3 * torch.randn(7, 300, 9)  # More histories than the search can remember
    batch = layer.decode(emissions, torch.arange(300) < torch.tensor(lengths)[:, None])
    for index, length in enumerate(lengths):
        alone = layer.decode(emissions[index : index + 1, :length])
        assert alone.labels[0] == batch.labels[index]
        assert alone.spans[0] == batch.spans[index]
        assert twin.is_legal([BIOES[label] for label in alone.labels[0]], BIOES)


def test_long_sequences_keep_their_doubt():
    layer = make_layer(PLAIN, beam=Beam())
    torch.nn.init.zeros_(layer.scorer.readout)
    emissions = torch.randn(1, 400, 3)
    expected = (emissions[0] + layer.scorer.readout_bias).softmax(1).max(1).values
    assert layer.decode(emissions).tag_confidences[0] == pytest.approx(expected.tolist(), abs=1e-4)


def test_n_best_is_full_even_beyond_the_margin():
    emissions = 50 * torch.eye(9)[[0, 0, 0, 0]][None]
    [paths] = make_layer(BIOES, beam=Beam(2, 1.0)).decode(emissions, n_best=6).n_best
    assert len({tuple(path) for path, _ in paths}) == 6


def test_a_batch_with_nothing_to_learn_still_has_a_gradient():
    layer, emissions = make_layer(PLAIN, beam=Beam()), (99 * torch.eye(3)[None]).requires_grad_()
    layer(emissions, torch.tensor([[0, 1, 2]])).backward()
    assert not emissions.grad.any()


@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("where", ["emissions", "weights"])
def test_scores_that_are_not_finite_are_an_error(bad, where):
    layer, emissions = make_layer(BIOES), torch.randn(2, 4, 9)
    (emissions if where == "emissions" else layer.scorer.readout_bias.data).fill_(bad)
    with pytest.raises(UserError, match="NaN"):
        layer.decode(emissions)
    with pytest.raises(UserError, match="NaN"):
        layer(emissions, torch.zeros(2, 4, dtype=torch.long))


@pytest.mark.parametrize(
    ("shape", "tags", "message"),
    [
        ((2, 9), [[0, 0]], "batch, length, labels"),
        ((1, 2, 8), [[0, 0]], "9 labels"),
        ((1, 2, 9), [[0]], "shape"),
        ((1, 2, 9), [[0, 9]], "less than 9"),
        ((1, 2, 9), [[0, 2]], "not a legal sequence"),
    ],
)
def test_bad_input_is_named(shape, tags, message):
    with pytest.raises(UserError, match=message):
        make_layer(BIOES)(torch.zeros(shape), torch.tensor(tags))


@pytest.mark.parametrize("options", [{"width": 0}, {"width": 10**9}, {"margin": -1}, {"margin": math.nan}])
def test_beam_limits(options):
    with pytest.raises(UserError):
        Beam(**options)


def test_a_types_weight_multiplies_the_odds_of_each_of_its_spans():
    case = Enumerated(BIOES, "spans", type_weights={"X": 3.0})
    counts = torch.tensor([twin.iob2(BIOES, path).count("B-X") for path in case.paths])
    expected = dict(zip(case.paths, (case.scores + counts * math.log(3)).softmax(0).tolist()))
    [found] = case.layer.decode(case.emissions[None], n_best=200).n_best
    assert {tuple(path): probability for path, probability in found} == pytest.approx(expected, abs=1e-5)
