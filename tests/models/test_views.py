"""Each view against its definition."""

import numpy as np
import pytest
from scipy import sparse, stats

from rpe._models.mixture import views

ROWS = np.random.default_rng(0).uniform(-1, 1, (101, 30))


def test_kept_columns_are_scaled_and_dense():
    kept = views.KeptColumns(np.array([1, 4]), 0.25)
    for X in (ROWS, sparse.csr_array(ROWS)):
        np.testing.assert_array_equal(kept.read(X), ROWS[:, [1, 4]] / 4)
        np.testing.assert_array_equal(views.Raw().of(X, kept), views.Standardised().of(X, kept))
        assert views.EveryColumn().of(X, kept) is X


def test_clipped_holds_a_column_within_its_quantiles():
    seen = views.Clipped.fit(ROWS).transform(ROWS * 9)
    np.testing.assert_array_equal([seen.min(axis=0), seen.max(axis=0)], np.sort(ROWS, axis=0)[[2, -3]])


def test_clipped_spares_the_exceptions_of_a_nearly_constant_column():
    rare = np.eye(101)[:, :3]
    np.testing.assert_array_equal(views.Clipped.fit(rare).transform(rare), rare)


def test_root_is_the_signed_root_of_each_share():
    shares = np.abs(ROWS) / np.abs(ROWS).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(views.Root().transform(ROWS), np.sign(ROWS) * np.sqrt(shares))


def test_shape_ignores_level_and_gain():
    np.testing.assert_allclose(views.Shape().transform(3 * ROWS + 5), stats.zscore(ROWS, axis=1) / np.sqrt(30))


@pytest.mark.parametrize("view", [views.Root(), views.Shape()])
def test_a_blank_row_stays_blank(view):
    assert not view.transform(np.zeros((1, 5))).any()
