"""The search in the span of the rows."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from reference import blocks as twin
from reference.samples import planted

N, P, D = 12, 40, 3


def in_span(base="qda", X=None, **settings):
    rows, y = planted(N, P)
    blocks = twin.plan(rows if X is None else X, y, base=base, **dict(d=D, n_blocks=50, n_candidates=20) | settings)
    assert blocks.span is not None
    return blocks


def test_lifted_projections_are_haar():
    blocks = in_span()
    A = twin.matrices(blocks, 0, range(20_000))
    np.testing.assert_allclose(A @ A.transpose(0, 2, 1), np.broadcast_to(np.eye(D), (len(A), D, D)), atol=1e-6)
    basis = np.linalg.svd(blocks.X - blocks.scaling.centre)[2]
    inside, outside = basis[0], basis[-1]
    for x in (inside, outside, (inside + outside) / np.sqrt(2), np.eye(P)[0]):
        assert stats.kstest(((A @ x) ** 2).sum(axis=1), stats.beta(D / 2, (P - D) / 2).cdf).pvalue > 0.001
        assert stats.kstest((A[:, -1] @ x + 1) / 2, stats.beta((P - 1) / 2, (P - 1) / 2).cdf).pvalue > 0.001


def test_lifted_gaussian_entries_are_normal():
    A = twin.matrices(in_span(projection="gaussian"), 0, range(2000))
    assert stats.kstest(A.ravel() * np.sqrt(P), "norm").pvalue > 0.001


@pytest.mark.parametrize("repeated", [False, True])
@pytest.mark.parametrize("base", ["lda", "qda", "knn"])
def test_the_lifted_winner_is_the_one_that_was_ranked(base, repeated):
    X = planted(N, P)[0]
    blocks = in_span(base, X[[0, 1, *range(N - 2)]] if repeated else X, subsample=1, ks=(1, 3))
    winners = twin.search(blocks)
    for block in range(3):
        table = twin.errors(blocks, block).min(axis=1)
        assert (winners.candidates[block], winners.errors[block]) == (table.argmin(), pytest.approx(table.min()))


@pytest.mark.parametrize("base", ["qda", "knn"])
def test_winners_are_distributed_as_in_the_full_search(base):
    blocks = in_span(base, n_blocks=3000, ks=(3,))
    gap = blocks.X[blocks.y == 1].mean(axis=0) - blocks.X[blocks.y == 0].mean(axis=0)
    samples = []
    for each in (blocks, replace(blocks, span=None, seed=6)):
        winners = twin.search(each)
        A = twin.matrices(each, np.arange(3000), winners.candidates)
        samples.append([winners.errors, ((A @ gap) ** 2).sum(axis=1), (A[:, :, -1] ** 2).sum(axis=1)])
    for ours, direct in zip(*samples):
        assert stats.ks_2samp(ours, direct, method="asymp").pvalue > 0.001


def test_nearly_dependent_rows_are_searched_directly():
    X, y = planted(N, P)
    X[1] = X[0] + 1e-5 * X[1]
    assert twin.plan(X, y, base="qda", n_blocks=50, n_candidates=20).span is None
