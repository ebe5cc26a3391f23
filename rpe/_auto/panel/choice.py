"""Chooses a panel from any of the training rows: first the candidates, then the best of them."""

import numpy as np

from rpe._auto.panel.forward import choose_forward
from rpe._auto.panel.screening import Screen, with_gaps_at_mean
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data, dense
from rpe._preprocess.batches.fit import correct_batches
from rpe._training.data import Training
from rpe._training.splits import even_quota, part_of

#: The candidates: at least this many, and this many for each place. More cost time, and give luck more tries.
LEAST_CANDIDATES, CANDIDATES_PER_PLACE = 500, 2
#: The most rows that choose among the candidates. Their correlations are then known to 0.015, and more only cost time.
MOST_ROWS = 5000
#: A panel of up to MOST_FILLED places is filled. A larger one takes ALWAYS_TAKEN columns, and others only if they
#: differ between the classes beyond chance. Lucky columns look real to members that are fitted to the same rows, and
#: many of them drown the real ones.
MOST_FILLED, ALWAYS_TAKEN = 20, 5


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
        self._X = with_gaps_at_mean(correct_batches(data).X)
        self._screen = Screen(self._X)

    def choose(self, rows: np.ndarray) -> np.ndarray:
        """From one to `size` columns, in the table's order. It reads the labels of `rows` alone."""
        part, chosen = part_of(self._data, rows, with_X=False), np.zeros(0, np.int64)
        if part is not None:
            count = max(LEAST_CANDIDATES, CANDIDATES_PER_PLACE * self._size)
            candidates = self._screen.candidates(rows, part.y, part.evidence, count)
            if self._size > MOST_FILLED:
                real = np.intersect1d(candidates, self._screen.beyond_chance(rows, part.y, part.evidence))
                candidates = np.union1d(real, self._best(rows, part, candidates, ALWAYS_TAKEN))
            chosen = self._best(rows, part, candidates, self._size)
        return np.sort(chosen) if len(chosen) else np.zeros(1, np.int64)  # a model needs a column, even a useless one

    def _best(self, rows: np.ndarray, part: Training, candidates: np.ndarray, count: int) -> np.ndarray:
        if not len(candidates):
            return candidates
        some = even_sample(part.y, MOST_ROWS, self._seed)
        sample, block = part.take(some, with_X=False), _block(self._X, rows[some], candidates)
        return candidates[choose_forward(block, sample.y, sample.evidence, part.priors, count)]
