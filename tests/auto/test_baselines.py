"""The kernels' held-out scores, against a slow twin that really refits without each group, with weights."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import rpe
from reference.samples import blobs
from rpe._auto.members.baselines import Baselines
from rpe._auto.members.kernel import RIDGES, fit_discriminants


def discriminants(kernel, Y, weights, groups):
    return fit_discriminants(kernel, Baselines(Y, weights, np.bincount(groups)), weights)


def refits(X, Y, weights, groups, ridge):
    """Each row's prediction by a ridge regression that never saw its group."""
    predicted = np.empty(Y.shape)
    for rest in (groups != group for group in set(groups)):
        predicted[~rest] = Ridge(ridge * X.var(axis=0).sum()).fit(X[rest], Y[rest], weights[rest]).predict(X[~rest])
    return predicted


def without_own_group(proportions, Y, weights, groups):
    totals = weights @ Y
    left = np.array([proportions * ((weights * (groups != group)) @ Y) / totals for group in groups])
    return left / left.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("group_size", [1, 3])
@pytest.mark.parametrize("weights", [[1, 1, 1], [1, 0.2, 0.5]])
def test_scores_are_those_of_weighted_refits_about_their_own_baseline(weights, group_size):
    X, y = blobs(30, 40, 3)
    y = np.sort(y)
    Y, weights, groups, kernel = np.eye(3)[y], np.array(weights, float)[y], np.arange(30) // group_size, X @ X.T
    coefficients, intercept, held_out = (each[3] for each in discriminants(kernel, Y, weights, groups))
    predicted = refits(X, Y, weights, groups, RIDGES[3])
    mean = predicted.clip(-1, 2).mean(axis=0)
    proportions = 2 * mean - without_own_group(mean, Y, weights, groups).mean(axis=0)
    expected = predicted - without_own_group(proportions, Y, weights, groups)
    np.testing.assert_allclose(held_out, expected.clip(-1.5, 1.5), atol=1e-10)
    whole = Ridge(RIDGES[3] * X.var(axis=0).sum()).fit(X, Y, weights).predict(X)
    np.testing.assert_allclose(kernel @ coefficients.T + intercept, whole - proportions, atol=1e-10)


#: Class sizes in groups, and each group's size. In each, weights count the rows otherwise than interpolation does.
UNEVEN = {
    "a rare class": ([30, 6], [1] * 36),
    "large groups in one class": ([10, 10], [4] * 10 + [1] * 10),
    "a few large groups": ([12, 12], [8, *[1] * 11] * 2),
}


@pytest.mark.parametrize("design", UNEVEN)
def test_rows_that_tell_nothing_get_scores_of_zero_though_the_weighted_mean_gives_their_labels_away(design):
    """No two rows have anything in common, as in a narrow kernel or a very wide table."""
    counts, sizes = UNEVEN[design]
    groups = np.repeat(np.arange(len(sizes)), sizes)
    y = np.repeat([0, 1], counts)[groups]
    X, Y, weights = np.eye(len(y)), np.eye(2)[y], 1 / np.array(sizes)[groups] / np.array(counts)[y]
    weights /= weights.max()
    leaky = refits(X, Y, weights, groups, RIDGES[0]) - without_own_group(weights @ Y, Y, weights, groups)
    assert roc_auc_score(y, leaky[:, 1], sample_weight=weights) > 0.8
    held_out = discriminants(X, Y, weights, groups).held_out
    assert np.abs(held_out).max() < 0.1 * np.ptp(leaky[:, 1])


@pytest.mark.parametrize(
    "classifier", [rpe.AutoRPEnsembleClassifier(), rpe.RPEnsembleClassifier("lda", n_estimators=96)]
)
def test_balanced_classes_are_balanced_by_group(classifier):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    subject, truth = np.repeat(np.arange(60), np.where(y, 1, 8)), np.arange(1000) % 2
    X = (rng.normal(size=(60, 10)) + y[:, None] / 2)[subject] + 0.1 * rng.normal(size=(len(subject), 10))
    classifier.set_params(class_weight="balanced", random_state=0).fit(X, y[subject], groups=subject)
    assert 0.35 < classifier.predict(rng.normal(size=(1000, 10)) + truth[:, None] / 2).mean() < 0.65


@pytest.mark.parametrize(("n_columns", "shared"), [(300, True), (10, False)])
def test_a_smaller_ridge_is_skipped_only_if_it_would_change_nothing(n_columns, shared):
    X, y = blobs(30, n_columns)
    Y, weights, groups = np.eye(2)[y], np.ones(30), np.arange(30)
    held_out = discriminants(X @ X.T, Y, weights, groups).held_out
    alone = fit_discriminants(X @ X.T, Baselines(Y, weights, np.bincount(groups)), weights, RIDGES[:1]).held_out
    assert np.array_equal(held_out[0], held_out[1]) == shared
    np.testing.assert_allclose(held_out[0], alone[0], atol=0.02)
