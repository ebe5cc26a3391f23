"""The differences between classes, as they are within batches."""

import numpy as np

from rpe._core.common import algebra


def class_contrasts(sizes: np.ndarray, differences: np.ndarray) -> np.ndarray:
    """[class, column]: the class effects of a two-way analysis of variance, by batch and class. Their mean is zero.

    `sizes` are [batch, class], and `differences` the sums over each class's rows of their difference from their
    batch's mean. Classes that never share a batch get no contrast.
    """
    shares, totals = sizes / (sizes.sum(axis=1, keepdims=True) + 1e-300), sizes.sum(axis=0)
    information = np.diag(totals + 1e-7 * totals.sum()) - np.einsum("bk,bl->kl", sizes, shares)
    factor = algebra.cholesky(information)
    assert factor is not None
    effects = algebra.solve(factor, np.ascontiguousarray(differences))
    return effects - np.einsum("k,kj->j", totals / totals.sum(), effects)
