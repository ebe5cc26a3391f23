import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rpe._core.common import algebra
from rpe._core.common.matrix import Matrix
from rpe._core.common.projection import Projector
from rpe._core.common.summary import summarise
from rpe._ensemble.span import gram_matrix
from rpe._scoring.scaling import Scaling


def table(n, p):
    rng = np.random.default_rng([n, p])
    return (rng.standard_normal((n, p)) + 3) * (rng.random((n, p)) < 0.6), rng


@given(st.integers(1, 40), st.sampled_from([1, 2, 9, 1030]), st.sampled_from([1e-200, 1, 1e200]))
def test_summary_matches_numpy_and_sparse(n, p, unit):
    X, _ = table(n, p)
    centre, _, reach, mean, deviation = summary = summarise(Matrix(X * unit))
    assert (centre == X * unit).any(axis=0).all()
    np.testing.assert_allclose(2 * reach, np.abs(X * unit - centre).max(axis=0))
    np.testing.assert_allclose([mean / unit, deviation / unit], [X.mean(axis=0), X.std(axis=0)], atol=1e-12)
    np.testing.assert_array_equal(summary, summarise(Matrix(sparse.csr_array(X * unit))))


@given(st.integers(1, 210), st.sampled_from([1, 7, 248, 249, 520]), st.integers(1, 9), st.sampled_from(["f4", "f8"]))
def test_projection_matches_numpy(n, p, d, dtype):
    X, rng = table(n, p)
    A, centre, scale = rng.standard_normal((2, d, p, 16)).astype(dtype), rng.random(p), rng.random(p)
    Z = Projector(A, centre, scale).project(Matrix(X), 0, 2)
    np.testing.assert_allclose(Z, np.einsum("ij,qajl->qail", (X - centre) * scale, A), atol=1e-11)
    np.testing.assert_array_equal(Z[1:], Projector(A, centre, scale).project(Matrix(sparse.csr_array(X)), 1, 1))


@given(st.integers(1, 140), st.sampled_from([2, 300]))
def test_gram_and_solve_match_numpy(n, p):
    X, rng = table(n, p)
    gram, right = gram_matrix(X, Scaling(np.ones(p), np.full(p, 0.5)), 2), rng.random((n, 19))
    np.testing.assert_allclose(gram, (X - 1) @ (X - 1).T / 4, atol=1e-10)
    factor, inverse = algebra.cholesky(gram + np.eye(n)), np.linalg.inv(gram + np.eye(n))
    np.testing.assert_allclose(algebra.solve(factor, right), inverse @ right, atol=1e-10)
    np.testing.assert_allclose(algebra.matmul(X.T, right), X.T @ right, atol=1e-10)
    np.testing.assert_allclose(algebra.matmul(X, X.T), X @ X.T, atol=1e-10)
    np.testing.assert_allclose(algebra.row_dots(X, X[:3]), X @ X[:3].T, atol=1e-10)
    assert algebra.cholesky(-gram) is None
