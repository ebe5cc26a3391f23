"""Differences are paired, and evaluations that are not paired are refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import rpe
from reference.studies import quick, shifted

X, y = shifted(60)
ROWS = np.arange(60)
MEASURES = ["accuracy", "balanced_accuracy", "auc", "log_loss", "brier"]


@pytest.mark.parametrize("name", MEASURES)
def test_a_difference_is_the_first_less_the_second(name):
    a, b = quick(GaussianNB(), *shifted(200, 3, distance=3)), quick(DummyClassifier(), *shifted(200, 3))
    forward, backward = getattr(rpe.compare(a, b), name), getattr(rpe.compare(b, a), name)
    assert forward.value == pytest.approx(getattr(a, name).value - getattr(b, name).value)
    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low))
    assert forward.high < 0 if name in ("log_loss", "brier") else forward.low > 0


def test_the_interval_is_a_paired_t_interval_over_groups_with_its_two_corrections():
    a, b = (quick(GaussianNB(), columns, y, groups=ROWS // 3) for columns in (X, X[:, 1:]))
    right = [(each.probabilities.argmax(axis=1) == y).reshape(20, 3).mean(axis=1) for each in (a, b)]
    reach = stats.t.ppf(0.975, 19) * np.sqrt(3 * stats.sem(right[0] - right[1]) ** 2 + 2 / 20**2)
    difference = rpe.compare(a, b).accuracy
    assert difference.high - difference.value == pytest.approx(reach)


def test_agreement_on_every_row_does_not_prove_equality():
    result = quick(GaussianNB(), X, y)
    same = rpe.compare(result, result).accuracy
    assert same.value == 0 and 0.02 < same.high < 0.06


def test_a_measure_that_one_lacks_is_left_out():
    comparison = rpe.compare(quick(RidgeClassifier(), X, y), quick(LogisticRegression(), X, y))
    assert comparison.log_loss is None and "log loss" not in str(comparison)
    assert f"AUC                {comparison.auc}" in str(comparison)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"random_state": 1}, "same folds"),
        ({"n_repeats": 2}, "same folds"),
        ({"groups": ROWS // 2}, "same groups"),
        ({"y": 1 - y}, "labels differ"),
        ({"y": y + 1}, "labels differ"),
        ({"X": X[:50], "y": y[:50]}, "different rows"),
    ],
)
def test_evaluations_that_are_not_paired_are_refused(changes, message):
    other = quick(GaussianNB(), **{"X": X, "y": y, **changes})
    with pytest.raises(ValueError, match=message):
        rpe.compare(quick(GaussianNB(), X, y), other)


def test_other_training_rows_are_other_folds():
    a, b = (quick(GaussianNB(), X, y, cv=[(ROWS[first:40], ROWS[40:])]) for first in (0, 10))
    with pytest.raises(ValueError, match="same folds"):
        rpe.compare(a, b)


def test_row_ids_must_agree_where_both_tables_have_them():
    frame = pd.DataFrame(X, [f"s{i}" for i in ROWS])
    named = quick(GaussianNB(), frame, y)
    assert rpe.compare(named, quick(GaussianNB(), pd.DataFrame(X), y)).accuracy.value == 0
    with pytest.raises(ValueError, match="row ids"):
        rpe.compare(named, quick(GaussianNB(), frame.iloc[np.roll(ROWS, 2)], y))


def test_only_evaluations_are_compared():
    with pytest.raises(ValueError, match="b must be the result of rpe.evaluate"):
        rpe.compare(quick(GaussianNB(), X, y), GaussianNB())
