"""Chooses a panel from any of the training rows: first the candidates, then the best of them."""

import numpy as np

from rpe._fit.batches import correct_batches
from rpe._fit.data import Training
from rpe._fit.panel.forward import choose_forward
from rpe._fit.panel.screening import Screen, with_gaps_at_mean
from rpe._fit.refits import part_of
from rpe._fit.splits import even_quota
from rpe._tables.table import Data, dense, is_sparse

#: The candidates: at least this many, and this many for each place. More cost time, and give luck more tries.
LEAST_CANDIDATES, CANDIDATES_PER_PLACE = 500, 2
#: The most rows that choose among the candidates. Their correlations are then known to 0.015, and more only cost time.
MOST_ROWS = 5000


def even_sample(y: np.ndarray, most: int, seed: int) -> np.ndarray:
    """All the rows, or at most about `most` of them, in order. Only the largest classes lose any."""
    if len(y) <= most:
        return np.arange(len(y))
    counts = np.bincount(y)
    order = np.lexsort((np.random.default_rng(seed).random(len(y)), y))
    return np.sort(order[np.arange(len(y)) - (np.cumsum(counts) - counts)[y[order]] < even_quota(counts, most)])


def _block(X: Data, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return dense(X[rows][:, columns]) if is_sparse(X) else X[np.ix_(rows, columns)]


class Chooser:
    """What it does to all the rows at once sees no label: it centres batches, fills gaps and scales columns."""

    def __init__(self, data: Training, size: int, seed: int) -> None:
        self._data, self._size, self._seed = data, size, seed
        X = data.X if data.batches is None else correct_batches(data.X, data.batches, data.group_of)
        self._X = with_gaps_at_mean(X)
        self._screen = Screen(self._X)

    def choose(self, rows: np.ndarray) -> np.ndarray:
        """From one to `size` columns, in the table's order. It reads the labels of `rows` alone."""
        part, chosen = part_of(self._data, rows, with_X=False), np.zeros(0, np.int64)
        if part is not None:
            count = max(LEAST_CANDIDATES, CANDIDATES_PER_PLACE * self._size)
            chosen = self._screen.candidates(rows, part.y, part.evidence, count)
        if part is not None and len(chosen):
            some = even_sample(part.y, MOST_ROWS, self._seed)
            sample, block = part.take(some, with_X=False), _block(self._X, rows[some], chosen)
            chosen = chosen[choose_forward(block, sample.y, sample.evidence, part.priors, self._size)]
        return np.sort(chosen) if len(chosen) else np.zeros(1, np.int64)  # a model needs a column, even a useless one
