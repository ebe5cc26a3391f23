"""The step that lays windows out as rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference.reader import steps
from rpe._inputs.layout import Layout
from rpe._inputs.windows import read_training_windows
from rpe._preprocess.step import Rows
from rpe._preprocess.windows.fit import fit_resampler
from rpe._preprocess.windows.model import Resampler
from rpe._preprocess.windows.saved import write_resampler


def plain(length, unequal=False):
    return Resampler(Layout(2, length, unequal), np.zeros(2), np.ones(2))


def laid_out(step, window):
    return step.apply(Rows(read_training_windows([window], allow_nan=True)), 1).values[0]


@settings(max_examples=20)
@given(st.integers(1, 70), st.integers(1, 70), st.booleans(), st.sampled_from([0, 0.3]))
def test_it_matches_the_reader_and_shares_out_every_contribution(n_steps, length, unequal, gaps):
    rng = np.random.default_rng(n_steps)
    window = np.where(rng.random((2, n_steps)) < gaps, np.nan, rng.normal(size=(2, n_steps)))
    window[0, -1], step = 1, plain(length, unequal)
    saved = {"length": length, "unequal": unequal, "centre": step.centre, "scale": step.scale}
    np.testing.assert_allclose(laid_out(step, window), steps.windows(saved, steps.Row(window)).values, atol=1e-6)
    amounts = rng.random(step.layout.width)
    assert step.onto_steps(amounts, n_steps).sum() == pytest.approx(amounts.sum())


def test_a_short_window_is_interpolated():
    window = np.random.default_rng(0).normal(size=(2, 7))
    expected = [np.interp(np.linspace(0, 6, 20), range(7), channel) for channel in window]
    np.testing.assert_allclose(laid_out(plain(20), window), np.ravel(expected), atol=1e-6)


def test_shrinking_skips_no_spike():
    assert all(laid_out(plain(5), np.tile(spike, (2, 1))).max() > 0 for spike in np.eye(50))


def test_only_short_gaps_are_bridged():
    window = np.tile(np.arange(60.0), (2, 1))
    window[0, 10:13] = window[1, 10:14] = np.nan
    np.testing.assert_array_equal(laid_out(plain(60), window), [*range(60), *window[1]])


def test_a_channel_that_is_mostly_gaps_is_not_bridged():
    window = np.where(np.arange(60) % [[2], [3]], np.nan, 1)
    window[0, -1] = 1
    assert np.isnan(laid_out(plain(60), window)).reshape(2, 60).sum(axis=1).tolist() == [0, 40]


def test_the_length_is_the_median_of_the_windows_that_are_not_empty():
    def layout(*lengths):
        return fit_resampler(read_training_windows([np.ones((2, n)) for n in lengths], allow_nan=True)).layout

    assert layout(0, 0, 5, 6, 90) == (2, 6, True) and layout(0, 5, 5) == (2, 5, False)


def fitted_to(windows):
    return fit_resampler(read_training_windows(windows, allow_nan=True))


def test_varied_lengths_widen_what_is_taken_and_one_odd_length_hardly_does():
    def lengths(*given):
        return fitted_to([np.ones((2, n)) for n in given]).lengths

    assert lengths(0, 20, 40, 40, 80) == (20, 80, 2.5) and lengths(1, 30, 900).stretch == 3
    assert lengths(5, *[64] * 60).stretch < 1.4 and lengths(5, 5) is None


def test_a_model_that_kept_no_range_of_lengths_takes_any():
    long = read_training_windows([np.ones((2, 500))], allow_nan=True)
    plain(20, unequal=True).check(long, None, 0)
    with pytest.raises(ValueError, match="Window 7 of X has 500 steps"):
        plain(20).check(long, None, 7)


def test_values_are_damped_only_in_a_channel_that_had_wild_ones_and_keep_their_order():
    X = np.random.default_rng(0).normal(size=(40, 2, 50))
    assert fitted_to(X).reach is None
    X[:2, 1, 0] = 1e9
    step, window = fitted_to(X), np.tile(-np.logspace(0, 9, 50), (2, 1))
    first, second = laid_out(step, window).reshape(2, 50)
    assert step.scale[1] == pytest.approx(step.scale[0], rel=0.1)
    assert first[-1] < -1e9 and second[-1] > -1e3 and (np.diff(second) < 0).all()
    saved = write_resampler(step)
    np.testing.assert_allclose([*first, *second], steps.windows(saved, steps.Row(window)).values, rtol=1e-6)
