"""Tables that are too large, and too empty, to be made dense."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rpe
from reference.memory import peak_memory
from rpe._fit.data import Training
from rpe._fit.filler import fit_imputer
from rpe._fit.mixture.columns import choose_columns


def scattered(n, p, per_row):
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(n), per_row), rng.integers(p, size=n * per_row)
    return sparse.csr_array((rng.random(n * per_row), places), (n, p))


def test_one_gap_in_a_huge_sparse_table_takes_little_more_memory():
    X, y = scattered(400, 200_000, 200), np.arange(400) % 2
    classifier = rpe.RPEnsembleClassifier(n_estimators=16, n_candidates=2, projection="axis", n_jobs=1, random_state=0)
    without = peak_memory(lambda: classifier.fit(X, y))
    X.data[5] = np.nan
    assert peak_memory(lambda: classifier.fit(X, y)) < 2 * without < 8 * 400 * 200_000 / 8
    assert np.isfinite(classifier.predict_proba(X[:1])).all()


@pytest.mark.parametrize("unit", [1.0, 1e200])
def test_the_fullest_columns_are_filled_from_each_other_and_the_rest_with_their_means(unit, monkeypatch):
    monkeypatch.setattr("rpe._fit.filler.MOST_CELLS", 1000)
    rng, truth = np.random.default_rng(0), scattered(100, 400, 20).toarray()
    truth[:, 300:340] = rng.normal(size=(100, 1)) + 0.05 * rng.normal(size=(100, 40))
    truth[:, 7], truth[:, 8] = 0.1, np.nan
    X = np.where(rng.random(truth.shape) < 0.03, np.nan, truth)
    filler, known = fit_imputer(sparse.csr_array(X * unit), 1), np.arange(400) != 8
    assert_allclose(filler.mean[known] / unit, np.nanmean(X[:, known], axis=0), atol=1e-12)
    assert_allclose(filler.deviation[known] / unit, np.nanstd(X[:, known], axis=0), atol=1e-12)
    assert filler.deviation[7] == filler.deviation[8] == filler.mean[8] == 0
    filled = filler.fill(X * unit, 1).rows
    assert np.abs(filled / unit - truth)[:, 300:340].max() < 0.3
    emptiest = np.count_nonzero(truth, axis=0) < 6
    assert_array_equal(filled[:, emptiest], np.where(np.isnan(X), filler.mean, X * unit)[:, emptiest])
    assert_array_equal(fit_imputer(X * unit, 1).fill(X * unit, 1).rows, filled)


def test_ordered_columns_keep_their_spacing_or_are_refused(monkeypatch):
    X, y = scattered(400, 200_000, 200), np.arange(400) % 2
    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 10**10)
    assert len(choose_columns(Training(X, y, np.ones(2)), keep_constant=False).columns) < 25_000
    assert choose_columns(Training(X, y, np.ones(2)), keep_constant=True).columns is None
    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 10**9)
    with pytest.raises(MemoryError, match="spacing.*ordered=False"):
        rpe.AutoRPEnsembleClassifier(ordered=True).fit(X, y)
