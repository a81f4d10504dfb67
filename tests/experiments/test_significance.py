import numpy as np
import pytest
from scipy import special, stats

from ncrft_allennlp.experiments.significance import Tally, difference

TRIALS = 400


def sample(rng, lengths, difficulty, runs, seed_spread):
    """Runs of a system that gets each token right with a chance set by the sentence and the seed."""
    chance = special.expit(2 - difficulty + rng.normal(0, seed_spread, (runs, 1)))
    return Tally(rng.binomial(lengths, chance), np.tile(lengths, (runs, 1)))


def share_called_different(runs, seed_spread, own_difficulty, advantage=0.0):
    rng, called = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        lengths, shared = rng.integers(1, 20, 150), rng.normal(0, 1, 150)
        first, second = (
            sample(rng, lengths, shared + rng.normal(0, own_difficulty, 150) - gain, count, seed_spread)
            for count, gain in zip(runs, (advantage, 0))
        )
        called += difference(first, second).p_value < 0.05
    return called / TRIALS


@pytest.mark.parametrize(
    "runs, seed_spread, own_difficulty",
    [
        ((1, 1), 0, 0),
        ((2, 2), 0.3, 0),
        ((3, 3), 0.1, 0),
        ((5, 5), 0, 0),
        ((5, 5), 0.3, 0),
        ((1, 2), 0.3, 0),
        ((1, 5), 0.3, 0),
        ((5, 5), 0, 1),  # Equal systems, each of which finds its own sentences hard.
        ((5, 5), 0.1, 0.5),
    ],
)
def test_two_samples_of_one_system_are_not_called_different(runs, seed_spread, own_difficulty):
    by_chance = stats.binom.ppf(0.99, TRIALS, 0.05) / TRIALS
    assert share_called_different(runs, seed_spread, own_difficulty) <= by_chance


def test_a_real_difference_is_found():
    assert share_called_different((5, 5), 0.05, 0.2, advantage=0.3) > 0.8


def test_with_one_seed_it_agrees_with_a_paired_bootstrap():
    rng = np.random.default_rng(1)
    gold = rng.integers(0, 6, 1500)
    correct = rng.binomial(gold, [[0.9], [0.87]])
    possible = gold + correct + rng.poisson(0.3, correct.shape)

    def gap(at):
        scores = 2 * correct[:, at].sum(1) / possible[:, at].sum(1)
        return scores[0] - scores[1]

    expected = stats.bootstrap(
        [np.arange(1500)], gap, n_resamples=3000, method="percentile", random_state=rng
    )
    found = difference(Tally(2 * correct[:1], possible[:1]), Tally(2 * correct[1:], possible[1:]))
    assert found.interval == pytest.approx(tuple(expected.confidence_interval), abs=0.001)


def test_when_only_seeds_vary_it_is_welchs_test():
    first, second = np.array([91, 93, 92, 95]), np.array([90, 91, 89])
    found = difference(*(Tally(np.tile(x[:, None], 50), np.full((len(x), 50), 100)) for x in (first, second)))
    expected = stats.ttest_ind(first / 100, second / 100, equal_var=False)
    assert found.p_value == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_degenerate_data():
    same = Tally(np.array([[1, 0, 2]]), np.array([[2, 2, 2]]))
    nothing = Tally(np.zeros((2, 3)), np.zeros((2, 3)))
    assert difference(same, same).p_value == difference(nothing, nothing).p_value == 1
    one_sentence = difference(*(Tally(np.array([[count]]), np.array([[2]])) for count in (2, 1)))
    assert (one_sentence.estimate, one_sentence.interval, one_sentence.p_value) == (0.5, None, None)
