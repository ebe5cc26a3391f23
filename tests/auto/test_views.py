"""Each view against its definition."""

import numpy as np
import pytest
from scipy import linalg, signal, sparse, stats
from sklearn.decomposition import PCA

from reference.reader import signals, views
from rpe._auto.rows import KeptColumns
from rpe._auto.views.axes import find_components, fit_covariance
from rpe._auto.views.clipped import fit_clipped
from rpe._auto.views.correlated import Correlated
from rpe._auto.views.derivative import Derivative
from rpe._auto.views.filters import draw_convolutions
from rpe._auto.views.presence import Presence, fit_presence
from rpe._auto.views.quantiles import fit_quantiles, plan_counts
from rpe._auto.views.ranks import fit_ranks
from rpe._auto.views.raw import Raw
from rpe._auto.views.root import Root
from rpe._auto.views.saved import read_view, write_view
from rpe._auto.views.shape import Shape
from rpe._auto.views.standardised import Standardised
from rpe._auto.views.summaries import Summaries
from rpe._core.mixture.convolution import POOLINGS
from rpe._core.mixture.ranks import count_quantiles, interval_quantiles
from rpe._scoring.fields import Fields

ROWS = np.random.default_rng(0).uniform(-1, 1, (101, 30))


def test_kept_columns_are_scaled_and_dense():
    kept = KeptColumns(np.array([1, 4]), 0.25)
    for X in (ROWS, sparse.csr_array(ROWS)):
        np.testing.assert_array_equal(kept.read(X), ROWS[:, [1, 4]] / 4)
    assert Raw().transform(ROWS) is Standardised().transform(ROWS) is ROWS


def test_clipped_holds_a_normal_column_within_about_its_quantiles_whatever_its_outliers():
    rows = np.random.default_rng(0).normal(0, 0.01, (5000, 3))
    rows[:5], rows[5:10] = 1, -1
    seen, expected = fit_clipped(rows, 0).transform(rows), np.quantile(rows, [0.02, 0.98], axis=0)
    np.testing.assert_allclose(
        [seen.min(axis=0), seen.max(axis=0)], expected, rtol=0.08
    )  # the sample's own are 3 % off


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


def test_summaries_of_unequal_windows_are_at_their_own_rate_and_hold_the_length():
    view, rows = Summaries(2, 7, unequal=True, floor=1e-3), ROWS[:3, :29]
    own, seen = rows[:, 14:28].reshape(3, 2, 7), view.transform(rows)
    powers = [np.mean((own[:, :, lag:] - own[:, :, :-lag]) ** 2, axis=2) + 1e-3 for lag in (1, 2)]
    np.testing.assert_allclose(seen, np.hstack([own.mean(axis=2), *np.log(powers), rows[:, 28:]]))
    values = view.attribute(rows[1:], rows[:1], np.ones((2, 1, 7)))[:, 0]
    np.testing.assert_allclose(values.sum(axis=1), (seen[1:] - seen[0]).sum(axis=1))
    assert not values[:, :14].any()


def test_ranks_follow_the_true_ranks_of_a_skewed_column_and_stop_at_the_last_knot():
    rows = np.exp(3 * np.random.default_rng(0).normal(size=(500, 3)))
    view = fit_ranks(rows / rows.max(), 0)
    for seen, column in zip(view.transform(rows / rows.max()).T, rows.T):
        assert np.corrcoef(seen, stats.rankdata(column))[0, 1] > 0.95
    np.testing.assert_array_equal(view.transform(np.array([[-1e100, 1e100, 9.0]])), [[0, 4, 4]])


@pytest.mark.parametrize("n", [12, 19, 101])
def test_a_knot_is_the_mean_of_at_least_four_values_in_single_precision(n):
    knots = write_view(fit_ranks(ROWS[:n], 0))["knots"]
    shares = np.array_split(np.sort(ROWS[:n], axis=0), len(knots))
    assert knots.dtype == np.float32 and min(map(len, shares)) >= 4
    np.testing.assert_allclose(knots, [share.mean(axis=0) for share in shares], rtol=1e-6)


def test_ranks_ignore_a_level_that_dwarfs_the_spread():
    rows = 0.7 + 1e-9 * ROWS
    np.testing.assert_allclose(fit_ranks(rows, 0).transform(rows), fit_ranks(ROWS, 0).transform(ROWS), atol=1e-4)


@pytest.mark.parametrize("length", [4, 5, 7, 16, 37, 250])
def test_interval_quantiles_match_the_slow_version(length):
    rows, counts = np.random.default_rng(length).normal(size=(9, length)).round(1), np.array([7, 2, 3], np.int64)
    expected = [signals.interval_quantiles(row, counts) for row in rows]
    np.testing.assert_array_equal(interval_quantiles(rows, counts), expected)


def test_quantiles_do_not_magnify_the_rounding_of_tied_values():
    rng = np.random.default_rng(0)
    steps = rng.integers(0, 4, (40, 8)).repeat(16, axis=1) / 4
    rows, again = steps + 1e-8 * rng.normal(size=(2, 40, 128))
    view = fit_quantiles(rows, 0, n_channels=1, length=128)
    np.testing.assert_allclose(view.transform(again), view.transform(rows), atol=0.01)


def test_a_peak_is_credited_with_the_greatest_quantile():
    view, row = fit_quantiles(ROWS, 0, n_channels=2, length=15), ROWS[:1] / 2
    row[0, 21] = 1
    slopes = np.zeros((len(view.slopes), len(view.lags), 2, count_quantiles(view.counts)))
    slopes[:, 0, 1, view.counts[0] - 1] = 1
    assert np.flatnonzero(view.attribute(row, 0 * row, slopes.reshape(1, 1, -1))).tolist() == [21]


def test_many_channels_get_fewer_quantiles_or_none():
    widths = [n * count_quantiles(plan_counts(n, 5000)) for n in (1, 6, 20, 300)]
    assert min(widths[:3]) > 0 and max(widths) <= 720 and not widths[3] and not len(plan_counts(1, 4))


def mixed_windows(n_channels, length, seed=0):
    rng = np.random.default_rng(seed)
    mixing = np.eye(n_channels) + rng.uniform(size=(n_channels, n_channels)) / 2
    return mixing @ rng.normal(size=(30, n_channels, length)) / 100


def test_covariance_is_close_to_the_tangent_at_the_mean():
    windows = mixed_windows(4, 200) * np.geomspace(0.1, 1, 30)[:, None, None]
    rows, covariances = windows.reshape(30, -1), np.array([np.cov(window, bias=True) for window in windows])
    mean = np.mean([each / each.trace() for each in covariances], axis=0)
    root = linalg.inv(linalg.sqrtm(mean))
    tangents = [axes * np.log(values) @ axes.T for values, axes in map(linalg.eigh, root @ covariances @ root)]
    tangents, seen = np.reshape(tangents, (30, -1)), fit_covariance(rows, 0, n_channels=4, length=200).transform(rows)
    np.testing.assert_allclose(*(np.linalg.norm(np.diff(each, axis=0), axis=1) for each in (seen, tangents)), rtol=0.03)


def test_one_loud_window_does_not_decide_the_whitening():
    windows = mixed_windows(4, 200)
    usual = fit_covariance(windows.reshape(30, -1), 0, n_channels=4, length=200).whitening
    windows[0, 2] *= 1000
    disturbed = fit_covariance(windows.reshape(30, -1), 0, n_channels=4, length=200).whitening
    assert np.linalg.cond(disturbed @ np.linalg.inv(usual)) < 3


def test_covariance_of_many_channels_reads_their_leading_axes():
    windows = mixed_windows(80, 50)
    windows[:, :16] *= 1e-3
    whitening = fit_covariance(windows.reshape(30, -1), 0, n_channels=80, length=50).whitening
    assert whitening.shape == (64, 80) and np.abs(whitening[:, :16]).max() < np.abs(whitening).max() / 50


@pytest.mark.parametrize("rows", [np.zeros((20, 30)), np.tile(ROWS[:, :10], 3), 1e-200 * ROWS])
def test_flat_and_repeated_channels_give_finite_views(rows):
    for fit in (fit_covariance, fit_quantiles):
        view = read_view(Fields(write_view(fit(rows, 0, n_channels=3, length=10))), 30)
        assert np.isfinite(view.transform(np.vstack([rows, ROWS, 1e100 * ROWS]))).all()


def test_components_are_the_principal_ones():
    rows = ROWS * np.geomspace(1, 1e-4, 30)
    seen, expected = find_components(rows, np.arange(101), 12, 0).transform(rows), PCA(12).fit_transform(rows)
    np.testing.assert_allclose(np.abs(seen / expected.std(axis=0)), np.abs(stats.zscore(expected)), atol=0.02)


def test_no_component_is_below_the_noise_or_one_subjects_own():
    rows = ROWS * np.where(np.arange(30) < 5, 0.1, 0.001)
    rows[:3, 20] = 1
    view = find_components(rows, np.maximum(np.arange(101), 2), 12, 0.01)
    assert len(view.axes) == 5 and np.abs(view.axes[:, 20]).max() < 0.1
    assert len(find_components(rows, np.arange(101), 12, 0.01).axes) == 6


FITTED = [
    fit_ranks(ROWS, 0),
    fit_quantiles(ROWS, 0, n_channels=2, length=14),
    fit_covariance(ROWS, 0, n_channels=3, length=9),
    find_components(ROWS, np.arange(101), 4, 0),
]


@pytest.mark.parametrize("view", FITTED, ids=lambda view: view.name)
def test_a_saved_view_matches_its_formula(view):
    state, seen = write_view(view), view.transform(ROWS[:5])
    np.testing.assert_array_equal(read_view(Fields(state), 30).transform(ROWS[:5]), seen)
    np.testing.assert_allclose([views.transform(state, row) for row in ROWS[:5]], seen, atol=1e-10)


VIEWS = [Raw(), Root(), Shape(), fit_clipped(ROWS, 0), Presence(0.3), Derivative(1, 7, False), Derivative(2, 9, True)]
VIEWS += [
    *FITTED,
    Correlated(np.array([2, 9, 11]), np.array([1, 0.5, 0.2])),
    *(draw_convolutions(ROWS, 0, n_packs=3, smoothed=True, shape=(2, 14), pooling=each) for each in POOLINGS),
    Summaries(3, 10, unequal=False, floor=1e-3),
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


@pytest.mark.parametrize("view", VIEWS, ids=lambda view: view.name)
def test_rough_attributions_are_right_on_average(view):
    rows, baseline = ROWS[[0] * 6], ROWS[-1:]
    slopes = np.tile(np.random.default_rng(0).standard_normal((2, view.width(30))), (6, 1, 1))
    exact, rough = (each(rows, baseline, slopes).mean(axis=0) for each in (view.attribute, view.attribute_roughly))
    np.testing.assert_allclose(rough, exact, atol=1e-9)
