"""The step that lays windows out as rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reference.reader import steps
from rpe._fit.windows import fit_resampler
from rpe._models.stage.step import Rows
from rpe._models.stage.windows import Layout, Resampler
from rpe._tables.windows import read_training_windows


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
