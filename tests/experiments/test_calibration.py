import numpy as np
import pytest
from sklearn.calibration import calibration_curve

from ncrft_allennlp.experiments.calibration import calibration_error


def test_it_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    confidences = rng.beta(5, 1, 500)
    correct = rng.random(500) < confidences**2
    accuracy, confidence = calibration_curve(correct, confidences, n_bins=10, strategy="quantile")
    assert calibration_error(confidences, correct) == pytest.approx(np.abs(accuracy - confidence).mean())


def test_fewer_answers_than_bins():
    assert calibration_error([0.9, 0.3], [True, False]) == pytest.approx(0.2)
    assert calibration_error([], []) is None
