"""The convolution kernel against its slow twin."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference.convolutions import features
from rpe._auto.views.filters import draw_convolutions
from rpe._core.mixture.convolution import POOLINGS

EACH_POOLING = pytest.mark.parametrize("pooling", POOLINGS)


def walks(n, length, seed=0):
    return np.random.default_rng(seed).standard_normal((n, length)).cumsum(axis=1) / 100


def fitted(rows, seed=0, n_channels=1, smoothed=True, n_packs=4, **options):
    shape = n_channels, rows.shape[1] // n_channels
    return draw_convolutions(rows, seed, n_packs=n_packs, smoothed=smoothed, shape=shape, **options)


@EACH_POOLING
@settings(max_examples=20)
@given(
    length=st.sampled_from([1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 33, 100, 257]),
    n_channels=st.sampled_from([1, 2, 11]),
    smoothed=st.booleans(),
    centred=st.booleans(),
    seed=st.integers(0, 99),
)
def test_any_shape_matches_the_twin(pooling, length, n_channels, smoothed, centred, seed):
    view = fitted(walks(6, n_channels * length, seed), seed, n_channels, smoothed, 3, centred=centred, pooling=pooling)
    rows = walks(2, n_channels * length + 1, seed + 1)  # columns may follow the channels
    # Float32 may tip a response that lies on a threshold.
    assert np.isclose(view.transform(rows), features(view, rows), rtol=1e-4, atol=1e-3).mean() > 0.995


def test_thresholds_divide_the_training_responses_evenly():
    rows = walks(40, 300)
    shares = fitted(rows).transform(rows).reshape(40, -1, 8, 16).mean(axis=(0, 1, 3))
    np.testing.assert_allclose(shares, (7.5 - np.arange(8)) / 8, atol=0.03)


@EACH_POOLING
@pytest.mark.parametrize(("factor", "shift"), [(1e-40, 0), (3.7, 0), (1e-9, 0.5)])
def test_the_units_and_offset_of_a_channel_do_not_matter(pooling, factor, shift):
    rows = np.round(walks(8, 240) * 30)  # with flat stretches, whose responses tie
    moved = np.hstack([rows[:, :120] * factor + shift, rows[:, 120:]])
    one, other = (fitted(each, n_channels=2, pooling=pooling).transform(each) for each in (rows, moved))
    assert np.isclose(one, other, rtol=1e-4, atol=2e-3).mean() > 0.999


def test_no_filter_runs_from_one_channel_into_the_next():
    rows = walks(8, 150)
    view, changed = fitted(rows, n_channels=3, n_packs=12), rows.copy()
    changed[:, 50:100] = walks(8, 50, 1)
    differs = (view.transform(rows) != view.transform(changed)).reshape(8, 24, -1).any(axis=(0, 2))
    np.testing.assert_array_equal(differs, ((view.channels == 1) & (view.signs != 0)).any(axis=1))
    assert not differs.all()


def test_every_channel_that_varies_is_read_about_as_often():
    rows = walks(4, 40 * 20)
    rows[:, 60:80] = 1
    view = fitted(rows, n_channels=40, n_packs=24, first_channel=2)
    counts = np.bincount(view.channels[view.signs != 0])
    assert not counts[[0, 1, 3]].any() and counts[4:].min() >= max(1, counts.max() - 2)


@EACH_POOLING
@pytest.mark.parametrize(("smoothed", "centred"), [(False, True), (True, True), (True, False)])
def test_a_change_is_attributed_to_where_it_lies(pooling, smoothed, centred):
    view = fitted(walks(10, 400), n_channels=2, smoothed=smoothed, centred=centred, pooling=pooling)
    baseline = walks(1, 400, 5)
    row = baseline.copy()
    row[0, 290:296] += [0.3, -0.3] * 3
    slopes = np.random.default_rng(0).random((1, 2, view.width(400)))
    values, change = view.attribute(row, baseline, slopes)[0], (view.transform(row) - view.transform(baseline))[0]
    np.testing.assert_allclose(values.sum(axis=1), slopes[0] @ change, 1e-4)
    assert np.abs(values[:, 289:297]).sum() > 0.999 * np.abs(values).sum() > 0


@EACH_POOLING
def test_wild_values_give_finite_features(pooling):
    assert np.isfinite(fitted(walks(4, 90), n_channels=3, pooling=pooling).transform(walks(2, 90) * 1e100)).all()
