"""Finds the candidates for a panel: the columns that tell some classes apart on their own."""

import numpy as np
from scipy import sparse, special

from rpe._core.common.algebra import matmul
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._scoring.scaling import Scaling

#: Each class nominates the columns that best tell it from this many of its nearest classes. Otherwise the markers of
#: one distinct class could take every place. More rivals leave fewer places for each.
N_RIVALS = 3
#: Added to the variance within the classes, as a fraction of the total. It keeps a ratio finite.
LEAST_VARIANCE = 0.1
#: The fraction of a large panel's columns that may be there by luck. Less loses signal that is spread thinly.
FALSE_DISCOVERIES = 0.5


def with_gaps_at_mean(X: Data) -> Data:
    """A gap then says nothing of its row's class, so a column is worth less the more gaps it has."""
    values = X.data if is_sparse(X) else X
    if not (gaps := np.isnan(values)).any():
        return X
    (n, p), X = X.shape, X.copy()
    values, columns = (X.data, X.indices[gaps]) if is_sparse(X) else (X, np.nonzero(gaps)[1])
    values[gaps] = 0
    means = Scaling.of(X, standardise=False).centre * (n / np.maximum(n - np.bincount(columns, minlength=p), 1))
    values[gaps] = means[columns]
    return X


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """Ties go to the first columns. Rounding keeps the last bits from deciding, since those of sparse X differ."""
    scores = scores.astype(np.float32)
    cutoff = np.partition(scores, -count)[-count]
    above = np.flatnonzero(scores > cutoff)
    return np.concatenate([above, np.flatnonzero(scores == cutoff)[: count - len(above)]])


def _rival_pairs(means: np.ndarray) -> np.ndarray:
    products = matmul(means, means.T)
    distances = products.diagonal() - 2 * products  # less a term that is the same along a row
    np.fill_diagonal(distances, np.inf)
    rivals = np.argsort(distances, axis=1, kind="stable")[:, : min(N_RIVALS, len(means) - 1)]
    pairs = np.column_stack([np.repeat(np.arange(len(means)), rivals.shape[1]), rivals.ravel()])
    return np.unique(np.sort(pairs, axis=1), axis=0)


class Screen:
    """Scales a table without gaps once, to screen any of its rows. A sparse table stays sparse."""

    def __init__(self, X: Data) -> None:
        mean, scale = Scaling.of(X, standardise=True)
        # Only a column without zeros can be so far from zero that its squares would lose its variance.
        origin = np.where(np.abs(mean) * scale > 2 * np.sqrt(X.shape[0]), mean, 0)
        self.varying = np.flatnonzero(scale)
        if is_sparse(X):
            values = (X.data - origin[X.indices]) * scale[X.indices]
            self._values = sparse.csr_array((values, X.indices, X.indptr), X.shape)
        else:
            self._values = X - origin
            self._values *= scale
        self._squares = self._values * self._values

    def _class_means(self, averager: sparse.csr_array, values: Data) -> np.ndarray:
        means = averager @ values
        return means[:, self.varying].toarray() if is_sparse(means) else means.take(self.varying, axis=1)

    def _moments(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
        """The classes' shares, their centred means[class, column], and the variances within and between them."""
        totals = np.bincount(y, weights)
        averager = sparse.csr_array((weights / totals[y], (y, rows)), (len(totals), self._values.shape[0]))
        means, shares = self._class_means(averager, self._values), totals / totals.sum()
        variances = self._class_means(averager, self._squares) - np.square(means)
        means -= np.einsum("k,kj->j", shares, means)
        within, between = (np.einsum("k,kj->j", shares, each) for each in (variances, np.square(means)))
        return shares, means, within, between

    def beyond_chance(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The columns whose F-tests pass Benjamini and Hochberg's rule, in order."""
        shares, _, within, between = self._moments(rows, y, weights)
        freedom = max(weights.sum() - len(shares), 1)
        unexplained = np.where(within + between > 1e-12, within / np.maximum(within + between, 1e-12), 1).clip(0, 1)
        p_values = special.betainc(freedom / 2, (len(shares) - 1) / 2, unexplained).astype(np.float32)
        ordered = np.sort(p_values)
        passed = ordered[ordered * len(ordered) <= FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1)]
        return self.varying[p_values <= passed.max(initial=-1)]

    def candidates(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
        """At most `count` columns, in order. `y` and `weights` are those of `rows`, and no class number is skipped."""
        if len(self.varying) <= count:
            return self.varying
        shares, means, within, between = self._moments(rows, y, weights)
        # In units of these rows' own spread, so that the rows that are held out have no say.
        means /= np.sqrt(np.maximum(within + LEAST_VARIANCE * (within + between), 1e-12))
        overall = np.einsum("k,kj->j", shares, np.square(means))
        if len(shares) > 2:
            pairs = _rival_pairs(means)
            for one, other in pairs[: count // 2]:
                overall[_best(np.abs(means[one] - means[other]), max(1, count // 2 // len(pairs)))] = np.inf
        return self.varying[np.sort(_best(overall, count))]
