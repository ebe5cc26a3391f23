"""The closed-form weights of the two averaged neighbour rules, and the choice of their parameter."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rpe._averaging.neighbors.model import Neighbors, SparseRows, cumulate, index_points
from rpe._core.common.matrix import Matrix
from rpe._core.neighbors.averaging import Averager
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._training.data import Training
from rpe._training.runner import Runner

#: Ranks are dropped from the far end while their total weight is below this: in a model, and while choosing.
NEGLIGIBLE, NEGLIGIBLE_WHILE_CHOOSING = 1e-14, 1e-3
#: The most rows whose leave-one-out votes are taken. More steady the choice of m or q, and each costs a search.
MOST_JUDGED = 5000
#: The values of m or q that are tried. More find a finer optimum, and cost time in proportion.
N_CHOICES = 12


def bagged_weights(q: float, n: int) -> np.ndarray:
    """W_i = q (1 - q)^(i - 1) / (1 - (1 - q)^n): the i-th nearest is present, and none nearer is."""
    powers = (1 - q) ** np.arange(n)
    return powers / powers.sum()


def perturbed_weights(m: float, n: int) -> np.ndarray:
    """The chance that i minimises max(i, U_i), for independent U_i uniform on [0, m].

    W_i = min(i / m, 1) (1 - i / m)+^(i - 1) + (1 / m) * integral from i to m of (1 - t / m)^(min(floor t, n) - 1).
    The exponent is constant between whole numbers, so the integral is a sum.
    """
    ranks = np.arange(1, n + 1)
    with np.errstate(divide="ignore"):
        logs = np.log1p(-np.minimum(ranks, m) / m)
    pieces = np.exp(ranks * logs)
    inside = ranks[:-1] < m
    pieces[:-1][inside] *= -np.expm1(ranks[:-1][inside] * (logs[1:][inside] - logs[:-1][inside]))
    first = np.minimum(ranks, m) / m * np.exp(logs) ** (ranks - 1)
    return first + np.cumsum((pieces / ranks)[::-1])[::-1]


def bagged_choices(n: int) -> np.ndarray:
    """Any choice has q -> 0 and n q -> infinity, as consistency asks."""
    return np.geomspace(min(1, 1.5 * n**-0.1), n**-0.7, N_CHOICES)


def perturbed_choices(n: int) -> np.ndarray:
    """Any choice has m -> infinity and m / n -> 0."""
    return np.geomspace(n**0.1, 8 * n / np.log(n), N_CHOICES)


def without_tail(weights: np.ndarray, negligible: float) -> np.ndarray:
    """weights[..., rank] without the last ranks, which no rule gives more than `negligible` in all."""
    tails = np.cumsum(weights[..., ::-1], axis=-1).reshape(-1, weights.shape[-1]).max(axis=0)
    return np.ascontiguousarray(weights[..., : np.count_nonzero(tails > negligible)])


@dataclass(frozen=True)
class LeaveOneOut:
    """The operation "judge rows a to b": every choice's Brier score, from one neighbour search a row."""

    X: Data
    y: np.ndarray
    groups: np.ndarray
    judged: np.ndarray
    cumulative: np.ndarray

    def __call__(self, first: int, last: int, n_threads: int, flags: np.ndarray) -> np.ndarray:
        rows, shape = self.judged[first:last], (last - first, len(self.cumulative), int(self.y.max()) + 1)
        totals = np.ones(shape)
        averager = Averager(index_points(self.X), self.y, self.cumulative)
        out = totals.reshape(len(rows), -1)
        averager.average(Matrix(self.X[rows]), out, n_threads, flags, groups=self.groups, skipped=self.groups[rows])
        shares = totals / totals.sum(axis=2, keepdims=True)
        return (shares**2).sum(axis=2) - 2 * shares[np.arange(len(rows)), :, self.y[rows]]


def choose_parameter(
    data: Training, weights: Callable[[float, int], np.ndarray], choices: np.ndarray, runner: Runner
) -> float:
    """The first of `choices` with the least leave-one-group-out Brier score."""
    n = len(data.y)
    # A group alone in its class is judged wrong whatever the choice.
    judged = np.flatnonzero(data.group_counts[data.y] > 1).astype(np.int64)
    if len(judged) > MOST_JUDGED:
        judged = np.sort(np.random.default_rng(0).choice(judged, MOST_JUDGED, replace=False))
    if not len(judged):
        return float(choices[0])
    table = without_tail(np.array([weights(choice, n - 1) for choice in choices]), NEGLIGIBLE_WHILE_CHOOSING)
    with runner.progress(len(judged), "row") as runner:
        losses = np.concatenate(
            runner.map(LeaveOneOut(data.X, data.y, data.group_of, judged, cumulate(table)), len(judged))
        )
    return float(choices[losses.sum(axis=0).round(9).argmin()])


def _own_copy(X: Data) -> np.ndarray | SparseRows:
    if not is_sparse(X):
        return X.copy()
    if not X.nnz:  # a model has no empty arrays, so the last row stores one zero
        X = type(X)(([0.0], [0], [0] * X.shape[0] + [1]), X.shape)
    columns, starts = X.indices[: X.nnz].astype(np.int64), X.indptr.astype(np.int64)
    return SparseRows(data=X.data[: X.nnz].copy(), indices=columns, indptr=starts, shape=X.shape)


def fit_neighbors(data: Training, rank_weights: np.ndarray | None) -> Neighbors:
    return Neighbors(
        n_features=data.X.shape[1],
        n_classes=data.n_classes,
        rows=_own_copy(data.X),
        labels=data.y.copy(),
        rank_weights=None if rank_weights is None else without_tail(np.minimum(rank_weights, 1), NEGLIGIBLE),
    )
