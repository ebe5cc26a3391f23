"""Fits kernel discriminants, with exact leave-one-out scores.

Ridge regression on m Gaussian projections of a row tends, as m grows, to regression with the linear kernel, and
on the cosines of such projections to regression with the Gaussian kernel. So each discriminant is an infinite
ensemble in closed form. With A = kernel + ridge and G = inverse(A) less its part along the constant, the
coefficients are G Y, and row i's residual from a fit without it is (G Y)_i / G_ii.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rpe._core.common import algebra
from rpe._fit.data import Scaling, Training
from rpe._fit.mixture.members import Award, Entrant, Entry, MemberKind
from rpe._fit.runner import Runner
from rpe._fit.splits import sample_rows
from rpe._models.mixture import kernel_ridge
from rpe._models.mixture.views import View
from rpe._models.panels import in_panels

#: gamma in units of the median squared distance between rows; 0 is the linear kernel.
WIDTHS = {"linear": 0.0, "wide Gaussian": 0.25, "Gaussian": 1.0, "narrow Gaussian": 4.0}
#: In units of the mean variance in the kernel's feature space.
RIDGES = (1e-6, 1e-4, 1e-2, 1e-1, 1.0, 10.0)
#: The cost grows as the cube of the rows, so beyond this a stratified sample is used.
MOST_ROWS = 1000
BATCH_ROWS = 1024


class Discriminant(NamedTuple):
    gamma: float
    coefficients: np.ndarray  # [class, row]
    intercept: np.ndarray
    held_out: np.ndarray  # each training row's scores from a fit that did not see it


def ridge_fit(kernel: np.ndarray, Y: np.ndarray, weights: np.ndarray, ridge: float) -> tuple[np.ndarray, ...] | None:
    """Coefficients, intercept and leave-one-out scores. Scores are taken about the mean of Y that each fit saw."""
    factor = algebra.cholesky(kernel + np.diag(ridge / weights))
    if factor is None:
        return None
    solved = algebra.solve(factor, np.column_stack([np.ones(len(Y)), Y]))
    ones, solved = solved[:, :1], solved[:, 1:]
    intercept = solved.sum(axis=0) / ones.sum()
    coefficients = solved - ones * intercept
    diagonal = np.maximum(algebra.inverse_diagonal(factor)[:, None] - ones**2 / ones.sum(), 1e-300)
    weighted = weights[:, None] * Y
    others = (weighted.sum(axis=0) - weighted) / (weights.sum() - weights[:, None])
    held_out = np.clip(Y - coefficients / diagonal - others, -kernel_ridge.SCORE_LIMIT, kernel_ridge.SCORE_LIMIT)
    return coefficients.T, intercept - weighted.sum(axis=0) / weights.sum(), held_out


def fit_kernels(data: Training, standardize: bool, seed: int) -> tuple[np.ndarray, dict[str, list[Discriminant]]]:
    """The panels of rows that the discriminants share, and for each kernel a discriminant for each ridge."""
    n, scaling = len(data.y), data.scaling(standardize)
    used = sample_rows(data, MOST_ROWS, seed)
    rows, Y = kernel_ridge.scaled(data.X[used], *scaling), np.eye(data.n_classes)[data.y[used]]
    weights = np.maximum(data.class_weights[data.y[used]], 1e-9)
    weights, panels, lengths = weights / weights.mean(), in_panels(rows), (rows * rows).sum(axis=1)
    products = kernel_ridge.multiply(rows, panels, len(rows))
    distances = kernel_ridge.squared_distances(rows, products, lengths)
    apart = distances[distances > 1e-12 * (lengths + lengths[:, None]) + 1e-80]
    found: dict[str, list[Discriminant]] = {}
    for name, width in WIDTHS.items() if len(apart) else ():
        gamma = width / float(np.median(apart))
        kernel = kernel_ridge.kernel_values(products, distances, gamma)
        for ridge in RIDGES:
            if fit := ridge_fit(kernel, Y, weights, ridge * (kernel.diagonal().mean() - kernel.mean())):
                held_out = np.empty((n, data.n_classes))
                held_out[used] = fit[2]
                found.setdefault(name, []).append(Discriminant(gamma, fit[0], fit[1], held_out))
    unused = np.flatnonzero(~used)
    for first in range(0, len(unused), BATCH_ROWS):
        batch = unused[first : first + BATCH_ROWS]
        others = kernel_ridge.scaled(data.X[batch], *scaling)
        products = kernel_ridge.multiply(others, panels, len(rows))
        distances = kernel_ridge.squared_distances(others, products, lengths)
        for family in found.values():
            kernel = kernel_ridge.kernel_values(products, distances, family[0].gamma)
            for each in family:
                each.held_out[batch] = kernel_ridge.kernel_scores(kernel, in_panels(each.coefficients), each.intercept)
    return panels, found


@dataclass(frozen=True)
class KernelEntry(Entry):
    scaling: Scaling
    panels: np.ndarray
    variants: list[list[Discriminant]]  # of each entrant

    def part(self, awards: list[Award]) -> kernel_ridge.KernelRidge:
        chosen = [variants[award.variant] for variants, award in zip(self.variants, awards) if award.factor]
        return kernel_ridge.KernelRidge(
            view=self.view,
            weight=1.0,
            centre=self.scaling.centre.copy(),
            scale=self.scaling.scale,
            panels=self.panels,
            gammas=np.array([each.gamma for each in chosen]),
            weights=np.array([award.factor for award in awards if award.factor]),
            coefficients=np.array([each.coefficients for each in chosen]),
            intercepts=np.array([each.intercept for each in chosen]),
        )


class KernelKind(MemberKind):
    """One entrant for each of the WIDTHS, with one variant for each of the RIDGES."""

    name = "kernels"

    def fit(self, view: View, seen: Training, seed: int, runner: Runner) -> Entry:
        panels, found = fit_kernels(seen, view.standardised, seed)
        entrants = [
            Entrant(f"{name} kernel", np.array([each.held_out for each in variants]))
            for name, variants in found.items()
        ]
        return KernelEntry(view, entrants, seen.scaling(view.standardised), panels, list(found.values()))
