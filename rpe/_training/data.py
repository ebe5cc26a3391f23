"""The training set, its groups, and the centring and scaling under which the kernels see it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.common.summary import summarise
from rpe._inputs.layout import Layout
from rpe._inputs.table import Data, unit_scale
from rpe._scoring.record import cached_property
from rpe._scoring.scaling import Scaling
from rpe._training.replicate_weights import replicate_weights


class Columns(NamedTuple):
    """Per-column figures; `_core.common.summary.summarise` defines them."""

    centre: np.ndarray
    typical: np.ndarray
    reach: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray


class Cells(NamedTuple):
    """A cell is the rows of one class in one group. Cells are sorted by class."""

    order: np.ndarray  # the rows, cell after cell
    sizes: np.ndarray
    groups: np.ndarray


@dataclass(frozen=True)
class Training:
    X: Data
    y: np.ndarray  # class numbers, each present
    class_weights: np.ndarray  # the largest is 1
    groups: np.ndarray | None = None  # numbers from 0 up, each present; None if no two rows are related
    unfilled: Data | None = None  # if gaps were filled: X as it was before
    batches: np.ndarray | None = None  # numbers from 0 up, each present
    layout: Layout | None = None  # if the rows are windows: where their channels lie
    correlation: float = 0.0  # within groups, once it has been measured
    groups_detected: bool = False  # whether they were inferred from X, and so may be wrong

    @property
    def n_classes(self) -> int:
        return len(self.class_weights)

    @property
    def with_gaps(self) -> Data:
        """X as it was before any gaps were filled."""
        return self.X if self.unfilled is None else self.unfilled

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.y)

    @cached_property
    def group_of(self) -> np.ndarray:
        """Each row's group. Without groups, each row is its own."""
        return np.arange(len(self.y), dtype=np.int64) if self.groups is None else self.groups

    @property
    def n_groups(self) -> int:
        return int(self.group_of.max()) + 1

    @cached_property
    def cells(self) -> Cells:
        keys = self.y * self.n_groups + self.group_of
        distinct, sizes = np.unique(keys, return_counts=True)
        return Cells(np.argsort(keys, kind="stable").astype(np.int64), sizes, distinct % self.n_groups)

    @cached_property
    def group_counts(self) -> np.ndarray:
        """For each class, the number of groups that hold it."""
        if self.groups is None:
            return self.counts
        return np.bincount(self.y[self.cells.order[np.cumsum(self.cells.sizes) - 1]])

    @cached_property
    def evidence(self) -> np.ndarray:
        """What each row counts for.

        A group of one class counts once, however large. One that holds several shows their contrast, so it counts for
        the geometric mean of its classes and its rows.

        Detected groups lower the total alike, but it is shared evenly among the rows. Otherwise a few wrong links
        would change the class shares, and a row that was missed would count for a whole subject.
        """
        if self.groups is None:
            return np.ones(len(self.y))
        n_cells, sizes = np.bincount(self.cells.groups), np.bincount(self.groups)
        evidence = (np.where(n_cells > 1, np.sqrt(n_cells * sizes), 1) / sizes)[self.groups]
        return np.full_like(evidence, evidence.mean()) if self.groups_detected else evidence

    def take(self, rows: np.ndarray, with_X: bool) -> "Training":
        """Some rows, among which is every class."""
        groups = None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        unfilled = self.unfilled[rows] if with_X and self.unfilled is not None else None
        X = self.X[rows] if with_X else None
        batches = np.unique(self.batch_of[rows], return_inverse=True)[1] if np.ptp(self.batch_of[rows]) else None
        return replace(self, X=X, y=self.y[rows], groups=groups, unfilled=unfilled, batches=batches)

    def row_weights(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The evidence of some rows, shared out anew by the class weights."""
        evidence = self.evidence[rows]
        weights = self.class_weights[self.y[rows]] * evidence
        return weights / weights.mean() * evidence.mean() if weights.any() else weights

    def positive_weights(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`row_weights` for sums that are divided by: a class of weight 0 counts for next to nothing."""
        return np.maximum(self.row_weights(rows), 1e-9)

    def scaling_weights(self, rows: np.ndarray) -> np.ndarray | None:
        """What some rows weigh in their columns' means and spreads."""
        return replicate_weights(self.group_of[rows], self.correlation) if self.correlation else None

    @cached_property
    def priors(self) -> np.ndarray:
        totals = np.bincount(self.y, self.row_weights())
        return totals / totals.sum()

    @cached_property
    def batch_of(self) -> np.ndarray:
        """Each row's batch. Without batches, all are in one."""
        return np.zeros(len(self.y), np.int64) if self.batches is None else self.batches

    @cached_property
    def rows_by_batch(self) -> list[np.ndarray]:
        return np.split(np.argsort(self.batch_of, kind="stable"), np.cumsum(np.bincount(self.batch_of))[:-1])

    def cell_sizes(self, weights: np.ndarray) -> np.ndarray:
        """[batch, class]: the sums of one weight a row."""
        size = len(self.rows_by_batch) * self.n_classes
        return np.bincount(self.batch_of * self.n_classes + self.y, weights, size).reshape(-1, self.n_classes)

    def contrast(self, rows: np.ndarray | slice = slice(None)) -> float:
        """How much some rows can teach: their class indicators' sum of squares about the means of their batches."""
        weights = np.zeros(len(self.y))
        weights[rows] = self.evidence[rows]
        sizes = self.cell_sizes(weights)
        return float((sizes * (1 - sizes / (sizes.sum(axis=1, keepdims=True) + 1e-300))).sum())

    @cached_property
    def _batch_shares(self) -> np.ndarray:
        sizes = self.cell_sizes(self.positive_weights())
        return sizes / sizes.sum(axis=1, keepdims=True)

    def targets(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What members learn to predict: some rows' class indicators, less their batch's class shares."""
        shares = self.priors if self.batches is None else self._batch_shares[self.batches[rows]]
        return np.eye(self.n_classes)[self.y[rows]] - shares

    @cached_property
    def columns(self) -> Columns:
        return Columns(*summarise(Matrix(self.X)))

    def scaling(self, standardize: bool) -> Scaling:
        """Without `standardize`, one power of two brings every value within 2 of zero and rounds none."""
        centre, _, reach, _, deviation = self.columns
        if standardize:
            return Scaling(centre, np.divide(1, deviation, out=np.zeros_like(centre), where=deviation > 1e-300))
        return Scaling(centre, np.full_like(centre, unit_scale(reach)))

    def needs_float64(self, scaling: Scaling) -> bool:
        """Whether the finest structure is too small, beside the coarsest, for float32 distances."""
        reach, typical = self.columns.reach * scaling.scale, self.columns.typical * scaling.scale
        reach, typical = reach[reach > 0], typical[typical > 0]
        if not len(reach):
            return False
        return bool(
            reach.max() > 1e9 * reach.min() or reach.max() > 1e4 * np.median(typical if len(typical) else reach)
        )

    def dominant_column(self) -> int | None:
        """A column whose spread drowns the others in any sum of them."""
        deviation = self.columns.deviation
        varying = deviation[deviation > 0]
        if not len(varying):
            return None
        # The second test finds a minority of columns in far smaller units.
        drowned = np.quantile(varying, [0.5, 0.1], method="lower") < varying.max() / np.array([1e4, 1e7])
        return int(deviation.argmax()) if drowned.any() else None
