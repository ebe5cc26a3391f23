"""The convolution kernel against its slow twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reference.convolutions import shares_above
from rpe._models.mixture.views.convolutions import Convolutions


def walks(n, length, seed=0):
    return np.random.default_rng(seed).standard_normal((n, length)).cumsum(axis=1) / 100


def fitted(rows, seed=0):
    return Convolutions.fit(rows, seed, n_panels=4, differences=True)


@given(st.sampled_from([1, 2, 3, 8, 9, 10, 11, 16, 17, 18, 33, 100, 257]), st.integers(0, 99))
def test_any_length_matches_the_twin(length, seed):
    view, rows = fitted(walks(6, length, seed), seed), walks(3, length, seed + 1)
    # Float32 may tip a response that lies on a threshold.
    assert np.isclose(view.transform(rows), shares_above(view, rows)).mean() > 0.999


def test_thresholds_divide_the_training_responses_evenly():
    rows = walks(40, 300)
    shares = fitted(rows).transform(rows).reshape(40, -1, 8, 16).mean(axis=(0, 1, 3))
    np.testing.assert_allclose(shares, (7.5 - np.arange(8)) / 8, atol=0.03)


@pytest.mark.parametrize(("factor", "shift"), [(1e-40, 0), (3.7, 0), (1e-9, 0.5)])
def test_units_and_offsets_do_not_matter(factor, shift):
    rows = np.round(walks(8, 120) * 30)  # with flat stretches, whose responses tie
    moved = rows * factor + shift
    assert (fitted(rows).transform(rows) == fitted(moved).transform(moved)).mean() > 0.9999


def test_a_panel_does_not_depend_on_the_other_signal():
    rows = walks(8, 50)
    alone = Convolutions.fit(rows, 0, n_panels=4, differences=False)
    np.testing.assert_array_equal(alone.thresholds, fitted(rows).thresholds[:4])


def test_a_change_is_attributed_to_where_it_lies():
    view, baseline = fitted(walks(10, 200)), walks(1, 200, 5)
    row = baseline.copy()
    row[0, 90:96] += [0.3, -0.3] * 3
    slopes = np.random.default_rng(0).random((1, 2, view.thresholds.size))
    values = view.attribute(row, baseline, slopes)[0]
    np.testing.assert_allclose(
        values.sum(axis=1), slopes[0] @ (view.transform(row) - view.transform(baseline))[0], 1e-4
    )
    assert np.abs(values[:, 89:97]).sum() > 0.999 * np.abs(values).sum()
