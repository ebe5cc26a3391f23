"""Groups and class weights reach every stage of the self-tuning classifier's fit."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import zscore
from sklearn.linear_model import Ridge

import rpe
from reference.samples import blobs, replicated
from rpe._auto import stacking
from rpe._auto.members import kernel as kernel_ridge
from rpe._auto.members import sparse_ridge
from rpe._auto.members.learner import Task, Weight
from rpe._auto.views.standardised import Standardised
from rpe._training.data import Training
from rpe._training.runner import Runner

X, Y = blobs(30, 40, 3)
#: The first six rows of class 0 are one group, and count for one row between them.
GROUPS = np.unique(np.where((Y == 0) & (np.arange(30) < 18), 0, np.arange(30)), return_inverse=True)[1]
WEIGHTINGS = pytest.mark.parametrize(
    ("class_weights", "groups", "row_weights"),
    [([1, 0.2, 0.5], None, np.array([1, 0.2, 0.5])[Y]), ([1, 1, 1], GROUPS, np.where(GROUPS == 0, 1 / 6, 1))],
    ids=["classes", "groups"],
)


def fitted(kind, X, y, class_weights, groups=None):
    data = Training(X, y.astype(np.int64), np.array(class_weights, float), groups)
    return kind.fit(Task(Standardised(), data, np.argsort(data.group_of, kind="stable"), 0, Runner(1)))


def weighted_ridge(penalty, row_weights, groups):
    """For the standardised columns. The weights of all rows sum to the number of groups."""
    total = len(X) if groups is None else groups.max() + 1
    return Ridge(penalty * X.shape[1]).fit(zscore(X), np.eye(3)[Y], row_weights * total / row_weights.sum())


@WEIGHTINGS
def test_a_kernel_is_ridge_regression_with_each_row_weighted(class_weights, groups, row_weights):
    entry = fitted(kernel_ridge.KernelLearner(("linear",)), X, Y, class_weights, groups)
    expected = weighted_ridge(kernel_ridge.RIDGES[-1], row_weights, groups).coef_ / X.std(axis=0)
    order = np.argsort(np.arange(30) if groups is None else groups, kind="stable")
    found = entry.coefficients[0][-1] @ zscore(X)[order] / X.std(axis=0)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@WEIGHTINGS
def test_the_sparse_ridge_keeps_the_strongest_columns_of_a_weighted_fit(class_weights, groups, row_weights):
    part = fitted(sparse_ridge.SparseRidgeLearner(), X, Y, class_weights, groups).part([Weight(0, 1.0)], None)
    strengths = np.linalg.norm(weighted_ridge(sparse_ridge.RIDGE, row_weights, groups).coef_, axis=0)
    assert part.columns.tolist() == np.argsort(-strengths)[: sparse_ridge.SIZES[0]].tolist()
    np.testing.assert_allclose(np.average(part.class_scores(X), axis=0, weights=row_weights), 0, atol=1e-6)


def test_identical_rows_do_not_narrow_a_gaussian_kernel():
    """Most pairs of these rows are identical, as in a sparse table with many blank rows."""
    rows = np.where(np.arange(30)[:, None] < 24, 0, X)
    distances = pdist(zscore(rows), "sqeuclidean")
    gammas = fitted(kernel_ridge.KernelLearner(("Gaussian",)), rows, Y, [1, 1, 1]).gammas
    assert gammas == pytest.approx([1 / np.median(distances[distances > 0])], rel=1e-4)


@pytest.mark.usefixtures("small_mixture")
def test_the_rows_of_a_group_are_held_out_of_the_stack_together():
    """Near twins then get the same held-out probabilities. In different folds, different weights would score them."""
    rows, y, subject = replicated(24, 3, p=10, noise=1e-7)
    held_out = rpe.AutoRPEnsembleClassifier(random_state=0).fit(rows, y, groups=subject).oob_decision_function_[:, 1]
    assert np.ptp(held_out.reshape(24, 3), axis=1).max() < 1e-3 and np.ptp(held_out) > 0.3


def stack_weights(repeats):
    """Of twelve made-up members, on 60 groups that each hold one row `repeats` times."""
    y, groups = np.arange(60) % 2, np.repeat(np.arange(60), repeats)
    errors = np.random.default_rng(0).standard_normal((12, 1, 60, 1)) * np.linspace(0.4, 0.7, 12)[:, None, None, None]
    families = list((np.eye(2)[y] + errors * [1, -1])[:, :, groups])
    return stacking.fit_stack(
        families, Training(None, y[groups], np.ones(2), groups), np.arange(len(groups)), 0
    ).weights


def test_the_stack_resamples_groups_and_not_rows():
    np.testing.assert_allclose(stack_weights(repeats=5), stack_weights(repeats=1), atol=1e-9)


def test_the_weight_of_a_dropped_member_goes_to_the_others(monkeypatch):
    monkeypatch.setattr(stacking, "LEAST_WEIGHT", 0.07)
    pruned = stack_weights(repeats=1)
    monkeypatch.setattr(stacking, "LEAST_WEIGHT", 0)
    whole = stack_weights(repeats=1)
    assert np.count_nonzero(pruned) < np.count_nonzero(whole) and pruned.sum() == pytest.approx(whole.sum())


@pytest.mark.parametrize("n_batches", [1, pytest.param(3, marks=pytest.mark.large)])
def test_a_nearly_square_table_of_noise_gives_no_confidence(n_batches):
    y, rng, found = np.arange(90) % 2, np.random.default_rng(0), []
    batches = None if n_batches == 1 else np.arange(90) // 30
    for seed in range(12):
        X, new = rng.normal(size=(2, 90, 89 - n_batches))
        X += 0 if batches is None else rng.normal(size=(3, X.shape[1]))[batches]
        model = rpe.AutoRPEnsembleClassifier(random_state=seed).fit(X, y, batches=batches).model_
        model = model if batches is None else model.adapt(new, class_shares="training")
        found.append([model.predict_set(new).mean(), (model.typicality(new) < 0.05).mean()])
    covered, refused = np.mean(found, axis=0)
    assert covered > 0.86 and refused < 0.08
