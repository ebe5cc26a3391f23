"""Kernel discriminants as members of the mixture.

Ridge regression on m Gaussian projections of a row tends, as m grows, to regression with the linear kernel, and
on the cosines of such projections to regression with the Gaussian kernel. So each discriminant is an infinite
ensemble in closed form.

A study of up to a few thousand rows is fitted exactly, with leave-one-group-out scores. A larger one is regressed on
its kernel with a sample of its rows, the *landmarks* (Nystrom's method), with held-out scores from folds.
"""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rpe._auto.members.baselines import FREE, Baselines
from rpe._auto.members.learner import Learner, Line, Member, MemberSet, Regression, Sample, Task, Weight
from rpe._auto.members.linear import LinearRegression
from rpe._auto.parts.kernel import KernelRidge, gaussian, kernel_values, squared_distances
from rpe._auto.parts.part import Part, limited
from rpe._auto.rows import StoredRows, index_landmarks
from rpe._core.common.algebra import row_dots
from rpe._core.common.matrix import Matrix
from rpe._core.mixture.comparison import Landmarks
from rpe._core.mixture.ridge import fit_ridge
from rpe._parallel import check_stop, run_stoppable

#: gamma in units of the median squared distance between rows.
WIDTHS = {
    "linear": 0.0,
    "Gaussian": 1.0,
    "close Gaussian": 2.0,
    "narrow Gaussian": 4.0,
}
#: In units of the mean variance in the kernel's feature space. Each is a variant.
RIDGES = (1e-6, 1e-4, 1e-2, 1e-1, 1.0)
#: Of a class indicator. More would skip more ridges, among them some that would have mattered.
NEGLIGIBLE_RESIDUAL = 0.02
#: With fewer rows, skipping a ridge saves no time, and small differences between ridges move the probabilities.
LEAST_TO_SKIP = 20
#: With about as many columns as rows, a small ridge leaves a linear kernel's held-out residuals so few degrees of
#: freedom that by luck they may all be small. Within NEARLY_SQUARE columns of that, a ridge must leave LEAST_FREEDOM,
#: or a third of the rows.
NEARLY_SQUARE, LEAST_FREEDOM = 25, 40
#: Held-out losses within this fraction of each other are a tie. More would favour large ridges, which blur fine detail.
TIE = 0.005
#: The median distance is taken among at most this many rows. More would hardly move it.
MOST_MEASURED = 400
#: The rows' products, and a costly view's rows, are kept for distilling, up to this many values. More trade memory for
#: time.
MOST_KEPT = 2**21
#: Beyond this many columns, comparing a row with the landmarks is a large part of the cost of fitting it.
WIDE_VIEW = 200


class RidgeFits(NamedTuple):
    """One kernel's fits, with one entry for each ridge. Scores are taken about a fit's baseline: see `baselines`."""

    coefficients: np.ndarray  # [ridge, class, row]
    intercepts: np.ndarray
    held_out: np.ndarray  # [ridge, row, class], from the fit without the row's group


def _unit(kernel: np.ndarray) -> float:
    return float(kernel.diagonal().mean() - kernel.mean())


def _testable_ridges(kernel: np.ndarray, baselines: Baselines, ridges: tuple[float, ...]) -> tuple[float, ...]:
    """Each of the rising ridges or, if it leaves too little freedom, the next that does not."""
    unit = _unit(kernel)
    with_intercepts = baselines.with_intercepts(kernel + FREE * unit, unit)
    eigenvalues = np.maximum(np.linalg.eigvalsh(with_intercepts), 0)
    residuals = 1 / (eigenvalues + np.array(ridges)[:, None] * unit + 1e-100)
    freedom = residuals.sum(axis=1) ** 2 / np.square(residuals).sum(axis=1)
    least = np.array(ridges)[freedom < min(LEAST_FREEDOM, len(kernel) / 3)].max(initial=0)
    floor = next((ridge for ridge in ridges if ridge > least), ridges[-1])
    return tuple(max(ridge, floor) for ridge in ridges)


def fit_discriminants(
    kernel: np.ndarray, baselines: Baselines, weights: np.ndarray, ridges: tuple[float, ...] = RIDGES
) -> RidgeFits:
    """The ridges rise. One that is too small to solve for gets scores of zero."""
    targets, unit = baselines.targets, _unit(kernel)
    kernel = baselines.with_intercepts(kernel, unit)
    coefficients, predicted = np.zeros((2, len(ridges), *targets.shape))
    intercepts, solved = np.zeros((len(ridges), targets.shape[1])), np.zeros(len(ridges), bool)
    for i in reversed(range(len(ridges) if unit > 0 else 0)):
        check_stop()
        by_row = ridges[i] * unit / weights
        if fit := fit_ridge(kernel=kernel, ridge=by_row, Y=targets, starts=baselines.starts):
            # A fit that already passes through the training rows stands for those of all smaller ridges.
            interpolates = len(targets) >= LEAST_TO_SKIP and np.abs(fit[0] * by_row).max() < NEGLIGIBLE_RESIDUAL
            own = slice(0 if interpolates else i, i + 1)
            coefficients[own], intercepts[own], predicted[own], solved[own] = fit[0].T, fit[1], targets - fit[2].T, True
            if interpolates:
                break
    baseline, held_out = baselines.centre(predicted)
    return RidgeFits(
        np.ascontiguousarray(baselines.by_class(coefficients).swapaxes(1, 2)),
        (baselines.by_class(intercepts) - baseline) * solved[:, None],
        limited(held_out) * solved[:, None, None],
    )


def best_ridge(ridges: tuple[float, ...], losses: np.ndarray) -> float:
    """The largest that does about as well as any, moved toward the lowest point of a parabola through its neighbours.

    A narrow kernel on few rows does as well with any small ridge. On more rows it will need a larger one.
    """
    best = int(np.flatnonzero(losses <= (1 + TIE) * losses.min())[-1])
    place, middle = float(best), min(best, len(ridges) - 2)
    if middle > 0:
        before, at, after = losses[middle - 1 : middle + 2]
        if (curvature := before - 2 * at + after) > 0:
            place = float(np.clip(middle + (before - after) / (2 * curvature), best - 0.5, best + 0.5))
    return float(np.exp(np.interp(place, range(len(ridges)), np.log(ridges))))


class Kernels:
    """Some rows' products and squared distances with each other."""

    def __init__(self, landmarks: Landmarks, products: np.ndarray | None = None) -> None:
        self.lengths = landmarks.squared_lengths
        self.products = run_stoppable(landmarks.gram) if products is None else products
        self.distances = squared_distances(self.products, self.lengths[:, None], self.lengths)

    def _typical_distance(self, step: int) -> float | None:
        """The median among every step-th row, of those pairs that differ."""
        distances, lengths = self.distances[::step], self.lengths
        apart = distances[distances > 1e-12 * (lengths + lengths[::step, None]) + 1e-80]
        return float(np.partition(apart, len(apart) // 2)[len(apart) // 2]) if len(apart) else None

    def gammas(self, widths: tuple[str, ...]) -> list[float]:
        """None at all if the rows are all the same."""
        typical = self._typical_distance(step=max(1, len(self.lengths) ** 2 // MOST_MEASURED**2))
        return [] if typical is None else [WIDTHS[name] / typical for name in widths]

    def values(self, gamma: float) -> np.ndarray:
        return kernel_values(self.products, self.distances, gamma)


@dataclass(frozen=True)
class KernelMembers(MemberSet):
    gammas: list[float]  # this and the next two have one entry a member
    coefficients: list[np.ndarray]
    intercepts: list[np.ndarray]
    viewed: np.ndarray | None = None
    products: np.ndarray | None = None

    def part(self, weights: list[Weight], rows: StoredRows | None) -> Part:
        assert rows is not None
        winners = [(i, weight) for i, weight in enumerate(weights) if weight.factor]
        return KernelRidge(
            view=self.view,
            rows=rows,
            viewed=self.viewed,
            products=self.products,
            gammas=np.array([self.gammas[i] for i, _ in winners]),
            weights=np.array([weight.factor for _, weight in winners]),
            coefficients=np.array([self.coefficients[i][weight.variant] for i, weight in winners]),
            intercepts=np.array([self.intercepts[i][weight.variant] for i, weight in winners]),
        )


class LandmarkRegression(Regression):
    """One system for each Gaussian width. Its features are a row's kernel with each landmark."""

    def __init__(self, sample: Sample, widths: tuple[str, ...], ridges: tuple[float, ...]) -> None:
        self.view, self.costly_to_read = sample.view, sample.seen.shape[1] > WIDE_VIEW
        self.landmarks = index_landmarks(sample.seen, sample.scaling())
        kernels = Kernels(self.landmarks)
        self.gammas = kernels.gammas(widths)
        self.names = [f"{name} kernel" for name in widths[: len(self.gammas)]]
        # The landmarks limit the fit too, so the more the rows outnumber them, the less ridge is needed.
        relief = (len(sample.rows) / len(sample.study.y)) ** 2
        self.centres, self._penalties, self._by_thread = [], [], threading.local()
        for gamma, ridge in zip(self.gammas, ridges):
            kernel = kernels.values(gamma)
            self.centres.append(kernel.mean(axis=0))
            self._penalties.append(np.multiply(kernel, relief * ridge * _unit(kernel), out=kernel))

    def penalties(self) -> Iterator[np.ndarray]:
        while self._penalties:
            yield self._penalties.pop(0)

    def _scratch(self, name: str, n_rows: int, width: int) -> np.ndarray:
        """This thread's own, kept from piece to piece. New memory for each would take a fifth of the time."""
        arrays = vars(self._by_thread)
        if name not in arrays or len(arrays[name]) < n_rows:
            arrays[name] = np.empty((n_rows, width))
        return arrays[name][:n_rows]

    def read(self, seen: np.ndarray) -> np.ndarray:
        both = self._scratch("reading", len(seen), self.landmarks.n_rows + 1)
        run_stoppable(partial(self.landmarks.compare, Matrix(seen), both, 1))
        return squared_distances(both[:, :-1], both[:, -1:].copy(), self.landmarks.squared_lengths, out=both[:, :-1])

    def features(self, reading: np.ndarray) -> Iterator[np.ndarray]:
        return (gaussian(reading, gamma, out=self._scratch("features", *reading.shape)) for gamma in self.gammas)

    def scorer(self, lines: list[Line], used: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        def score(reading: np.ndarray) -> np.ndarray:
            by_width = zip(self.features(reading), lines)
            return limited(
                np.array([row_dots(values, line.coefficients) + line.intercept for values, line in by_width])
            )

        return score

    def member_set(self, lines: list[Line], held_out: np.ndarray) -> MemberSet:
        members = [Member(name, scores[None]) for name, scores in zip(self.names, held_out)]
        coefficients, intercepts = [line.coefficients[None] for line in lines], [line.intercept[None] for line in lines]
        return KernelMembers(self.view, members, self.gammas, coefficients, intercepts)


@dataclass(frozen=True)
class KernelLearner(Learner):
    """One member for each of some WIDTHS."""

    name = "kernels"
    costly = True

    widths: tuple[str, ...]
    chosen_ridges: tuple[float, ...] = ()  # one for each width; by default, every one of RIDGES is tried
    favourite: str | None = None  # a width
    least_ridge: float = 0.0  # added to each of RIDGES

    def _plan(self) -> dict[str, tuple[float, ...]]:
        """The ridges of each width."""
        ridges = tuple(self.least_ridge + ridge for ridge in RIDGES)
        return {name: (self.chosen_ridges[i],) if self.chosen_ridges else ridges for i, name in enumerate(self.widths)}

    def values_kept(self, n_rows: int, n_classes: int) -> float:
        return sum(map(len, self._plan().values())) * 1.5 * n_rows * n_classes + min(n_rows**2, MOST_KEPT)

    def only(self, losses: dict[int, np.ndarray]) -> Learner:
        plan = list(self._plan().items())
        chosen = {plan[member][0]: best_ridge(plan[member][1], losses[member]) for member in sorted(losses)}
        return replace(self, widths=tuple(chosen), chosen_ridges=tuple(chosen.values()), favourite=None)

    def fit(self, task: Task) -> MemberSet:
        data, order, plan = task.seen, task.order, self._plan()
        rows = data.X if np.array_equal(order, np.arange(len(order))) else data.X[order]
        landmarks = index_landmarks(rows, Sample(task.view, rows, order, data).scaling())
        kernels, places = Kernels(landmarks), np.argsort(order)
        weights = data.positive_weights(order)
        batches = None if data.batches is None else data.batches[order]
        baselines = Baselines(np.eye(data.n_classes)[data.y[order]], weights, np.bincount(data.group_of), batches)
        gammas = kernels.gammas(tuple(plan))
        if gammas and "linear" in plan and abs(rows.shape[1] - len(rows) + len(data.rows_by_batch)) <= NEARLY_SQUARE:
            plan["linear"] = _testable_ridges(kernels.products, baselines, plan["linear"])
        fits = [
            fit_discriminants(kernels.values(gamma), baselines, weights, ridges)
            for gamma, ridges in zip(gammas, plan.values())
        ]
        members = [
            Member(f"{name} kernel", fit.held_out.take(places, axis=1).astype(np.float32), name == self.favourite)
            for name, fit in zip(plan, fits)
        ]
        viewed = rows if task.view.is_costly and rows.size <= MOST_KEPT else None
        products = kernels.products if kernels.products.size <= MOST_KEPT else None
        coefficients, intercepts = [fit.coefficients for fit in fits], [fit.intercepts for fit in fits]
        return KernelMembers(task.view, members, gammas, coefficients, intercepts, viewed, products)

    def regressions(self, sample: Sample) -> list[Regression]:
        ridge_of = {name: ridges[len(ridges) // 2] for name, ridges in self._plan().items()}
        regressions: list[Regression] = []
        if "linear" in ridge_of:
            regressions.append(LinearRegression(sample, ridge_of.pop("linear")))
        if ridge_of:
            regressions.append(LandmarkRegression(sample, tuple(ridge_of), tuple(ridge_of.values())))
        return [each for each in regressions if each.names]
