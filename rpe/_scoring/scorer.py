"""What every kind of model provides."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._inputs.table import Data
from rpe._parallel import STOP, check_flags, new_flags, run_rows
from rpe._scoring.record import Record

#: kernel(rows, out, n_threads, flags)
RowKernel = Callable[[Matrix, np.ndarray, int, np.ndarray], None]


class Scorer(Record):
    """A way to give each class a score."""

    description: ClassVar[str]
    #: Whether its scores are logits, rather than the probabilities themselves.
    gives_logits: ClassVar[bool] = False

    n_features: int
    n_classes: int

    def scores(self, X: Data, n_jobs: int | None) -> np.ndarray:
        """One column a class; the first largest in a row is the prediction."""
        raise NotImplementedError

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores) if self.gives_logits else scores

    def lacks(self, method: str) -> ValueError:
        """The error for a method of `rpe.Model` that this model does not have."""
        kind = self.description
        return ValueError(f"Only AutoRPEnsembleClassifier's model has {method}, and this one's kind is {kind}.")

    @property
    def base_values(self) -> np.ndarray:
        """Each output at the mean training row. Two classes have one output, the log odds; more have one each."""
        raise ValueError(
            "Only the models of AutoRPEnsembleClassifier and RPEnsembleClassifier can explain a row, and this one's "
            f"kind is {self.description}."
        )

    def attribute(self, X: Data, n_jobs: int | None) -> np.ndarray:
        """[row, output, feature]: each feature's contribution to each output's change from `base_values`."""
        raise NotImplementedError


def softmax(logits: np.ndarray) -> np.ndarray:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def score_rows(kernel: RowKernel, X: Data, width: int, cost: float, n_jobs: int | None) -> np.ndarray:
    """Runs a kernel, on threads if X is large. `cost` is multiply-adds a row."""
    n = X.shape[0]
    out = np.empty((n, width))

    def score_range(first: int, last: int, n_threads: int, flags: np.ndarray) -> None:
        kernel(Matrix(X[first:last]), out[first:last], n_threads, flags)

    if n == 1:  # slicing a sparse row would cost more than scoring it
        flags = new_flags()
        kernel(Matrix(X), out, 1, flags)
        check_flags(flags)
    else:
        run_rows(score_range, n, cost, n_jobs)
    return out


def by_chunks(
    function: Callable[[Data], np.ndarray], X: Data, shape: tuple[int, ...], size: int, cost: float, n_jobs: int | None
) -> np.ndarray:
    """Applies a serial function, which gives an array of `shape` for each row, to `size` rows at a time."""
    if X.shape[0] == 1:
        return function(X)
    out = np.empty((X.shape[0], *shape))

    def apply_range(first: int, last: int, _n_threads: int, flags: np.ndarray) -> None:
        for start in range(first, last, size):
            if not flags[STOP]:
                rows = slice(start, min(start + size, last))
                out[rows] = function(X[rows])

    run_rows(apply_range, len(out), cost, n_jobs, has_prange=False)
    return out
