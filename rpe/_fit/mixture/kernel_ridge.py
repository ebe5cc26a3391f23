"""Kernel discriminants as members of the mixture, with exact leave-one-group-out scores.

Ridge regression on m Gaussian projections of a row tends, as m grows, to regression with the linear kernel, and
on the cosines of such projections to regression with the Gaussian kernel. So each discriminant is an infinite
ensemble in closed form.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._core.mixture.comparison import Landmarks
from rpe._core.mixture.ridge import fit_ridge
from rpe._fit.mixture.baselines import Baselines
from rpe._fit.mixture.members import Award, Entrant, Entry, MemberKind, Task
from rpe._fit.splits import edges, rows_beyond_sample
from rpe._models.mixture.kernel_ridge import KernelRidge, as_linear_part, kernel_values, squared_distances
from rpe._models.mixture.parts import LinearPart, Part, limited
from rpe._models.mixture.rows import StoredRows, compare, index_landmarks
from rpe._models.scaling import Scaling
from rpe._parallel import check_stop, run_stoppable

#: gamma in units of the median squared distance between rows.
WIDTHS = {
    "linear": 0.0,
    "very wide Gaussian": 0.1,
    "wide Gaussian": 0.25,
    "Gaussian": 1.0,
    "close Gaussian": 2.0,
    "narrow Gaussian": 4.0,
}
#: In units of the mean variance in the kernel's feature space. Each is a variant.
RIDGES = (1e-6, 1e-4, 1e-2, 1e-1, 1.0)
BATCH_ROWS = 1024


class RidgeFits(NamedTuple):
    """One kernel's fits, with one entry for each ridge. Scores are taken about a fit's baseline: see `baselines`."""

    coefficients: np.ndarray  # [ridge, class, row]
    intercepts: np.ndarray
    held_out: np.ndarray  # [ridge, row, class], from the fit without the row's group


def fit_discriminants(kernel: np.ndarray, Y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> RidgeFits:
    """`groups` must not fall from row to row. A ridge that is too small to solve for gets scores of zero."""
    (n, K), group_sizes = Y.shape, np.unique(groups, return_counts=True)[1]
    starts, unit = edges(group_sizes), kernel.diagonal().mean() - kernel.mean()
    baselines = Baselines(Y, weights, group_sizes)
    found = RidgeFits(np.zeros((len(RIDGES), K, n)), np.zeros((len(RIDGES), K)), np.zeros((len(RIDGES), n, K)))
    for i, ridge in enumerate(RIDGES if unit > 0 else ()):
        check_stop()
        if fit := fit_ridge(kernel=kernel, ridge=ridge * unit / weights, Y=baselines.targets, starts=starts):
            coefficients, intercept, residuals = fit
            baseline, found.held_out[i] = baselines.centre(baselines.targets - residuals.T)
            found.coefficients[i] = baselines.by_class(coefficients.T).T
            found.intercepts[i] = baselines.by_class(intercept) - baseline
    return found._replace(held_out=limited(found.held_out))


def _typical_distance(distances: np.ndarray, lengths: np.ndarray) -> float | None:
    """The median among rows that differ, if any do."""
    apart = distances[distances > 1e-12 * (lengths + lengths[:, None]) + 1e-80]
    return float(np.partition(apart, len(apart) // 2)[len(apart) // 2]) if len(apart) else None


class Kernels:
    """Fits each width's discriminants to a task's sample, and scores every training row as held out."""

    def __init__(self, task: Task, landmarks: Landmarks) -> None:
        data, lengths = task.seen, landmarks.squared_lengths
        self.task, self.landmarks, self.products = task, landmarks, run_stoppable(landmarks.gram)
        self.distances = squared_distances(self.products, lengths[:, None], lengths)
        self.Y, self.groups = np.eye(data.n_classes)[data.y[task.sample]], data.group_of[task.sample]
        self.weights = data.positive_weights(task.sample)

    def gammas(self, widths: tuple[str, ...]) -> list[float]:
        typical = _typical_distance(self.distances, self.landmarks.squared_lengths)
        return [] if typical is None else [WIDTHS[name] / typical for name in widths]

    def fit(self, gamma: float) -> RidgeFits:
        return fit_discriminants(kernel_values(self.products, self.distances, gamma), self.Y, self.weights, self.groups)

    def _fit_some(self, gamma: float, used: np.ndarray) -> RidgeFits:
        """To the landmarks in a mask. The others get coefficients of zero."""
        kernel = kernel_values(self.products, self.distances, gamma)[np.ix_(used, used)]
        fit = fit_discriminants(kernel, self.Y[used], self.weights[used], self.groups[used])
        coefficients = np.zeros((*fit.coefficients.shape[:2], len(used)))
        coefficients[:, :, used] = fit.coefficients
        return fit._replace(coefficients=coefficients)

    def held_out(self, gammas: list[float], fits: list[RidgeFits]) -> np.ndarray:
        """[width, ridge, row, class]. A row outside the sample is a new row to a fit that has nothing of its group."""
        data = self.task.seen
        scores = np.zeros((len(fits), len(RIDGES), len(data.y), data.n_classes), np.float32)
        for own, fit in zip(scores, fits):
            own[:, self.task.sample] = fit.held_out
        for rows, used in rows_beyond_sample(data, self.task.sample):
            judges = fits if used.all() else [self._fit_some(gamma, used) for gamma in gammas if used.any()]
            for first in range(0, len(rows), BATCH_ROWS):
                check_stop()
                batch = rows[first : first + BATCH_ROWS]
                products, lengths = compare(self.landmarks, data.X[batch])
                distances = squared_distances(products, lengths, self.landmarks.squared_lengths)
                for own, gamma, fit in zip(scores, gammas, judges):
                    flat = matmul(kernel_values(products, distances, gamma), fit.coefficients.reshape(-1, len(used)).T)
                    own[:, batch] = limited(flat.reshape(len(batch), len(RIDGES), -1) + fit.intercepts).swapaxes(0, 1)
        return scores


@dataclass(frozen=True)
class KernelEntry(Entry):
    gammas: list[float]  # this and the next two have one entry an entrant
    coefficients: list[np.ndarray]
    intercepts: list[np.ndarray]

    def part(self, awards: list[Award], rows: StoredRows | None) -> Part:
        assert rows is not None
        winners = [(i, award) for i, award in enumerate(awards) if award.factor]
        return KernelRidge(
            view=self.view,
            rows=rows,
            gammas=np.array([self.gammas[i] for i, _ in winners]),
            weights=np.array([award.factor for _, award in winners]),
            coefficients=np.array([self.coefficients[i][award.variant] for i, award in winners]),
            intercepts=np.array([self.intercepts[i][award.variant] for i, award in winners]),
        )


@dataclass(frozen=True)
class LinearEntry(Entry):
    variants: list[LinearPart]

    def part(self, awards: list[Award], rows: StoredRows | None) -> Part:
        return replace(self.variants[awards[0].variant], weight=awards[0].factor)


@dataclass(frozen=True)
class KernelKind(MemberKind):
    """One entrant for each of some WIDTHS. Without `keep_rows`, the linear one alone, as a vector for each class."""

    name = "kernels"

    widths: tuple[str, ...]
    keep_rows: bool

    def values_kept(self, n_rows: int, n_sampled: int, n_classes: int) -> float:
        n_variants = len(RIDGES) * (len(self.widths) if self.keep_rows else 1)
        return n_variants * (n_rows / 2 + n_sampled) * n_classes

    def fit(self, task: Task) -> Entry:
        X, widths = task.seen.X, self.widths if self.keep_rows else ("linear",)
        rows = X if np.array_equal(task.sample, np.arange(len(X))) else X[task.sample]
        scaling = Scaling.of(rows, task.view.standardised)
        kernels = Kernels(task, index_landmarks(rows, scaling))
        gammas = kernels.gammas(widths)
        fits = [kernels.fit(gamma) for gamma in gammas]
        entrants = [Entrant(f"{name} kernel", scores) for name, scores in zip(widths, kernels.held_out(gammas, fits))]
        if self.keep_rows or not fits:
            coefficients, intercepts = [fit.coefficients for fit in fits], [fit.intercepts for fit in fits]
            return KernelEntry(task.view, entrants, gammas, coefficients, intercepts)
        landmark_rows = kernels.landmarks.rows()
        variants = [
            as_linear_part(task.view, landmark_rows, scaling, coefficients, intercept)
            for coefficients, intercept in zip(fits[0].coefficients, fits[0].intercepts)
        ]
        return LinearEntry(task.view, entrants, variants)
