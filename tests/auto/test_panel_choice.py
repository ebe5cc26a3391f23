"""How a panel's columns are chosen."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse, stats

from rpe._auto.panel import choice, forward
from rpe._auto.panel.choice import Chooser, even_sample
from rpe._auto.panel.screening import Screen, with_gaps_at_mean
from rpe._training.data import Training


def chosen(X, y, size, groups=None, class_weights=None, rows=None):
    data = Training(X, y, np.ones(y.max() + 1) if class_weights is None else np.array(class_weights), groups)
    return Chooser(data, size, 0).choose(np.arange(len(y)) if rows is None else rows).tolist()


def noise(n, p, n_classes=2, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p)), np.arange(n) % n_classes


def sum_of_bounds(Z, y, weights, priors, shrinkage, columns):
    """The slow twin of a step's loss, from the whole covariance matrix."""
    Z, K = Z[:, columns], len(priors)
    means = np.array([np.average(Z[y == k], axis=0, weights=weights[y == k]) for k in range(K)])
    within = (Z - means[y]).T * weights @ (Z - means[y]) / (weights.sum() - K)
    shrunk = (1 - shrinkage) * within + shrinkage * np.diag(within.diagonal() + forward.ADDED_VARIANCE)
    gaps = {(a, b): means[a] - means[b] for a, b in combinations(range(K), 2)}
    return sum(
        np.sqrt(priors[a] * priors[b]) * np.exp(-gap @ np.linalg.solve(shrunk, gap) / 8) for (a, b), gap in gaps.items()
    )


@pytest.mark.parametrize(("n_classes", "shrinkage"), [(2, 0.0), (2, 0.7), (5, 0.3)])
def test_each_step_has_the_losses_of_the_whole_matrix(n_classes, shrinkage):
    (Z, y), rng = noise(60, 12, n_classes), np.random.default_rng(1)
    Z = Z @ rng.normal(size=(12, 12)) / 3 + rng.normal(size=(n_classes, 12))[y]
    weights, priors = rng.uniform(0.2, 1, 60), rng.dirichlet(np.ones(n_classes))
    search = forward.Search(forward._spread(Z.T.copy(), y, weights), priors, shrinkage)
    for _ in range(6):
        left = [j for j in range(12) if j not in search.chosen]
        expected = [sum_of_bounds(Z, y, weights, priors, shrinkage, [*search.chosen, j]) for j in left]
        np.testing.assert_allclose(search.losses()[left], np.log(expected), atol=1e-9)
        search.take(int(search.losses().argmin()))


def test_shrinkage_falls_with_more_rows_and_stronger_correlations():
    def shrinkage(n, common):
        X = noise(n, 80)[0]
        return forward._shrinkage((X[:, 1:] + common * X[:, :1]).T.copy(), n)

    assert shrinkage(40, 0.5) > 0.7 > 0.3 > shrinkage(2000, 0.5) and shrinkage(40, 10) < 0.01


def test_a_column_that_says_something_new_beats_a_stronger_echo():
    X, y = noise(600, 20)
    X[:, 3] += 2 * y
    X[:, 4:9] = X[:, [3]] + 0.2 * X[:, 4:9]
    X[:, 15] += 1.3 * y
    assert chosen(X, y, 2)[1] == 15


def test_a_copy_in_other_units_takes_no_place():
    X, y = noise(30, 40)
    X[:, 3] += 5 * y
    X[:, 7], X[:, 9] = 5 - 1000 * X[:, 3], X[:, 3]
    assert {3, 7, 9} & set(chosen(X, y, 5)) == {3}


def test_one_distinct_class_does_not_take_every_place():
    X, y = noise(90, 2000, 3)
    X[y == 0, :1000] += 6
    X[y == 1, 1500] += 2.5
    assert 1500 in chosen(X, y, 3)


def test_each_of_many_classes_gets_its_marker():
    X, y = noise(600, 700, 30)
    X[np.arange(600), 100 + y] += 8
    assert set(chosen(X, y, 29)) < set(range(100, 130))


def test_a_rare_class_is_not_clipped_away():
    X, y = noise(500, 30)[0], (np.arange(500) < 10).astype(int)
    X[:10, :10] += 3
    X[:10, 20] += 10
    assert chosen(X, y, 1) == [20]


def test_one_wild_value_does_not_hide_a_column():
    X, y = noise(60, 30)
    X[:, 5] += 3 * y
    X[0, 5] = 1000
    assert chosen(X, y, 1) == [5]


def test_class_weights_say_which_classes_matter():
    X, y = noise(300, 20, 3)
    X[y == 0, 4] += 3
    X[y == 2, 11] += 3
    X[y == 2, 4] += 1.5
    X[y == 0, 11] += 1.5
    assert chosen(X, y, 1, class_weights=[1, 1, 0.001]) == [4]
    assert chosen(X, y, 1, class_weights=[0.001, 1, 1]) == [11]


def test_a_large_group_counts_once():
    (X, y), subject = noise(40, 1500), np.r_[np.arange(40), np.repeat([0, 1], 150)]
    X[:, 1200] += 2.5 * y
    X[:2, 1200] = 1.25
    X[0, :1000], X[1, :1000] = -3, 3
    assert chosen(X[subject], y[subject], 1, groups=subject) == [1200]


def test_rows_that_are_held_out_have_no_say():
    (X, y), rows = noise(60, 900, 3), np.arange(45)
    other, labels = X.copy(), y.copy()
    other[45:], labels[45:] = 5 * noise(15, 900, seed=1)[0], 0
    assert chosen(X, y, 8, rows=rows) == chosen(other, labels, 8, rows=rows)


def test_units_and_offsets_play_no_part():
    X, y = noise(40, 900, 3)
    units = 10.0 ** np.random.default_rng(1).integers(-150, 150, 900)
    assert chosen(X, y, 8) == chosen(X * units, y, 8) == chosen(X + 1e9, y, 8)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_sparse_and_dense_choose_alike(n_classes):
    X, y = noise(40, 3000, n_classes)
    X = np.where(X < -2.5, np.nan, X > 1.2)
    X[:, 17] = 1e9 + y + noise(40, 1)[0][:, 0] / 10
    assert 17 in chosen(X, y, 10) == chosen(sparse.csr_array(X), y, 10)


def test_a_gap_gets_its_columns_mean():
    X = np.array([[1, np.nan, 0], [np.nan, np.nan, 0], [5, np.nan, 3]])
    np.testing.assert_allclose(with_gaps_at_mean(X), [[1, 0, 0], [3, 0, 0], [5, 0, 3]])
    assert np.isnan(X).sum() == 4


def test_the_screen_of_two_classes_ranks_by_correlation():
    X, y = noise(50, 200)
    expected = np.sort(np.argsort(-np.abs(np.corrcoef(X.T, y)[-1, :-1]))[:20])
    np.testing.assert_array_equal(Screen(X).candidates(np.arange(50), y, np.ones(50), 20), expected)


def test_constant_columns_are_left_out_unless_nothing_varies():
    X, y = noise(20, 8)
    X[:, 2:] = 0.1
    X[3, 4] = np.nan
    assert chosen(X, y, 5) == [0, 1] and chosen(X[:, 2:], y, 3) == [0]


def test_a_large_panel_is_filled_only_with_columns_that_beat_chance():
    X, y = noise(60, 700)
    assert len(chosen(X, y, 20)) == 20 and 5 <= len(chosen(X, y, 21)) < 15 and len(chosen(X, y, 600)) < 15
    assert len(chosen(X - np.array([X[y == k].mean(axis=0) for k in (0, 1)])[y] * 0.9, y, 21)) == 5
    X[:, :10] += 2 * y[:, None]
    assert set(range(10)) <= set(panel := chosen(X, y, 200)) and len(panel) < 40
    assert len(set(chosen(X + 2 * y[:, None], y, 600))) == 600


@pytest.mark.parametrize("n_classes", [2, 4])
def test_chance_is_judged_as_scipy_does_from_the_given_rows_alone(n_classes):
    (X, y), rows = noise(60, 300, n_classes), np.arange(48)
    X[:, :40] += 1.2 * (y[:, None] == 1)
    p_values = stats.f_oneway(*(X[rows][y[rows] == k] for k in range(n_classes))).pvalue
    expected = np.flatnonzero(stats.false_discovery_control(p_values) <= 0.5)
    assert len(expected) > 20
    np.testing.assert_array_equal(Screen(X).beyond_chance(rows, y[rows], np.ones(48)), expected)


def test_a_sample_of_many_rows_keeps_rare_classes_whole(monkeypatch):
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [1000, 7, 500]))
    assert np.bincount(y[even_sample(y, 101, 0)]).tolist() == [47, 7, 47]
    monkeypatch.setattr(choice, "MOST_ROWS", 101)
    X = noise(len(y), 20)[0]
    X[y == 1, 3] += 8
    X[y == 2, 9] += 2
    assert chosen(X, y, 2) == [3, 9]
