"""Tables that are too large, and too empty, to be made dense."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rpe
from reference.memory import peak_memory
from rpe._auto.columns import choose_columns
from rpe._preprocess.filling.fit import fit_imputer
from rpe._training.data import Training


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


def test_a_gap_or_the_default_filler_takes_little_memory_and_file_in_the_self_tuning_classifier():
    X, y = scattered(100, 400_000, 50), np.arange(100) % 2
    refusing, filling = (
        rpe.AutoRPEnsembleClassifier(missing=each, n_jobs=1, random_state=0) for each in ("refuse", "auto")
    )
    without = peak_memory(lambda: refusing.fit(X, y))
    assert len(pickle.dumps(filling.fit(X, y))) < 1.2 * len(pickle.dumps(refusing))
    X.data[5] = np.nan
    assert peak_memory(lambda: filling.fit(X, y)) < 1.5 * without


@pytest.mark.parametrize("unit", [1.0, 1e200])
def test_the_fullest_columns_are_filled_from_each_other_and_the_rest_with_zeros(unit, monkeypatch):
    monkeypatch.setattr("rpe._preprocess.filling.fit.MOST_COLUMNS", 45)
    rng, truth = np.random.default_rng(0), scattered(100, 400, 20).toarray()
    truth[:, 300:340] = rng.normal(size=(100, 1)) + 0.05 * rng.normal(size=(100, 40))
    truth[:, 7], truth[:, 8] = 0.1, np.nan
    X = np.where(rng.random(truth.shape) < 0.03, np.nan, truth)
    filler = fit_imputer(sparse.csr_array(X * unit), 1)
    assert {7, 8, *range(300, 340)} < set(filler.columns) and filler.ignored.tolist() == [8]
    filled = filler.fill(X * unit, 1).rows
    assert np.abs(filled / unit - truth)[:, 300:340].max() < 0.3
    assert_allclose(filled[:, 7] / unit, 0.1)
    others = np.setdiff1d(range(400), filler.columns)
    assert_array_equal(filled[:, others], np.nan_to_num(X * unit)[:, others])
    assert_array_equal(fit_imputer(X * unit, 1).fill(sparse.csr_array(X * unit), 1).rows.toarray(), filled)


def test_ordered_columns_keep_their_spacing_or_are_refused(monkeypatch):
    X, y = scattered(400, 200_000, 200), np.arange(400) % 2
    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 10**10)
    assert len(choose_columns(Training(X, y, np.ones(2)), keep_constant=False).columns) < 25_000
    assert choose_columns(Training(X, y, np.ones(2)), keep_constant=True).columns is None
    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 10**9)
    with pytest.raises(MemoryError, match="spacing.*ordered=False"):
        rpe.AutoRPEnsembleClassifier(ordered=True).fit(X, y)
