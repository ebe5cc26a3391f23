"""Typicality's measures and ranks, and the calibration of prediction sets, on plain arrays."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from reference.reader import typicality as twin
from rpe._core.common.moments import moments
from rpe._uncertainty.ranks import MOST_SCORES, Ranks, fit_ranks, group_weights
from rpe._uncertainty.sets import fit_sets, surprise
from rpe._uncertainty.typicality import fit_profile as fitting
from rpe._uncertainty.typicality.fit import MOST_PROFILED, profile_of, typicality_from_folds
from rpe._uncertainty.typicality.fit_profile import fit_profile
from rpe._uncertainty.typicality.model import Norms, p_values
from rpe._uncertainty.typicality.saved import write_profile


def fitted(X, y, window=None):
    return typicality_from_folds(X, y, np.arange(len(y)) // 2 % 4, np.arange(len(y)), np.ones(len(y)), window)


def refused(typicality, rows):
    return np.mean(typicality.p_values(rows.reshape(len(rows), -1), 1) < 0.05)


@pytest.mark.parametrize("gaps", [0, 0.3])
@pytest.mark.parametrize(
    ("p", "n_classes", "window"),
    [(1, 2, None), (3, 2, None), (7, 3, None), (50, 20, None), (1301, 2, None), (38, 2, (3, 12)), (1500, 3, (3, 500))],
)
def test_the_measures_equal_their_slow_twins(p, n_classes, window, gaps):
    rng = np.random.default_rng(p)
    X = np.round(rng.normal(size=(75, p)) * rng.lognormal(size=p) + rng.normal(size=(75, 1)), 1)
    X[rng.random(X.shape) < gaps] = np.nan
    X[-1], X[-2] = 0, np.nan if gaps else 7
    profile = fit_profile(X[:45], np.arange(45) % n_classes, window)
    found = profile.measure(X[45:])
    np.testing.assert_allclose(
        found, [twin.measures(write_profile(profile), row) for row in X[45:]], rtol=1e-6, atol=1e-6
    )
    np.testing.assert_array_equal(found, [profile.measure(row[None])[0] for row in X[45:]])


def test_the_subspace_is_that_of_pca_and_ridge_regression():
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    X = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 90)) + 0.1 * rng.normal(size=(60, 90))
    Z, subspace = (X - X.mean(axis=0)) / X.std(axis=0), fit_profile(X, y).z_scores
    np.testing.assert_allclose(subspace.axes @ subspace.axes.T, np.eye(14), atol=1e-5)
    assert np.sum((np.linalg.svd(Z)[2][:3] @ subspace.axes.T) ** 2) == pytest.approx(3, abs=1e-3)
    ridge = Ridge((0.001 + 0.05 * subspace.noise) * 90).fit(Z, np.eye(3)[y])
    np.testing.assert_allclose(subspace.coefficients, ridge.coef_, atol=1e-5)


def test_columns_are_standardised_by_the_values_that_they_have():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((40, 9)) < 0.4, np.nan, rng.normal(5, 2, (40, 9)))
    profile = fit_profile(X, np.arange(40) % 2)
    np.testing.assert_allclose([profile.centre, 1 / profile.scale], [np.nanmean(X, axis=0), np.nanstd(X, axis=0)])


def test_gaps_move_a_row_no_nearer_to_the_subspace():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(160, 4)) @ rng.normal(size=(4, 300)) + rng.normal(size=(160, 300))
    profile, holed = fit_profile(X[:60], np.arange(60) % 2), np.where(rng.random((100, 300)) < 0.5, np.nan, X[60:])
    assert np.abs(np.mean(profile.measure(holed) - profile.measure(X[60:]), axis=0)[[0, 2]]).max() < 0.1


def test_a_profile_holds_nothing_of_a_lone_row_by_itself():
    X = np.random.default_rng(0).normal(size=(21, 3))
    channels = fit_profile(X, np.append(np.arange(20) % 2, 2)).channels
    unit = fit_profile(X, np.append(np.arange(20) % 2, 2)).unit
    assert np.abs(channels.means - twin.summaries(X[-1:] * unit, channels.units)).max(axis=(1, 2)).min() > 0.1


def test_a_large_table_is_sampled_and_its_rare_class_kept(monkeypatch):
    seen, y = [], (np.arange(1000) < 12).astype(int)
    monkeypatch.setattr(
        "rpe._uncertainty.typicality.fit.fit_profile", lambda X, y, *_: seen.append(np.bincount(y).tolist())
    )
    profile_of(np.zeros((1000, 1)), y, np.arange(1000))
    assert seen == [[MOST_PROFILED - 12, 12]]


def test_a_wide_sparse_table_watches_its_busiest_columns(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_WATCHED", 50)
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    X = rng.poisson(np.where(np.arange(500) % 10 == 3, 2, 0.01), (40, 500)).astype(float)
    dense, stored = fit_profile(X, y), fit_profile(sparse.csr_array(X), y)
    assert stored.watched.tolist() == list(range(3, 500, 10))
    np.testing.assert_array_equal(dense.measure(X), stored.measure(sparse.csr_array(X)))
    assert fit_profile(X + 1, y).watched is None


def test_a_spike_is_seen_in_a_column_that_is_not_compared():
    X = np.random.default_rng(0).normal(size=(80, 2000))
    typicality = fitted(X[:60], np.arange(60) % 2)
    X[60:, np.setdiff1d(np.arange(2000), typicality.profile.compared)[-1]] = 15
    assert refused(typicality, X[60:]) == 1


def test_one_dead_channel_is_seen_among_many():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(160, 64, 40)) * rng.lognormal(0, 0.5, (160, 64, 1)) * rng.lognormal(0, 3, (64, 1))
    typicality = fitted(X[:60].reshape(60, -1), np.arange(60) % 2, (64, 40))
    assert refused(typicality, X[60:]) < 0.15
    for dead in (0, np.nan):
        X[60:, 17] = dead
        assert refused(typicality, X[60:]) == 1


def test_a_low_measure_hides_no_other():
    norms = Norms(np.zeros(9), np.ones(9))
    assert norms.scores(np.array([[9.0, -50, 0, 0, 0, 0, 0, 0]])) == 7
    assert norms.scores(np.array([[-2.0, -2, -2, -2, -9, -9, 7.4, -9]])) == pytest.approx(10)


def test_p_values_count_ties_and_weights():
    ranks = fit_ranks(np.array([3.0, 1, 2, 2]), np.array([1, 1, 0.5, 0.5]))
    assert ranks.p_values(np.array([0, 1, 1.5, 2, 2 + 1e-12, 3, 4])).tolist() == [1, 1, 0.75, 0.75, 0.75, 0.5, 0.25]


def test_p_values_go_on_falling_beyond_the_held_out_scores():
    scores = np.array([2.0, 3, 6, 12, 60])
    np.testing.assert_allclose(p_values(Ranks(np.array([0.0, 1, 6]), np.ones(3)), scores) * 4, [2, 2, 2, 1 / 4, 0.01])
    np.testing.assert_allclose(p_values(Ranks(np.array([-1.0, 0, 0]), np.ones(3)), scores[:3]) * 4, [1, 1, 1 / 4])


def test_merging_scores_never_lowers_a_p_value():
    rng = np.random.default_rng(0)
    scores, weights, new = np.sort(rng.normal(size=20_000)), rng.random(20_000), rng.normal(size=5000)
    merged = fit_ranks(scores, weights)
    excess = merged.p_values(new) - Ranks(scores, weights).p_values(new)
    assert len(merged.scores) <= MOST_SCORES and excess.min() > -1e-12 and excess.max() < 0.0012


def test_each_group_weighs_one():
    assert group_weights(np.array([5, 5, 9, 5, 5])).tolist() == [0.25, 0.25, 1, 0.25, 0.25]
    assert group_weights(np.array([5, 5])).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("n", "coverage", "rank"), [(8, 0.9, 0), (9, 0.9, 1), (18, 0.9, 1), (19, 0.9, 2), (19, 0.5, 10)]
)
def test_a_class_is_ruled_out_below_the_conformal_quantile(n, coverage, rank):
    own = np.random.default_rng(0).permutation(np.arange(1, n + 1)) / 100
    held_out = np.column_stack([np.append(own, np.zeros(50)), np.append(1 - own, np.ones(50))])
    limit = fit_sets(held_out, (np.arange(n + 50) >= n).astype(int), np.arange(n + 50)).limits(coverage)[0]
    assert limit == pytest.approx(surprise(rank / 100) if rank else np.inf)


def test_a_group_counts_once_in_each_of_its_classes():
    """Ten groups have a row of each class. One also has 90 easy rows, which must not raise the bar."""
    own = np.concatenate([np.arange(1, 11) / 20, np.full(90, 0.99), np.full(10, 0.5)])
    y, groups = (np.arange(110) >= 100).astype(int), np.concatenate([np.arange(10), np.full(90, 9), np.arange(10)])
    sets = fit_sets(np.column_stack([own, 1 - own]), y, groups)
    assert [ranks.weights.sum() for ranks in sets.by_class] == pytest.approx([10, 10])
    assert sets.limits(0.8)[0] == pytest.approx(surprise(0.1))


@pytest.mark.parametrize("size", [1e-200, 1, 1e300])
def test_moments_pass_over_gaps_and_do_not_overflow(size):
    rng = np.random.default_rng(0)
    X = np.where(rng.random((20, 600)) < 0.3, np.nan, rng.normal(3, 2, (20, 600)))
    X[:, 0], X[:, 1] = np.nan, 0.1
    mean, deviation, count = moments(size * X)
    assert (mean[0], deviation[0], count[0], mean[1], deviation[1]) == (0, 0, 0, 0.1 * size, 0)
    expected = [np.nanmean(X[:, 2:], axis=0), np.nanstd(X[:, 2:], axis=0), np.sum(X[:, 2:] < np.inf, axis=0)]
    np.testing.assert_allclose([mean[2:] / size, deviation[2:] / size, count[2:]], expected)
