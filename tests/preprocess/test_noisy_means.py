"""Centring a batch must not let the rest of it give a held-out row's class away."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rpe
from rpe._auto.noisy_means import effective_sizes, with_noisy_means
from rpe._preprocess.batches import fit as fitting
from rpe._preprocess.batches.fit import correct_batches

BATCHES, ROWS = np.arange(60) // 20, np.arange(60)


def noise(p=2000, seed=0):
    return np.random.default_rng(seed).normal(size=(60, p))


def spread_of_means(X):
    return np.var([X[batch == BATCHES].mean(axis=0) for batch in range(3)], axis=0, ddof=1).mean()


@pytest.mark.parametrize("replicates", [1, 4])
def test_the_batches_means_vary_about_as_they_did_before_centring(replicates):
    groups = ROWS // replicates
    X = 7 * (noise()[groups] + 0.5 * noise(seed=1)) + 100
    corrected = correct_batches(X, BATCHES, groups)
    noisy = with_noisy_means(corrected, BATCHES, groups, 0)
    assert spread_of_means(noisy) == pytest.approx(spread_of_means(X), rel=0.3)
    assert_allclose(noisy.mean(axis=0), corrected.mean(axis=0))
    assert_allclose(np.ptp((noisy - corrected)[BATCHES == 1], axis=0), 0, atol=1e-9)


def test_smooth_rows_get_no_more_than_their_own_noise():
    waves = np.cos(np.outer(np.arange(5), np.linspace(0, 3, 500)))
    X = correct_batches(noise(5) @ waves + 1e-3 * noise(500, seed=1), BATCHES, ROWS)
    assert np.std(with_noisy_means(X, BATCHES, ROWS, 0) - X) < 1e-3


def test_zeros_are_kept_whether_the_table_is_dense_or_sparse():
    X = noise(100)
    X[:, :30] = np.maximum(X[:, :30], 0)
    assert_array_equal((with_noisy_means(X, BATCHES, ROWS, 0) != X).any(axis=0), np.arange(100) >= 30)
    assert sparse.issparse(with_noisy_means(sparse.csr_array(X), BATCHES, ROWS, 0))
    X[:, :70] = np.maximum(X[:, :70], 0)
    for table in (X, sparse.csr_array(X)):
        assert with_noisy_means(table, BATCHES, ROWS, 0) is table


def test_only_the_replicates_within_a_batch_count_for_less():
    batches, groups = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 0, 1])
    assert_allclose(effective_sizes(batches, groups, 0.5), [2 / 1.5 + 1, 2])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_fit_to_several_batches_of_noise_finds_a_signal(monkeypatch):
    accuracies, fit_across_batches = [], fitting.fit_across_batches

    def watched(data, fit, *others):
        def fit_and_record(part):
            fitted = fit(part)
            accuracies.append(fitted.held_out.accuracy)
            return fitted

        return fit_across_batches(data, fit_and_record, *others)

    monkeypatch.setattr("rpe._auto.estimator.fit_across_batches", watched)
    rpe.AutoRPEnsembleClassifier(random_state=0).fit(noise(), ROWS % 2, batches=ROWS // 10)
    assert len(accuracies) == 6 and max(accuracies) < 0.8
