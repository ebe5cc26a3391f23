"""What every kind of model provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._models.record import Record
from rpe._parallel import check_flags, count_threads, new_flags, run
from rpe._tables.table import Data

#: Below this many multiply-adds, about a millisecond, starting threads costs more than it saves.
SERIAL_WORK = 2e7

#: kernel(rows, out, n_threads, flags)
RowKernel = Callable[[Matrix, np.ndarray, int, np.ndarray], None]


@dataclass(frozen=True, eq=False)
class Scorer(Record):
    """A way to give each class a score."""

    description: ClassVar[str]

    n_features: int
    n_classes: int

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        """One column a class; the first largest in a row is the prediction."""
        raise NotImplementedError

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return scores


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def score_rows(kernel: RowKernel, X: Data, width: int, cost: float, n_jobs: int | None) -> np.ndarray:
    """Runs a kernel, on threads if X is large. `cost` is multiply-adds a row."""
    n = X.shape[0]
    out = np.empty((n, width))

    def score_range(first: int, last: int, n_threads: int, flags: np.ndarray) -> None:
        kernel(Matrix(X[first:last]), out[first:last], n_threads, flags)

    if n == 1 or n * cost < SERIAL_WORK:
        flags = new_flags()
        kernel(Matrix(X), out, 1, flags)
        check_flags(flags)
    else:
        run(score_range, 0, n, count_threads(n_jobs))
    return out
