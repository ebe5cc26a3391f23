"""Ridge regression, comparison, stacking, screening and filling, against independent references."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from sklearn.feature_selection import f_classif
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from reference.samples import blobs
from rpe._auto.rows import compare, index_landmarks
from rpe._core.common.matrix import Matrix
from rpe._core.ensemble.screening import separation
from rpe._core.mixture.comparison import Discriminants
from rpe._core.mixture.ridge import fit_ridge
from rpe._core.mixture.stacking import summed_weights
from rpe._parallel import new_flags
from rpe._preprocess.filling.model import Imputer
from rpe._scoring.scaling import Scaling
from rpe._training.splits import edges


@given(st.lists(st.integers(1, 19), min_size=2, max_size=6), st.sampled_from([2, 15, 16, 33]))
def test_leave_one_group_out_residuals_equal_scikit_learn_refits(sizes, n_targets):
    rng, groups = np.random.default_rng(sizes), np.repeat(np.arange(len(sizes)), sizes)
    X, Y, weights = (
        rng.normal(size=(len(groups), 25)),
        rng.normal(size=(len(groups), n_targets)),
        rng.uniform(0.2, 1, len(groups)),
    )
    coefficients, intercept, residuals = fit_ridge(kernel=X @ X.T, ridge=7 / weights, Y=Y, starts=edges(sizes))
    np.testing.assert_allclose(X @ X.T @ coefficients.T + intercept, Ridge(7).fit(X, Y, weights).predict(X), atol=1e-9)
    for held in (groups == group for group in range(len(sizes))):
        refit = Ridge(7).fit(X[~held], Y[~held], weights[~held])
        np.testing.assert_allclose(residuals.T[held], Y[held] - refit.predict(X[held]), atol=1e-9)


def test_ridge_refuses_what_it_cannot_solve():
    options = dict(ridge=np.ones(3), Y=np.eye(3), starts=edges([3]))
    assert fit_ridge(kernel=-2 * np.eye(3), **options) is None
    assert np.isnan(fit_ridge(kernel=np.eye(3), **options)[2]).all()


@given(st.integers(1, 40), st.sampled_from([1, 7, 248, 249, 520]), st.sampled_from([1, 5, 97]))
def test_landmarks_match_numpy(n, p, n_new):
    rng = np.random.default_rng([n, p])
    rows, new, scaling = rng.normal(size=(n, p)), rng.normal(size=(n_new, p)), Scaling(rng.random(p), rng.random(p))
    landmarks, Z, queries = (
        index_landmarks(rows, scaling),
        scaling.apply(rows).astype("f4").astype(float),
        scaling.apply(new),
    )
    np.testing.assert_array_equal(landmarks.rows(), Z)
    np.testing.assert_allclose(landmarks.gram(new_flags()), Z @ Z.T, atol=1e-10)
    products, lengths = compare(landmarks, new)
    np.testing.assert_allclose(products, queries @ Z.T, atol=1e-10)
    np.testing.assert_allclose(lengths[:, 0], (queries**2).sum(axis=1))
    coefficients, intercepts, scores = rng.normal(size=(2, 3, n)), rng.normal(size=(2, 3)), np.empty((n_new, 3))
    options = dict(gammas=np.array([0, 1 / p]), weights=np.array([0.3, 2]), limit=1.5)
    Discriminants(landmarks, coefficients=coefficients, intercepts=intercepts, **options).score(
        Matrix(new), scores, 1, new_flags()
    )
    kernels = np.array([queries @ Z.T, rbf_kernel(queries, Z, 1 / p)])
    each = (kernels @ coefficients.transpose(0, 2, 1) + intercepts[:, None]).clip(-1.5, 1.5)
    np.testing.assert_allclose(scores, 0.3 * each[0] + 2 * each[1], atol=1e-10)


@given(st.integers(1, 9), st.integers(0, 999))
def test_weights_are_scipys_non_negative_least_squares(size, seed):
    rng = np.random.default_rng(seed)
    target = rng.normal(size=60)
    scores = (
        rng.normal(size=(12, 1)) * target
        + rng.normal(size=(12, 2)) @ rng.normal(size=(2, 60))
        + rng.normal(size=(12, 60)) / 9
    )
    chosen, weights = rng.permutation(12)[:size].astype(np.int64), rng.exponential(size=20)
    roots = np.sqrt(np.repeat(weights, 3))
    expected = nnls(
        np.vstack([(scores[chosen] * roots).T, 0.5 * np.eye(size)]), np.append(target * roots, np.zeros(size))
    )[0]
    found = summed_weights(scores=scores, target=target, chosen=chosen[None], row_weights=weights[None], ridge=0.25)
    np.testing.assert_allclose(found[chosen], expected, atol=1e-8)


@pytest.mark.parametrize("p", [3, 300])
def test_screening_is_the_analysis_of_variance_or_a_likelihood_ratio(p):
    X, y = blobs(50, p, 3)
    options = dict(
        rows=np.argsort(y).astype(np.int64), starts=edges(np.bincount(y)), centre=X[0], scale=np.full(p, 3.0)
    )
    share = separation(X, by_spread=False, **options)
    np.testing.assert_allclose(share / (1 - share) * 47 / 2, f_classif(X, y)[0])
    counts, variances = np.bincount(y)[:, None], np.array([X[y == k].var(axis=0) for k in range(3)]) / X.var(axis=0)
    expected = -(counts * np.log((counts * variances + 2) / (counts + 2))).sum(axis=0)
    np.testing.assert_allclose(separation(X, by_spread=True, **options), expected)


@given(st.floats(0, 1), st.integers(1, 5))
def test_a_gap_gets_its_gaussian_conditional_mean(share, rank):
    rng = np.random.default_rng(rank)
    filler = Imputer(rng.normal(size=12), rng.uniform(1, 3, 12), rng.normal(size=(12, rank)).astype("f4"), 0.3)
    loadings, row, gaps = filler.loadings.astype(float), rng.normal(size=12), rng.random(12) < share
    covariance = (loadings @ loadings.T + 0.3 * np.eye(12)) * np.outer(filler.deviation, filler.deviation)
    shift = covariance[gaps][:, ~gaps] @ np.linalg.solve(covariance[~gaps][:, ~gaps], (row - filler.mean)[~gaps])
    given, reliance = np.where(gaps, np.nan, row)[None], np.full(12, 1 / 12)
    (filled,), (lost,), _ = replace(filler, discounts=True).fill(given, 1, reliance)
    assert filler.fill(given, 1, reliance).lost[0] == pytest.approx(gaps.mean())
    known = covariance[gaps][:, ~gaps] @ np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps])
    assert lost == pytest.approx((1 - known.diagonal() / covariance.diagonal()[gaps]).sum() / 12)
    np.testing.assert_allclose(filled[gaps], filler.mean[gaps] + shift, atol=1e-10)
    np.testing.assert_array_equal(filled[~gaps], row[~gaps])
