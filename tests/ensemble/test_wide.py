"""The paths that keep wide or sparse data cheap give the plain paths' results."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rpe
from reference.estimators import ensemble
from reference.states import leaves


def rows_and_labels(seed, density, n_columns):
    """Few distinct values, so many ties and copies, with some zeros stored."""
    rng = np.random.default_rng(seed)
    X = sparse.csr_array(rng.random((120, n_columns)) < density, dtype=float)
    X.data[:] = rng.integers(-2, 4, X.nnz)
    return X, rng.integers(3, size=120)


SHAPES = [(0.02, 300), (0.05, 40), (0.3, 6), (0.9, 3), (0.5, 70)]


@pytest.mark.parametrize(("density", "n_columns"), SHAPES)
def test_sparse_and_dense_rows_grow_the_same_trees(density, n_columns):
    X, y = rows_and_labels(0, density, n_columns)
    states = [
        rpe.BreimanForestClassifier(10, random_state=0).fit(rows, y).model_.__getstate__() for rows in (X, X.toarray())
    ]
    for (_, one), (_, other) in zip(*map(leaves, states), strict=True):
        assert_array_equal(one, other)


@pytest.mark.parametrize(("density", "n_columns"), SHAPES)
def test_sparse_and_dense_rows_have_the_same_layer(density, n_columns):
    X, y = rows_and_labels(1, density, n_columns)
    expected = rpe.LayeredNeighborClassifier().fit(X[:90].toarray(), y[:90]).predict_proba(X.toarray())
    fit = rpe.LayeredNeighborClassifier().fit(X[:90], y[:90])
    assert_array_equal(fit.predict_proba(X), expected)
    assert_array_equal(fit.predict_proba(X.toarray()), expected)


@pytest.mark.parametrize("projection", ["gaussian", "axis"])
def test_importances_do_not_depend_on_the_runs_of_features(projection, monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(90, 23)), np.arange(90) % 3
    whole = ensemble("qda", projection=projection).fit(X, y).feature_importances_
    monkeypatch.setattr("rpe._ensemble.importances.RUN_VALUES", 1000)
    assert_allclose(ensemble("qda", projection=projection).fit(X, y).feature_importances_, whole)


def test_importances_of_many_classes_take_a_few_times_the_datas_memory():
    X, y = np.random.default_rng(0).normal(size=(320, 4000)), np.arange(320) % 40
    fit = ensemble("qda", n_estimators=16, n_candidates=1, n_components=2).fit(X, y)
    tracemalloc.start()
    try:
        assert fit.feature_importances_.any()
        assert tracemalloc.get_traced_memory()[1] < 3 * X.nbytes
    finally:
        tracemalloc.stop()
