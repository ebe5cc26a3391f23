"""Each view against its definition."""

import numpy as np
import pytest
from scipy import signal, sparse, stats
from sklearn.metrics.pairwise import rbf_kernel

from rpe._auto.rows import KeptColumns
from rpe._auto.views.clipped import fit_clipped
from rpe._auto.views.correlated import Correlated
from rpe._auto.views.cosines import fit_cosines
from rpe._auto.views.derivative import Derivative
from rpe._auto.views.filters import draw_convolutions
from rpe._auto.views.presence import Presence, fit_presence
from rpe._auto.views.raw import Raw
from rpe._auto.views.root import Root
from rpe._auto.views.shape import Shape
from rpe._auto.views.standardised import Standardised
from rpe._auto.views.summaries import Summaries
from rpe._core.mixture.convolution import POOLINGS

ROWS = np.random.default_rng(0).uniform(-1, 1, (101, 30))


def test_kept_columns_are_scaled_and_dense():
    kept = KeptColumns(np.array([1, 4]), 0.25)
    for X in (ROWS, sparse.csr_array(ROWS)):
        np.testing.assert_array_equal(kept.read(X), ROWS[:, [1, 4]] / 4)
    assert Raw().transform(ROWS) is Standardised().transform(ROWS) is ROWS


def test_clipped_holds_a_column_within_its_quantiles():
    seen = fit_clipped(ROWS, 0).transform(ROWS * 9)
    np.testing.assert_array_equal([seen.min(axis=0), seen.max(axis=0)], np.sort(ROWS, axis=0)[[2, -3]])


def test_clipped_spares_the_exceptions_of_a_nearly_constant_column():
    rare = np.eye(101)[:, :3]
    np.testing.assert_array_equal(fit_clipped(rare, 0).transform(rare), rare)


def test_root_is_the_signed_root_of_each_share():
    shares = np.abs(ROWS) / np.abs(ROWS).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(Root().transform(ROWS), np.sign(ROWS) * np.sqrt(shares))


def test_shape_ignores_level_and_gain():
    np.testing.assert_allclose(Shape().transform(3 * ROWS + 5), stats.zscore(ROWS, axis=1) / np.sqrt(30))


@pytest.mark.parametrize("view", [Root(), Shape()])
def test_a_blank_row_stays_blank(view):
    assert not view.transform(np.zeros((1, 5))).any()


def test_presence_tells_only_whether_a_count_is_above_zero():
    counts = np.random.default_rng(0).poisson(0.5, (50, 20)) / 8
    np.testing.assert_array_equal(fit_presence(counts, 0).transform(counts), (counts > 0) / 8)


@pytest.mark.parametrize(("order", "window"), [(1, 7), (2, 7), (2, 21)])
def test_derivatives_are_savitzky_and_golays(order, window):
    expected = signal.savgol_filter(Shape().transform(ROWS), window, 2, order)[:, window // 2 : -(window // 2)]
    np.testing.assert_allclose(Derivative(order, window, False).transform(ROWS), expected, atol=1e-12)


def test_cosines_stand_in_for_gaussian_kernels():
    view = fit_cosines(ROWS, 0, make_inner=fit_clipped, count=4000)
    Z, seen = (view.inner.transform(ROWS) - view.centre) * view.scale, view.transform(ROWS)
    expected = np.mean([rbf_kernel(Z, gamma=frequency**2 / 2) for frequency in view.frequencies[50::100]], axis=0)
    np.testing.assert_allclose(seen @ seen.T / 4000, expected, atol=0.06)


def test_summaries_of_unequal_windows_are_at_their_own_rate_and_hold_the_length():
    view, rows = Summaries(2, 7, unequal=True, floor=1e-3), ROWS[:3, :29]
    own, seen = rows[:, 14:28].reshape(3, 2, 7), view.transform(rows)
    powers = [np.mean((own[:, :, lag:] - own[:, :, :-lag]) ** 2, axis=2) + 1e-3 for lag in (1, 2)]
    np.testing.assert_allclose(seen, np.hstack([own.mean(axis=2), *np.log(powers), rows[:, 28:]]))
    values = view.attribute(rows[1:], rows[:1], np.ones((2, 1, 7)))[:, 0]
    np.testing.assert_allclose(values.sum(axis=1), (seen[1:] - seen[0]).sum(axis=1))
    assert not values[:, :14].any()


VIEWS = [Raw(), Root(), Shape(), fit_clipped(ROWS, 0), Presence(0.3), Derivative(1, 7, False), Derivative(2, 9, True)]
VIEWS += [
    Correlated(np.array([2, 9, 11]), np.array([1, 0.5, 0.2])),
    *(draw_convolutions(ROWS, 0, n_packs=3, smoothed=True, shape=(2, 14), pooling=each) for each in POOLINGS),
    Summaries(3, 10, unequal=False, floor=1e-3),
    fit_cosines(ROWS, 0, make_inner=fit_clipped, count=9),
]


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
def test_attributions_add_up_and_no_row_depends_on_another(view):
    rows, baseline = np.vstack([ROWS[:8], np.zeros(30)]), ROWS[-1:]
    seen = view.transform(rows)
    assert seen.shape == (9, view.width(30)) and seen.flags.c_contiguous
    slopes = np.random.default_rng(0).standard_normal((9, 2, seen.shape[1]))
    values, expected = (
        view.attribute(rows, baseline, slopes),
        (slopes * (seen - view.transform(baseline))[:, None]).sum(axis=2),
    )
    np.testing.assert_allclose(values.sum(axis=2), expected, atol=1e-5)
    np.testing.assert_array_equal(view.transform(rows[3:4]), seen[3:4])
    np.testing.assert_array_equal(view.attribute(rows[3:4], baseline, slopes[3:4]), values[3:4])
