"""Shuffled labels respect the design of the study."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB

from reference.studies import quick, shifted
from rpe._evaluation.inputs import read_inputs
from rpe._evaluation.permutations import p_value, shuffled_codes

GROUPS = np.random.default_rng(0).permutation(np.repeat(np.arange(12), np.arange(12) % 3 + 2))


def test_whole_groups_trade_labels():
    study = read_inputs(GaussianNB(), GROUPS[:, None], GROUPS < 4, GROUPS)
    codes = shuffled_codes(study, np.random.default_rng(0))
    labels = [set(codes[group == GROUPS]) for group in range(12)]
    assert labels.count({1}) == 4 and labels.count({0}) == 8 and (codes != study.codes).any()


def test_mixed_groups_keep_their_labels():
    study = read_inputs(GaussianNB(), GROUPS[:, None], np.arange(36) % 2, GROUPS)
    codes = shuffled_codes(study, np.random.default_rng(0))
    mixed = study.classes_in_groups().all(axis=1)
    np.testing.assert_array_equal(*(np.bincount(study.groups, each)[mixed] for each in (codes, study.codes)))
    assert (codes != study.codes).any()


def test_two_identical_rows_that_disagree_do_not_pin_the_rest():
    study = replace(read_inputs(GaussianNB(), *shifted(), None), groups=np.maximum(np.arange(40) - 1, 0))
    assert (shuffled_codes(study, np.random.default_rng(0)) != study.codes).sum() > 10


def test_a_signal_gets_the_smallest_p_value_and_a_constant_the_largest():
    X, y = shifted(distance=3)
    assert quick(GaussianNB(), X, y, n_permutations=9).p_value == pytest.approx(0.1)
    assert quick(DummyClassifier(), X, y, n_permutations=9).p_value == 1


def test_ties_and_failures_count_against_the_true_labels():
    assert p_value(0.7, [0.5, 0.7 - 1e-15, np.nan]) == 0.75


def test_a_permutation_may_leave_the_callers_folds_unusable():
    X, y = shifted(6, distance=9)
    assert quick(DummyClassifier(), X, y, cv=[([0, 1], [2, 3, 4, 5])], n_permutations=9).p_value == 1


@pytest.mark.parametrize("cause", ["a subject with both labels", "two blank rows"])
def test_one_mixed_group_leaves_the_test_its_power(cause):
    (X, y), subjects = shifted(distance=4), np.arange(40)
    if cause == "two blank rows":
        X[:2] = 0
    else:
        subjects[1] = 0
    assert quick(GaussianNB(), X, y, groups=subjects, n_permutations=9).p_value == pytest.approx(0.1)
