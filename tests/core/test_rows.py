"""The passes over rows, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from rpe._core.common.algebra import matmul, row_dots
from rpe._core.common.matrix import Matrix
from rpe._core.common.stretches import shapes_of
from rpe._core.ensemble.slopes import vote_slopes
from rpe._core.mixture.rowwise import LinearScorer, rescaled, unit_roots

WIDTHS = pytest.mark.parametrize("width", [1, 7, 16, 37, 300])


def table(width, n=5):
    return np.random.default_rng(width).normal(size=(n, width))


@WIDTHS
def test_rescaling_and_roots(width):
    rows = np.vstack([table(width), np.zeros(width)])
    assert_array_equal(rescaled(rows, 1.0, 0.25), rows.clip(-1, 1) / 4)
    roots = np.sign(rows) * np.sqrt(np.abs(rows))
    assert_allclose(unit_roots(rows), roots / np.maximum(np.linalg.norm(roots, axis=1, keepdims=True), 1e-300))


@WIDTHS
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_the_first_value_that_is_not_finite(width, value):
    rows = table(width) * (np.finfo(float).max / 10)
    assert Matrix(rows).first_nonfinite() is None
    rows[1], rows[3, width // 2 :] = 0, value
    assert Matrix(rows).first_nonfinite() == Matrix(sparse.csr_array(rows)).first_nonfinite() == (3, width // 2)


@WIDTHS
@pytest.mark.parametrize("n_classes", [2, 3, 4, 8])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_linear_scores_have_the_same_bits_in_either_precision(width, n_classes, dtype):
    rows, columns = table(width + 3), np.arange(width, 0, -1, dtype=np.int64)
    coefficients, intercept = table(width, n_classes).astype(dtype).astype(float), np.arange(n_classes) / 10
    for taken, given in ((columns, rows), (None, rows.take(columns, axis=1))):
        scorer = LinearScorer(coefficients, intercept=intercept, columns=taken, weight=0.3, limit=1.5)
        unlimited = row_dots(rows.take(columns, axis=1), coefficients) + intercept
        assert_array_equal(scorer.score(given), 0.3 * unlimited.clip(-1.5, 1.5))


@WIDTHS
def test_a_product_takes_any_strides(width):
    left, right = table(260), table(2 * width, 260)
    for each in (right[:, :width], right[:, ::2], np.asfortranarray(right), right[::-1, ::-1]):
        assert_allclose(matmul(left, each), left @ each, atol=1e-12)


def test_stretches_share_a_number_only_if_they_share_a_shape():
    rows = table(60, 2)
    rows[1, 30:42] = 3 * rows[0, 5:17]
    stretches = sliding_window_view(rows, 12, axis=1).reshape(-1, 12)
    shapes = np.rint(100 * stretches / np.abs(stretches).max(axis=1, keepdims=True))
    numbers = shapes_of(rows, 12, 100).ravel()
    assert_array_equal(numbers[:, None] == numbers, (shapes[:, None] == shapes).all(axis=2))
    assert len(set(numbers)) == len(numbers) - 1


@pytest.mark.parametrize("pooled", [False, True])
def test_vote_slopes_are_those_of_the_log_odds_stretched_to_the_votes(pooled):
    rng, (K, d) = np.random.default_rng(0), (3, 2)
    z, votes, means = rng.normal(size=(1, d, 2, 16)), rng.random((2, 1, K, 16)), rng.normal(size=(1, K, d, 16))
    roots, offsets = rng.normal(size=(1, 1 if pooled else K, d, d, 16)), rng.normal(size=(1, K, 16))
    precisions = np.ascontiguousarray(np.einsum("pkacl,pkbcl->pkabl", roots, roots))
    found = vote_slopes(z, votes, means=means, precisions=precisions, offsets=offsets, factors=np.full((1, K, 16), 0.5))
    for lane in range(16):
        points, precision = z[0, :, :, lane].T, np.broadcast_to(precisions[0, ..., lane], (K, d, d))
        centred = points[:, None] - means[0, ..., lane]
        gradients = np.einsum("kab,ikb->ika", precision, centred)
        posteriors = np.exp(-((gradients * centred).sum(axis=2) + offsets[0, :, lane]) / 2)
        weights, secants = (
            (posteriors / posteriors.sum(axis=1, keepdims=True)).sum(axis=0) + 1e-6,
            gradients.sum(axis=0),
        )
        for k in range(K):
            slope = (np.average(np.delete(secants, k, 0), axis=0, weights=np.delete(weights, k)) - secants[k]) / 2
            steepness = (votes[1, 0, k, lane] - votes[0, 0, k, lane]) / (slope @ (points[1] - points[0]))
            assert_allclose(found[0, k, 0, :, lane], 0.5 * np.clip(steepness, -2, 2) * slope, rtol=1e-6)
