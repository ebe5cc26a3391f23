"""Ridge regression whose coefficients are shrunk toward zero until only a few columns are left.

A column that stands out only by sharing its noise with others ranks lower here than it does on its own. Which columns
are left depends on the labels, so the whole fit is repeated for each fold of the held-out scores.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from rpe._auto.members.baselines import with_intercepts
from rpe._auto.members.learner import Learner, Line, Member, MemberSet, Regression, Sample, Task, Weight
from rpe._auto.members.linear import LinearRegression
from rpe._auto.members.regression import FoldedFit, fit_folded
from rpe._auto.parts.part import LinearPart, Part
from rpe._auto.rows import StoredRows, index_landmarks
from rpe._core.common.algebra import matmul, row_dots
from rpe._core.mixture.ridge import fit_ridge
from rpe._parallel import check_stop, run_stoppable
from rpe._scoring.scaling import Scaling
from rpe._training.splits import deal_folds

#: One member is left with each of these many columns.
SIZES = (15, 50, 200)
#: In units of the rows' mean squared length.
RIDGE = 0.05
#: More folds bring the held-out fits nearer the whole one, and cost time in proportion. Beyond FEW_GROUPS, half do.
N_FOLDS, FEW_GROUPS = 10, 120
#: Beyond this many rows, if the columns are fewer, it is quicker to solve for those than for the rows.
FEW_ROWS = 400


def _sizes(width: int) -> list[int]:
    return [size for size in SIZES if 2 * size <= width]


def _names(sizes: list[int]) -> list[str]:
    return [f"ridge shrunk to {size} columns" for size in sizes]


class Shrinker:
    """Shrinks coefficients for a sample's standardised columns, which are Z, and stretches them to fit it again."""

    def __init__(self, sample: Sample, scaling: Scaling, Z: np.ndarray) -> None:
        self.view, self.scaling, self.Z, self.sizes = sample.view, scaling, Z, _sizes(Z.shape[1])
        self.Y = sample.study.targets(sample.rows)
        self.weights = sample.study.positive_weights(sample.rows)

    def _as_part(self, coefficients: np.ndarray, columns: np.ndarray, used: np.ndarray, Z: np.ndarray) -> LinearPart:
        """Stretched to fit the used rows again, and with scores about zero on them. Z holds those rows."""
        scores, weights = row_dots(np.ascontiguousarray(Z[:, : len(columns)]), coefficients), self.weights[used, None]
        mean = (weights * scores).sum(axis=0) / (weights.sum() + 1e-300)
        scores -= mean
        stretch = max((weights * scores * self.Y[used]).sum(), 0) / ((weights * scores * scores).sum() + 1e-100)
        vectors = stretch * coefficients * self.scaling.scale[columns]
        intercept = -stretch * mean - (vectors * self.scaling.centre[columns]).sum(axis=1)
        return LinearPart(view=self.view, weight=1.0, coefficients=vectors, intercept=intercept, columns=columns)

    def parts(self, coefficients: np.ndarray, used: np.ndarray) -> list[LinearPart]:
        """One for each size, from the rows in a mask. Each one's columns begin with those of the one before."""
        strengths = np.sqrt(np.einsum("kj,kj->j", coefficients, coefficients))
        best = np.argpartition(-strengths, self.sizes[-1])[: self.sizes[-1] + 1].astype(np.int64)
        best, parts = best[np.lexsort((best, -strengths[best]))], []
        Z = self.Z.take(best, axis=1)[used]
        for size in self.sizes:
            columns = best[:size]
            cutoff = (1 - 1e-6) * strengths[best[size]]  # so that columns which tie with it keep a little
            left = 1 - cutoff / (strengths[columns] + 1e-300)
            parts.append(self._as_part(coefficients.take(columns, axis=1) * left, columns, used, Z))
        return parts


class SolvedByRows:
    """Fits to any part of a small study, through the products of its rows."""

    def __init__(self, sample: Sample) -> None:
        scaling = sample.scaling()
        landmarks = index_landmarks(sample.seen, scaling)
        self.gram, self.shrinker = run_stoppable(landmarks.gram), Shrinker(sample, scaling, landmarks.rows())
        self.ridge = RIDGE * self.gram.diagonal()
        if (batches := sample.study.batches) is not None:
            self.gram = with_intercepts(self.gram, self.gram.diagonal().mean(), batches, np.ones(len(batches)))

    def _duals(self, used: np.ndarray) -> np.ndarray:
        check_stop()
        Y, weights = self.shrinker.Y, self.shrinker.weights
        gram, duals = self.gram[np.ix_(used, used)], np.zeros(Y.T.shape)
        ridge = (self.ridge[used].mean() + 1e-100) / weights[used]
        if fit := fit_ridge(kernel=gram, ridge=ridge, Y=Y[used], starts=np.zeros(1, np.int64)):
            duals[:, used] = fit[0]
        return duals

    def fit(self, masks: list[np.ndarray]) -> Iterator[list[LinearPart]]:
        """To the rows in each mask. Several share a pass over the table, while their coefficients are no larger."""
        (n, n_classes), Z = self.shrinker.Y.shape, self.shrinker.Z
        for first in range(0, len(masks), step := max(1, n // n_classes)):
            own = masks[first : first + step]
            coefficients = matmul(np.concatenate([self._duals(used) for used in own]), Z)
            yield from map(self.shrinker.parts, np.split(coefficients, len(own)), own)


class ShrunkRegression(LinearRegression):
    """The same member, for a study of many rows."""

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample, RIDGE)
        self.shrinker = Shrinker(sample, self.scaling, self.scaling.apply(sample.seen))
        self.names = _names(self.shrinker.sizes)

    def scorer(self, lines: list[Line], used: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        parts = self.shrinker.parts(self.vectors(lines[0]), used[self.sample.rows])
        return lambda seen: np.array([part.class_scores(seen) for part in parts])

    def member_set(self, lines: list[Line], held_out: np.ndarray) -> MemberSet:
        parts = self.shrinker.parts(self.vectors(lines[0]), np.ones(len(self.sample.rows), bool))
        members = [Member(name, scores[None]) for name, scores in zip(self.names, held_out)]
        return SparseRidgeMembers(self.sample.view, members, parts)


@dataclass(frozen=True)
class SparseRidgeMembers(MemberSet):
    by_size: list[LinearPart]

    def part(self, weights: list[Weight], rows: StoredRows | None) -> Part:
        winners = [(part, weight.factor) for part, weight in zip(self.by_size, weights) if weight.factor]
        widest, total = winners[-1][0], sum(factor for _, factor in winners)
        coefficients, intercept = np.zeros_like(widest.coefficients), np.zeros_like(widest.intercept)
        for part, factor in winners:
            coefficients[:, : part.coefficients.shape[1]] += factor / total * part.coefficients
            intercept += factor / total * part.intercept
        return replace(widest, weight=total, coefficients=coefficients, intercept=intercept)


class SparseRidgeLearner(Learner):
    name = "sparse ridge"

    def values_kept(self, n_rows: int, n_classes: int) -> float:
        return (len(SIZES) * n_rows / 2 + sum(SIZES)) * n_classes

    def fit(self, task: Task) -> MemberSet:
        data, (n, width) = task.seen, task.seen.X.shape
        sample = Sample(task.view, data.X, np.arange(n), data)
        if not (sizes := _sizes(width)):
            return MemberSet(task.view, [])
        if n > max(FEW_ROWS, width):
            folded = FoldedFit(self.regressions(sample), data.X.__getitem__, data, task.seed)
            fit_folded([folded], task.runner.n_threads)
            return folded.member_sets()[0]
        n_folds = N_FOLDS if data.n_groups <= FEW_GROUPS else N_FOLDS // 2
        ridge, folds = SolvedByRows(sample), deal_folds(data, task.seed, n_folds)
        held_out = np.zeros((len(sizes), 1, n, data.n_classes), np.float32)
        masks = [folds != fold for fold in np.unique(folds) if (folds != fold).any()]
        *by_fold, whole = ridge.fit([*masks, np.ones(n, bool)])
        for used, parts in zip(masks, by_fold):
            rows = data.X[~used]
            held_out[:, 0, ~used] = [part.class_scores(rows) for part in parts]
        members = [Member(name, scores) for name, scores in zip(_names(sizes), held_out)]
        return SparseRidgeMembers(task.view, members, whole)

    def regressions(self, sample: Sample) -> list[Regression]:
        return [ShrunkRegression(sample)] if _sizes(sample.seen.shape[1]) else []
