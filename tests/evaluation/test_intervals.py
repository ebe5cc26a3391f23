"""Intervals count groups and never collapse. benchmarks/intervals.py measures their coverage."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB

import rpe
from reference.studies import quick, shifted
from rpe._evaluation.auc import areas
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.jackknife import Jackknife
from rpe._evaluation.precision import average_precision


def test_a_perfect_small_study_leaves_room_for_doubt():
    result = quick(GaussianNB(), *shifted(20, distance=30))
    for each in (result.accuracy, result.balanced_accuracy, result.auc, result.recall[0]):
        assert each.value == each.high == 1
        assert 0.6 < each.low < 0.05 ** (1 / 20)  # the exact one-sided bound for 20 successes
    assert result.log_loss.high > 0.1


def test_a_rare_class_that_is_always_missed_is_no_certainty():
    result = quick(DummyClassifier(), shifted(60)[0], np.arange(60) < 5)
    assert result.balanced_accuracy.value == 0.5 and result.balanced_accuracy.high > 0.7


def test_repeating_each_subjects_row_narrows_nothing():
    (X, y), subjects, folds = shifted(), np.repeat(np.arange(40), 5), np.arange(40) // 10
    once = quick(GaussianNB(), X, y, cv=PredefinedSplit(folds))
    repeated = quick(GaussianNB(), X[subjects], y[subjects], groups=subjects, cv=PredefinedSplit(folds[subjects]))
    assert str(once).splitlines()[1:] == str(repeated).splitlines()[1:]


def test_a_large_study_has_three_times_the_binomial_variance():
    accuracy = quick(RidgeClassifier(), *shifted(2000)).accuracy
    expected = 2 * 1.96 * np.sqrt(3 * accuracy.value * (1 - accuracy.value) / 2000)
    assert accuracy.high - accuracy.low == pytest.approx(expected, rel=0.15)


def test_the_area_and_its_variance_equal_a_count_of_every_pair():
    rng = np.random.default_rng(0)
    groups, truth, scores = np.arange(60) // 5, rng.integers(2, size=60), rng.integers(4, size=(60, 2))
    held_out = Predictions(np.arange(60), groups % 3, groups, truth, truth, scores, None, 2)
    pairs = (truth[:, None] > truth) & (groups[:, None] != groups) & (groups[:, None] % 3 == groups % 3)
    wins = (1 + np.sign(scores[:, [1]] - scores[:, 1])) / 2
    jackknife = Jackknife(held_out)
    resamples = areas(held_out, scores, jackknife)
    assert resamples[0] == pytest.approx(wins[pairs].mean())
    left_out = [wins[pairs & np.outer(groups != g, groups != g)].mean() for g in range(12)]
    assert jackknife.variance(resamples) == pytest.approx(3 * 11 * np.var(left_out))


def test_one_fit_has_delongs_intervals():
    (X, y), training = shifted(400, distance=2), shifted(20, seed=1)
    X, y = (each[(y == 0) | (np.arange(400) < 160)][-200:] for each in (X, y))  # 40 of one class
    results = [rpe.validate(each.fit(*training), X, y) for each in (GaussianNB(), RidgeClassifier())]
    wins = [each[y == 1, 1, None] > each[y == 0, 1] for each in (result._held_out.scores for result in results)]
    for found, won in ((results[0].auc, wins[0]), (rpe.compare(*results).auc, 1.0 * wins[0] - wins[1])):
        variance = sum(won.mean(axis).var(ddof=1) / won.shape[1 - axis] for axis in (0, 1))
        assert found.high - found.low == pytest.approx(2 * 1.96 * np.sqrt(variance), rel=0.15)


def test_two_perfect_rankings_of_a_small_cohort_are_not_proven_equal():
    result = rpe.validate(GaussianNB().fit(*shifted(distance=30)), *shifted(20, distance=30, seed=1))
    assert rpe.compare(result, result).auc.high > 0.1


@pytest.mark.parametrize("n_rare", [2, 3])
def test_a_few_rows_that_all_rank_first_do_not_rule_out_chance(n_rare):
    y = np.arange(60) < n_rare
    result = quick(RidgeClassifier(), shifted(60)[0] + 20 * y[:, None], y)
    assert result.auc.value == 1 and result.auc.low < 0.5
    assert result.average_precision[True].value == pytest.approx(1) and result.average_precision[True].low < 0.3


@pytest.mark.parametrize("seed", range(5))
def test_each_resample_equals_scikit_learns_with_ties_and_weights(seed, monkeypatch):
    monkeypatch.setattr("rpe._evaluation.jackknife.MOST_RESAMPLES", 7)
    rng = np.random.default_rng(seed)
    rows, scores, truth = rng.integers(30, size=50), rng.integers(9, size=(50, 2)), (rng.random(50) < 0.3).astype(int)
    held_out = Predictions(rows, 0 * rows, rows // 2, truth, truth, scores, None, 2)
    jackknife = Jackknife(held_out)
    weights = [held_out.weights * (jackknife.bundles != left_out) for left_out in range(-1, 7)]
    found = areas(held_out, scores, jackknife), average_precision(scores[:, 1], truth == 1, jackknife)
    for resamples, measure in zip(found, (roc_auc_score, average_precision_score)):
        assert resamples == pytest.approx([measure(truth, scores[:, 1], sample_weight=each) for each in weights])
