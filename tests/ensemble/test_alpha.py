import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from rpe import estimate_alpha
from rpe._training import calibration


def votes(seed, n, K, n_members):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % K
    return rng.multinomial(n_members, special.softmax(np.eye(K)[y] + rng.standard_normal(K), axis=1)) / n_members, y


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 12), st.sampled_from([None, [0.9, 0.1], [1, 4]]))
def test_threshold_equals_an_exhaustive_scan(seed, n, n_members, priors):
    shares, y = votes(seed, n, 2, n_members)
    weights = np.ones(n) if priors is None else (np.array(priors) / np.bincount(y))[y]

    def error(alpha):
        return weights[(shares[:, 0] < alpha) != y].sum()

    alpha = estimate_alpha(shares[:, 0], y, priors=priors)
    assert error(alpha) == pytest.approx(min(map(error, [0, *((np.arange(n_members) + 0.5) / n_members)])))
    np.testing.assert_allclose(estimate_alpha(shares, y, priors=priors), [1 - alpha, alpha])


def test_separable_votes_give_the_middle_of_the_gap():
    assert estimate_alpha([0.12, 0.15, 0.21, 0.0, 0.05, 0.09], [0, 0, 0, 1, 1, 1]) == pytest.approx(0.105)


@given(st.integers(0, 10**6))
def test_three_classes_equal_an_exhaustive_scan(seed):
    shares, y = votes(seed, 25, 3, 7)
    grid = np.exp([(0, a, b) for a, b in itertools.product(np.linspace(-4.01, 4, 150), np.linspace(-4, 4.02, 150))])
    least = ((shares * grid[:, None]).argmax(axis=2) != y).sum(axis=1).min()
    assert ((shares * estimate_alpha(shares, y)).argmax(axis=1) != y).sum() <= least


@given(st.integers(0, 10**6), st.integers(4, 6))
def test_no_one_weight_can_be_improved(seed, K):
    shares, y = votes(seed, 60, K, 20)
    alpha = estimate_alpha(shares, y)
    error = ((shares * alpha).argmax(axis=1) != y).sum()
    assert alpha.sum() == pytest.approx(1) and alpha.min() > 0
    for k, factor in itertools.product(range(K), np.exp(np.linspace(-3.01, 3, 40))):
        assert ((shares * alpha * np.where(np.arange(K) == k, factor, 1)).argmax(axis=1) != y).sum() >= error


@pytest.mark.parametrize(
    ("shares", "y", "priors", "message"),
    [
        ([0.1, np.nan], [0, 1], None, "NaN"),
        ([0.1, 2], [0, 1], None, "from 0 to 1"),
        ([0.1, 0.2], [0, 0], None, "holds 1"),
        ([0.1, 0.2], [0, 1, 1], None, "one row for each"),
        ([0.1, 0.2], [0, 1], [1], "priors"),
    ],
)
def test_bad_votes(shares, y, priors, message):
    with pytest.raises(ValueError, match=message):
        estimate_alpha(shares, y, priors=priors)


@pytest.mark.parametrize("K", [2, 4])
def test_calibration_finds_the_likelihood_maximum(K):
    rng = np.random.default_rng(K)
    shares, truth = rng.dirichlet(np.ones(K), 50_000), np.linspace(3, 8, K)
    y = (shares * truth + rng.gumbel(size=shares.shape)).argmax(axis=1)
    peer = optimize.minimize(lambda w: -special.log_softmax(shares * w, axis=1)[np.arange(len(y)), y].mean(), truth).x
    np.testing.assert_allclose(
        calibration.fit_weights(shares, np.eye(len(truth))[y], np.ones(len(y)), None), peer, rtol=0.01
    )
    np.testing.assert_allclose(
        calibration.fit_weights(shares, np.eye(len(truth))[y], np.ones(len(y)), truth / truth.sum()), truth, rtol=0.03
    )
