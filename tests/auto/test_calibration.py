"""Probabilities can be taken at face value: the less there is to go by, the nearer they are to the class shares."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import rpe
from rpe._auto.calibration import _trusted_slope, fit_logistic
from rpe._training.data import Training

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("sizes", "weighted"),
    [
        ((54, 6), False),
        ((36, 16, 8), True),
        pytest.param((54, 6), True, marks=pytest.mark.large),
        pytest.param((36, 16, 8), False, marks=pytest.mark.large),
    ],
)
@pytest.mark.parametrize("setting", ["plain", "panel", "groups", "batches"])
def test_on_noise_the_mean_risks_are_the_class_shares(sizes, weighted, setting):
    rng, y, risks = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes), []
    shares = np.multiply(sizes, [1, 3, 1][: len(sizes)] if weighted else 1)
    keywords = {"groups": np.arange(60) // 2} if setting == "groups" else {}
    for seed in range(4):
        X, settings = rng.normal(size=(260, 30)), {"class_weight": {1: 3} if weighted else None, "random_state": seed}
        estimator = rpe.AutoRPEnsembleClassifier(max_features=3 if setting == "panel" else None, **settings)
        if setting == "batches":
            model = estimator.fit(X[:60], y, batches=np.arange(60) % 2).model_.adapt(X[60:], class_shares="training")
        else:
            model = estimator.fit(X[:60], y, **keywords)
        risks.append(model.predict_proba(X[60:]).mean(axis=0))
    np.testing.assert_allclose(np.mean(risks, axis=0), shares / shares.sum(), atol=0.025)


@pytest.mark.parametrize("n_cases", [4, 8])
def test_an_ensemble_of_few_groups_leans_to_the_class_shares_even_if_no_block_leaves_a_class_out(n_cases):
    rng, y, risks = np.random.default_rng(0), np.arange(40) < n_cases, []
    for seed in range(8):
        X, ensemble = (
            rng.normal(size=(240, 30)),
            rpe.RPEnsembleClassifier(n_estimators=64, n_candidates=4, random_state=seed),
        )
        risks.append(ensemble.fit(X[:40], y, groups=np.arange(40) // 2).predict_proba(X[40:])[:, 1].mean())
    assert np.mean(risks) == pytest.approx(n_cases / 40, abs=0.025)


def scores_of(rng, y, signal):
    scores = 0.1 * (rng.normal(size=(len(y), y.max() + 1)) + signal * np.eye(y.max() + 1)[y])
    return scores - scores.mean(axis=0)


def test_with_many_rows_the_fit_is_logistic_regression():
    rng = np.random.default_rng(0)
    y = (rng.random(5000) < 0.2).astype(int)
    scores = scores_of(rng, y, 1)
    slope, intercepts = fit_logistic(scores, y, np.ones(5000))
    peer = LogisticRegression(C=1e9).fit(np.diff(scores), y)
    np.testing.assert_allclose([slope, *np.diff(intercepts)], [peer.coef_[0, 0], peer.intercept_[0]], rtol=0.01)


def test_a_shrunken_slope_keeps_the_mean_probabilities():
    y = np.repeat([0, 1, 2], [200, 60, 20])
    scores = scores_of(np.random.default_rng(0), y, 2)
    slope, intercepts = fit_logistic(scores, y, np.ones(280), slope=8.0)
    assert slope == 8
    np.testing.assert_allclose(softmax(8 * scores + intercepts, axis=1).mean(axis=0), np.bincount(y) / 280, atol=0.003)


@pytest.mark.parametrize(("n", "signal", "kept"), [(400, 0, (0.39, 0.41)), (400, 2, (0.97, 1)), (8, 9, (0.3, 0.4))])
def test_the_slope_is_shrunk_for_luck_and_for_few_rows_but_not_for_class_weights(n, signal, kept):
    y = np.arange(n) % 2
    scores = scores_of(np.random.default_rng(0), y, signal)
    plain, weighted = (_trusted_slope(scores, Training(None, y, np.array(each))) for each in ([1, 1], [1, 0.1]))
    assert kept[0] < plain / fit_logistic(scores, y, np.ones(n))[0] < kept[1] and weighted == plain


def test_a_panels_folds_do_not_lean_against_the_class_that_they_hold_out():
    """A fold that holds out one of three rows of a class has a smaller share of it."""
    y = np.repeat([0, 1], [17, 3])
    held_out = rpe.AutoRPEnsembleClassifier(max_features=1).fit(np.ones((20, 4)), y).oob_decision_function_
    np.testing.assert_allclose(held_out[:, 1], 0.15)


def test_lopsided_batches_are_less_evidence():
    y = np.arange(40) % 2
    scores, lopsided = scores_of(np.random.default_rng(0), y, 2), np.where(np.arange(40) < 4, 1 - y, y)
    even, less = (
        _trusted_slope(scores, Training(None, y, np.ones(2), batches=b)) for b in (np.arange(40) // 20, lopsided)
    )
    assert less < 0.9 * even
