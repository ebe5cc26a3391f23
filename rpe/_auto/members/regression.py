"""Fits ridge regressions to any number of rows, which are read a piece at a time.

Least squares needs only the sums, over the rows, of the products of the features. Those are taken for each fold. The
fit without a fold is then solved from the total less that fold's sums, and scores the fold's rows. So the time is in
proportion to the rows, and the memory does not depend on them.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rpe._auto.members.learner import Line, MemberSet, Regression
from rpe._core.common.algebra import row_dots
from rpe._core.mixture.normal_equations import (
    ROWS_AT_A_TIME,
    add_rows,
    as_sums,
    diagonal_places,
    empty_sums,
    new_scratch,
    solve_sums,
)
from rpe._parallel import check_stop, run_stoppable, share_out
from rpe._training.data import Training
from rpe._training.splits import deal_folds

#: More folds bring the held-out fits nearer the whole one, and each costs a factorisation. Six suit 2, 3 or 6 threads.
N_FOLDS = 6
#: This fraction is added to each feature's sum of squares, to outweigh rounding. More would act as a further ridge.
JITTER = 1e-11
#: Readings that are costly are kept for the held-out scores, up to this many values. More trade memory for time.
MOST_KEPT = 2**25


class FoldSums(NamedTuple):
    rows: np.ndarray
    sums: list[list[np.ndarray]]  # [regression][system]
    readings: list[list[np.ndarray]]  # [regression][piece]; empty if they were not kept


class FoldedFit:
    """The regressions on one view. `see` gives the view of some training rows, by their numbers."""

    def __init__(
        self, regressions: list[Regression], see: Callable[[np.ndarray], np.ndarray], data: Training, seed: int
    ) -> None:
        self.regressions, self.see, self.data = regressions, see, data
        self.weights, self.fold_of = data.positive_weights(), deal_folds(data, seed, N_FOLDS)
        self.n_folds = int(self.fold_of.max()) + 1
        self.folds: dict[int, FoldSums] = {}
        self.totals: list[list[np.ndarray]] = []
        self.scores: dict[int, list[np.ndarray]] = {}  # by fold: [regression][member, row, class]
        self.whole: list[list[Line]] = []

    def _size(self, centre: np.ndarray) -> int:
        """The features, the intercept, and the class indicators."""
        return len(centre) + 1 + self.data.n_classes

    def _pieces(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        for first in range(0, len(rows), ROWS_AT_A_TIME):
            check_stop()
            yield rows[first : first + ROWS_AT_A_TIME]

    def add_fold(self, number: int) -> None:
        data, rows = self.data, np.flatnonzero(self.fold_of == number)
        sums = [[empty_sums(self._size(centre)) for centre in each.centres] for each in self.regressions]
        fold = FoldSums(rows, sums, [[] for _ in self.regressions])
        scratch = new_scratch(max(self._size(centre) for each in self.regressions for centre in each.centres))
        for piece in self._pieces(rows):
            seen = self.see(piece)
            extras = np.column_stack([np.ones(len(piece)), data.targets(piece)])
            for regression, own_sums, kept in zip(self.regressions, fold.sums, fold.readings):
                reading = regression.read(seen)
                for system, features, centre in zip(own_sums, regression.features(reading), regression.centres):
                    add_rows(system, features, extras, centre, self.weights[piece], scratch)
                if regression.costly_to_read and len(data.y) * reading.shape[1] <= MOST_KEPT:
                    kept.append(reading.astype(np.float32))
        self.folds[number] = fold

    def add_up(self) -> None:
        for r, regression in enumerate(self.regressions):
            self.totals.append([])
            for s, (centre, penalty) in enumerate(zip(regression.centres, regression.penalties())):
                total = as_sums(penalty, self._size(centre))
                for number in range(self.n_folds):
                    total += self.folds[number].sums[r][s]
                total[diagonal_places(self._size(centre))] *= 1 + JITTER
                self.totals[r].append(total)

    def _solve(self, sums: np.ndarray, centre: np.ndarray) -> Line:
        solution = run_stoppable(partial(solve_sums, sums, len(centre) + 1, self.data.n_classes))
        coefficients = np.ascontiguousarray(solution[:, :-1])
        return Line(coefficients, solution[:, -1] - row_dots(centre[None], coefficients)[0])

    def fit_whole(self) -> None:
        for regression, totals in zip(self.regressions, self.totals):
            self.whole.append([self._solve(total.copy(), centre) for total, centre in zip(totals, regression.centres)])

    def hold_out(self, number: int) -> None:
        fold = self.folds.pop(number)
        if self.n_folds == 1:
            return
        scorers, by_piece = [], []
        for regression, totals, own_sums in zip(self.regressions, self.totals, fold.sums):
            lines = [
                self._solve(np.subtract(total, sums, out=sums), centre)
                for total, sums, centre in zip(totals, own_sums, regression.centres)
            ]
            scorers.append(regression.scorer(lines, self.fold_of != number))
        for i, piece in enumerate(self._pieces(fold.rows)):
            see = cache(partial(self.see, piece))
            readings = [
                kept[i] if kept else regression.read(see()) for regression, kept in zip(self.regressions, fold.readings)
            ]
            by_piece.append([score(reading) for score, reading in zip(scorers, readings)])
        self.scores[number] = [np.concatenate(pieces, axis=1, dtype=np.float32) for pieces in zip(*by_piece)]

    def member_sets(self) -> list[MemberSet]:
        member_sets = []
        for r, (regression, lines) in enumerate(zip(self.regressions, self.whole)):
            held_out = np.zeros((len(regression.names), len(self.data.y), self.data.n_classes), np.float32)
            for number, scores in self.scores.items():
                held_out[:, self.fold_of == number] = scores[r]
            member_sets.append(regression.member_set(lines, held_out))
        return member_sets


def count_steps(n_views: int) -> int:
    """How often `fit_folded` reports progress, if there are groups enough for every fold."""
    return n_views * (2 * N_FOLDS + 2)


def fit_folded(fits: list[FoldedFit], n_threads: int, progress: Callable[[int], None] | None = None) -> None:
    """Each step is one thread's work from start to end, so no sum depends on the number of threads."""
    phases: list[list[Callable[[], None]]] = [
        [partial(fit.add_fold, number) for fit in fits for number in range(fit.n_folds)],
        [fit.add_up for fit in fits],
        [partial(fit.hold_out, number) for fit in fits for number in range(fit.n_folds)]
        + [fit.fit_whole for fit in fits],
    ]
    for steps in phases:
        share_out(steps, n_threads, progress)
