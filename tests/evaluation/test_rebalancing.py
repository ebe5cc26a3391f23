"""Folds that test a single class leave noise at chance."""

from collections import Counter

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut

import rpe
from reference.studies import shifted

pytestmark = pytest.mark.filterwarnings("ignore:Some folds test")


def training_counts(y, **options):
    """How many fits saw each mix of classes."""
    seen = Counter()

    class Spy(DummyClassifier):
        def fit(self, X, y):
            seen[tuple(np.bincount(y).tolist())] += 1
            return super().fit(X, y)

    rpe.evaluate(Spy(), shifted(len(y))[0], y, random_state=0, **options)
    return seen


def test_every_fit_has_the_same_classes_in_permutations_too():
    y = np.repeat([0, 1, 2], [3, 4, 5])
    assert training_counts(y, cv=LeaveOneOut(), n_permutations=1) == {(2, 3, 4): 24}


def test_whole_groups_are_set_aside():
    groups, seen = np.arange(21) // 3, set()

    class Spy(DummyClassifier):
        def fit(self, X, y, groups=None):
            seen.add(tuple(np.unique(groups, return_counts=True)[1].tolist()))
            return super().fit(X, y)

    rpe.evaluate(Spy(), shifted(21)[0], groups % 2, groups=groups, cv=LeaveOneGroupOut(), random_state=0)
    assert seen == {(3,) * 5}


def test_groups_of_unequal_size_or_of_both_classes_leave_equal_rows():
    groups, y = np.array([0, 0, 1, 2, 2, 2, 3, 4, 5, 5, 6, 7]), np.array([0, 1, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
    assert training_counts(y, groups=groups, cv=LeaveOneGroupOut()).keys() == {(3, 3)}


def test_a_class_keeps_its_last_row():
    assert training_counts(np.repeat([0, 1, 2], [1, 3, 3]), cv=LeaveOneOut()) == {(1, 2, 2): 6, (0, 2, 2): 1}


def test_folds_that_test_every_class_and_batches_are_left_alone():
    y = np.arange(12) % 2
    assert training_counts(y, cv=np.repeat([0, 1], [4, 8])) == {(4, 4): 1, (2, 2): 1}
    assert training_counts(y, batches=np.arange(12) % 4) == {(3, 6): 2, (6, 3): 2}


@pytest.mark.parametrize("sizes", [pytest.param([1], marks=pytest.mark.large), [1, 2, 5]], ids=str)
def test_noise_is_at_chance(sizes):
    groups, aucs = np.repeat(np.arange(12), np.resize(sizes, 12)), []
    for seed in range(30):
        X = shifted(len(groups), distance=0, n_features=100, seed=seed)[0]
        options = {"groups": groups, "cv": LeaveOneGroupOut(), "random_state": seed}
        aucs.append(rpe.evaluate(RidgeClassifier(alpha=1000), X, groups % 2, **options).auc.value)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.12)  # three standard errors
