"""Ridge regression whose coefficients are shrunk toward zero until only a few columns are left.

A column that stands out only by sharing its noise with others ranks lower here than it does on its own. Which columns
are left depends on the labels, so the whole fit is repeated for each fold of the held-out scores.
"""

from dataclasses import dataclass, replace

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.mixture.ridge import fit_ridge
from rpe._fit.mixture.members import Award, Entrant, Entry, MemberKind, Task
from rpe._fit.splits import deal_folds
from rpe._models.mixture.parts import LinearPart, Part
from rpe._models.mixture.rows import StoredRows, index_landmarks
from rpe._models.scaling import Scaling
from rpe._parallel import check_stop, run_stoppable

#: One entrant is left with each of these many columns.
SIZES = (15, 50, 200)
#: In units of the rows' mean squared length.
RIDGE = 0.05
N_FOLDS = 10


class SparseRidge:
    """Fits to any part of a task's sample."""

    def __init__(self, task: Task, sizes: list[int]) -> None:
        data, rows = task.seen, task.seen.X[task.sample]
        self.view, self.sizes, self.scaling = task.view, sizes, Scaling.of(rows, standardise=True)
        landmarks = index_landmarks(rows, self.scaling)
        self.gram, self.Z = run_stoppable(landmarks.gram), landmarks.rows()
        self.Y = np.eye(data.n_classes)[data.y[task.sample]]
        self.weights = np.maximum(data.row_weights(task.sample), 1e-9)

    def _ridge(self, used: np.ndarray) -> np.ndarray:
        """Coefficients [class, column] for the standardised columns."""
        gram, duals = self.gram[np.ix_(used, used)], np.zeros(self.Y.T.shape)
        ridge = (RIDGE * gram.diagonal().mean() + 1e-100) / self.weights[used]
        if fit := fit_ridge(kernel=gram, ridge=ridge, Y=self.Y[used], starts=np.zeros(1, np.int64)):
            duals[:, used] = fit[0]
        return matmul(duals, self.Z)

    def _as_part(self, coefficients: np.ndarray, columns: np.ndarray, used: np.ndarray) -> LinearPart:
        """Stretched to fit the used rows again, and with scores about zero on them."""
        scores, weights = matmul(self.Z[np.ix_(used, columns)], coefficients.T), self.weights[used, None]
        mean = (weights * scores).sum(axis=0) / weights.sum()
        scores -= mean
        stretch = max((weights * scores * self.Y[used]).sum(), 0) / ((weights * scores * scores).sum() + 1e-100)
        vectors = stretch * coefficients * self.scaling.scale[columns]
        intercept = -stretch * mean - (vectors * self.scaling.centre[columns]).sum(axis=1)
        return LinearPart(view=self.view, weight=1.0, coefficients=vectors, intercept=intercept, columns=columns)

    def fit(self, used: np.ndarray) -> list[LinearPart]:
        """One for each size, from the rows in a mask. Each one's columns begin with those of the one before."""
        check_stop()
        coefficients = self._ridge(used)
        strengths = np.sqrt(np.square(coefficients).sum(axis=0))
        best = np.argpartition(-strengths, self.sizes[-1])[: self.sizes[-1] + 1].astype(np.int64)
        best, parts = best[np.lexsort((best, -strengths[best]))], []
        for size in self.sizes:
            columns = best[:size]
            cutoff = (1 - 1e-6) * strengths[best[size]]  # so that columns which tie with it keep a little
            left = 1 - cutoff / (strengths[columns] + 1e-300)
            parts.append(self._as_part(coefficients.take(columns, axis=1) * left, columns, used))
        return parts


@dataclass(frozen=True)
class SparseRidgeEntry(Entry):
    by_size: list[LinearPart]

    def part(self, awards: list[Award], rows: StoredRows | None) -> Part:
        winners = [(part, award.factor) for part, award in zip(self.by_size, awards) if award.factor]
        widest, total = winners[-1][0], sum(factor for _, factor in winners)
        coefficients, intercept = np.zeros_like(widest.coefficients), np.zeros_like(widest.intercept)
        for part, factor in winners:
            coefficients[:, : part.coefficients.shape[1]] += factor / total * part.coefficients
            intercept += factor / total * part.intercept
        return replace(widest, weight=total, coefficients=coefficients, intercept=intercept)


class SparseRidgeKind(MemberKind):
    name = "sparse ridge"

    def values_kept(self, n_rows: int, n_sampled: int, n_classes: int) -> float:
        return (len(SIZES) * n_rows / 2 + sum(SIZES)) * n_classes

    def fit(self, task: Task) -> Entry:
        data = task.seen
        if not (sizes := [size for size in SIZES if 2 * size <= data.X.shape[1]]):
            return Entry(task.view, [])
        ridge, folds = SparseRidge(task, sizes), deal_folds(data, task.seed, N_FOLDS)
        held_out = np.zeros((len(sizes), 1, len(data.y), data.n_classes), np.float32)
        for fold in np.unique(folds):
            if (used := folds[task.sample] != fold).any():
                rows = data.X[folds == fold]
                held_out[:, 0, folds == fold] = [part.class_scores(rows) for part in ridge.fit(used)]
        entrants = [Entrant(f"ridge shrunk to {size} columns", scores) for size, scores in zip(sizes, held_out)]
        return SparseRidgeEntry(task.view, entrants, ridge.fit(np.ones(len(task.sample), bool)))
