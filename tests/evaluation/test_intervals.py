"""Intervals count groups and never collapse. benchmarks/intervals.py measures their coverage."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import PredefinedSplit
from sklearn.naive_bayes import GaussianNB

from reference.studies import quick, shifted
from rpe._evaluation.auc import Area
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.intervals import variance_of
from rpe._evaluation.precision import AveragePrecision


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
    area = Area(held_out, scores)
    assert area(np.ones(60)) == pytest.approx(wins[pairs].mean())
    left_out = [wins[pairs & np.outer(groups != g, groups != g)].mean() for g in range(12)]
    assert variance_of(area, held_out) == pytest.approx(3 * 11 * np.var(left_out))


@pytest.mark.parametrize("n_rare", [2, 3])
def test_a_few_rows_that_all_rank_first_do_not_rule_out_chance(n_rare):
    y = np.arange(60) < n_rare
    result = quick(RidgeClassifier(), shifted(60)[0] + 20 * y[:, None], y)
    assert result.auc.value == 1 and result.auc.low < 0.5
    assert result.average_precision[True].value == pytest.approx(1) and result.average_precision[True].low < 0.3


@pytest.mark.parametrize("seed", range(5))
def test_average_precision_equals_scikit_learns_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    scores, positive, weights = rng.integers(9, size=50), rng.random(50) < 0.3, rng.integers(3, size=50) / 3
    expected = average_precision_score(positive, scores, sample_weight=weights)
    assert AveragePrecision(scores, positive)(weights) == pytest.approx(expected)
