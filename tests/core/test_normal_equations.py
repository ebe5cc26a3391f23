"""Least squares from sums over rows, against NumPy's."""

import numpy as np
import pytest

from rpe._core.mixture.normal_equations import add_rows, as_sums, diagonal_places, empty_sums, new_scratch, solve_sums
from rpe._parallel import new_flags


@pytest.mark.parametrize(
    ("n", "m", "n_targets"), [(3, 1, 1), (40, 15, 2), (200, 95, 3), (450, 96, 17), (700, 205, 100)]
)
def test_the_solution_is_that_of_weighted_penalised_least_squares(n, m, n_targets):
    rng = np.random.default_rng(m)
    X, Y, weights, centre = rng.normal(size=(n, m)), rng.normal(size=(n, n_targets)), rng.random(n), rng.normal(size=m)
    root = rng.normal(size=(m, m))
    sums = as_sums(root.T @ root, m + n_targets)
    for rows in (slice(n // 3), slice(n // 3, n)):
        add_rows(sums, X[rows], Y[rows], centre, weights[rows], new_scratch(m + n_targets))
    design, targets = np.sqrt(weights)[:, None] * (X - centre), np.sqrt(weights)[:, None] * Y
    squares = np.r_[np.square(design).sum(axis=0) + np.square(root).sum(axis=0), np.square(targets).sum(axis=0)]
    np.testing.assert_allclose(sums[diagonal_places(m + n_targets)], squares)
    expected = np.linalg.lstsq(np.r_[design, root], np.r_[targets, np.zeros((m, n_targets))], rcond=None)[0]
    np.testing.assert_allclose(solve_sums(sums, m, n_targets, new_flags()), expected.T, atol=1e-10)


def test_a_column_of_zeros_gets_no_coefficient():
    X, sums = np.random.default_rng(0).normal(size=(20, 3)) * [1, 0, 1], empty_sums(4)
    add_rows(sums, X, X @ [[2.0], [5.0], [-1.0]], np.zeros(3), np.ones(20), new_scratch(4))
    np.testing.assert_allclose(solve_sums(sums, 3, 1, new_flags()), [[2, 0, -1]])


def test_sums_of_another_size_are_refused():
    with pytest.raises(ValueError, match="not the sums of 200 columns"):
        solve_sums(empty_sums(20), 199, 1, new_flags())
