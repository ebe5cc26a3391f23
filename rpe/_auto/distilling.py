"""Takes the training rows out of a fitted mixture.

A linear kernel is exactly one vector for each class. A Gaussian one is replaced by its nearest likeness among the sums
of a linear term and Gaussians about a few landmarks (a reduced set: Burges, 1996). Only the members that won weight
pay for this, and the weights and held-out scores stay those of the exact kernels.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from rpe._auto.landmarks import choose_blends, draw_landmarks, draw_strangers
from rpe._auto.members.kernel import Kernels
from rpe._auto.members.learner import Line
from rpe._auto.members.regression import JITTER
from rpe._auto.model import Mixture
from rpe._auto.parts.kernel import KernelRidge, LandmarkKernels, gaussian, squared_distances
from rpe._auto.parts.part import LinearPart, Part
from rpe._auto.rows import compare, index_landmarks
from rpe._core.common.algebra import matmul, row_dots
from rpe._core.mixture.normal_equations import add_rows, as_sums, diagonal_places, new_scratch, solve_sums
from rpe._inputs.table import evenly_spaced
from rpe._parallel import check_stop, run_stoppable, share_out
from rpe._scoring.scaling import Scaling
from rpe._training.disclosure import sizes_for_weights

#: What a difference from the exact kernel costs anywhere, beside one at a training row, in units of the share of a
#: row's kernel that the landmarks miss. Less follows the training rows more closely, and strays between them.
RIDGE = 0.3
#: The rows on which that share and the kernel's median are measured. Both may be rough.
FEW_ROWS = 32
#: A kernel has a peak at each training row, which a likeness should follow only if new rows come near. It does so in
#: full if a row's nearest neighbour is closer than a typical row by this share of the squared distance. Among many
#: independent columns none is, and following the peaks would inflate the scores of all new rows.
NEAR = 0.5
#: Added to the diagonal of the landmarks' kernel, which is singular where they crowd.
NUGGET = 1e-7
#: A landmark's values are whole numbers up to this, and take a byte each.
LEVELS = 255


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """[column of right, unknown], for a positive definite matrix."""
    n, n_targets = right.shape
    sums = as_sums(np.block([[matrix, right], [right.T, np.zeros((n_targets, n_targets))]]), n + n_targets)
    return run_stoppable(partial(solve_sums, sums, n, n_targets))


def _ridge(features: np.ndarray, targets: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """[target, feature]. The intercept is free, and is not given."""
    (n, width), n_targets = features.shape, targets.shape[1]
    centre, mean = features.mean(axis=0), targets.mean(axis=0)
    sums = as_sums(penalty, width + n_targets)
    add_rows(sums, features, targets - mean, centre, np.ones(n), new_scratch(width + n_targets))
    sums[diagonal_places(width + n_targets)] *= 1 + JITTER
    return run_stoppable(partial(solve_sums, sums, width, n_targets))


class Likeness:
    """Fits likenesses of Gaussian discriminants on scaled rows. `landmarks` are in the same units."""

    def __init__(
        self,
        rows: np.ndarray,
        groups: np.ndarray,
        kernels: Kernels,
        landmarks: np.ndarray,
        strangers: np.ndarray,
    ) -> None:
        self.peaks_cancel = not np.ptp(sizes_for_weights(np.unique(groups, return_counts=True)[1]))
        self.rows, self.kernels, self.landmarks, self.strangers = rows, kernels, landmarks, strangers
        index = index_landmarks(landmarks, Scaling.identity(rows.shape[1]))
        self.among_landmarks = Kernels(index).distances
        with_landmarks, lengths = compare(index, rows)
        self.to_landmarks = squared_distances(with_landmarks, lengths, index.squared_lengths)

        with_rows = matmul(strangers, kernels.products)
        lengths = (with_rows * strangers).sum(axis=1, keepdims=True)
        self.strangers_to_rows = squared_distances(with_rows, lengths, kernels.lengths)
        self.strangers_to_landmarks = squared_distances(
            matmul(strangers, with_landmarks), lengths, index.squared_lengths
        )

        # New rows are of new subjects, so they come no nearer than another subject's rows do.
        apart = kernels.distances[few := evenly_spaced(len(rows), FEW_ROWS)]
        nearest = np.where(groups[few, None] == groups, np.inf, apart).min(axis=1)
        nearness = 1 - np.median(nearest) / (np.median(apart) + 1e-100)
        self.follows = np.clip(nearness / NEAR, 0, 1) ** 2

    def fit(self, gamma: float, alpha: np.ndarray) -> tuple[Line, np.ndarray]:
        """For coefficients alpha[class, row]: a line in the kernel with the landmarks, and vectors[class, column]."""
        check_stop()
        (n, width), m = self.rows.shape, len(self.landmarks)
        exact, near = self.kernels.values(gamma), gaussian(self.to_landmarks, gamma)
        among = gaussian(self.among_landmarks, gamma) + NUGGET * np.eye(m)

        # The projection agrees with the discriminant at the landmarks. The linear term has the mean slope it misses.
        few = evenly_spaced(n, FEW_ROWS)
        at_landmarks = np.concatenate([matmul(alpha, near), near[few]])
        beta, of_few = np.split(_solve(among, at_landmarks.T), [len(alpha)])
        at_rows = matmul(exact, alpha.T)
        missed = at_rows - matmul(near, beta.T)
        by_row, by_landmark = exact.sum(axis=0) * alpha - missed.T, near.sum(axis=0) * beta
        vectors = 2 * gamma / n * (matmul(by_row, self.rows) - matmul(by_landmark, self.landmarks))
        missed -= row_dots(self.rows, vectors)
        missed = self.follows * missed + (1 - self.follows) * missed.mean(axis=0)

        # Both are then moved to agree at the training rows too. A vector costs what it does in the Gaussian's own
        # first-order term.
        slope = 2 * gamma * np.median(exact[few]) + 1e-100
        ridge = RIDGE * np.clip(1 - (of_few * near[few]).sum(axis=1).mean(), NUGGET, 1 - exact.mean())
        of_landmarks, of_columns = (self._dual_step if width > n else self._step)(near, among, missed, slope, ridge)
        return self._as_spread(gamma, alpha, beta + of_landmarks, vectors + of_columns, at_rows, near)

    def _step(
        self, near: np.ndarray, among: np.ndarray, missed: np.ndarray, slope: float, ridge: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of the ridge regression of `missed` on the kernel with the landmarks and on the rows."""
        m = len(among)
        penalty = np.eye(m + self.rows.shape[1]) / slope
        penalty[:m, :m] = among
        both = _ridge(np.hstack([near, self.rows]), missed, ridge * penalty)
        return both[:, :m], both[:, m:]

    def _dual_step(
        self, near: np.ndarray, among: np.ndarray, missed: np.ndarray, slope: float, ridge: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same, with one unknown for each row."""
        spanned = _solve(among, near.T)
        kernel = matmul(spanned, near.T) + slope * self.kernels.products
        means = kernel.mean(axis=0)
        kernel -= np.add.outer(means, means - means.mean())
        kernel[np.diag_indices(len(kernel))] += ridge
        duals = _solve(kernel, missed - missed.mean(axis=0))
        duals -= duals.mean(axis=1, keepdims=True)  # which is zero but for rounding
        return matmul(duals, spanned), slope * matmul(duals, self.rows)

    def _as_spread(
        self,
        gamma: float,
        alpha: np.ndarray,
        beta: np.ndarray,
        vectors: np.ndarray,
        at_rows: np.ndarray,
        near: np.ndarray,
    ) -> tuple[Line, np.ndarray]:
        """A smoother function that agrees at the training rows swings further between them.

        The probabilities are calibrated for the exact discriminant, so its likeness gets the same mean and spread. The
        mean is taken at the strangers and at the rows alike: the former are too regular, and the latter have peaks.
        If some subjects have more replicates, their peaks outweigh the others', and the strangers alone are used.
        """
        linear = row_dots(self.rows, vectors)
        exact = matmul(gaussian(self.strangers_to_rows, gamma), alpha.T)
        like = matmul(gaussian(self.strangers_to_landmarks, gamma), beta.T) + matmul(self.strangers, linear)
        factor = min(1.0, np.sqrt(exact.var(axis=0).sum() / (like.var(axis=0).sum() + 1e-300)))
        intercept = (exact - factor * like).mean(axis=0)
        if self.peaks_cancel:
            on_rows = at_rows - factor * (matmul(near, beta.T) + linear)
            intercept = (intercept + on_rows.mean(axis=0)) / 2
        return Line(factor * beta, intercept), factor * vectors


def _linear_part(part: KernelRidge, vectors: np.ndarray, scaling: Scaling, intercept: np.ndarray) -> LinearPart:
    """From the weighted sums of the members' vectors and intercepts. The coefficients are rounded to fit float32."""
    weight = float(part.weights.sum())
    with np.errstate(all="ignore"):
        fractions, exponents = np.frexp(np.nan_to_num(vectors / weight * scaling.scale))
        coefficients = np.nan_to_num(np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents))
        at_centre = np.nan_to_num(row_dots(scaling.centre[None], coefficients)[0])
    return LinearPart(part.view, weight, coefficients, intercept / weight - at_centre)


def _distil(
    part: KernelRidge, blends: list[np.ndarray], strangers: np.ndarray, groups: np.ndarray, seed: int
) -> list[Part]:
    """One linear part holds the linear member and the linear terms of the others."""
    (index, scaling), curved = part.indexed, part.gammas > 0
    rows, straight = index.rows(), part.weights * ~curved
    vectors = matmul(np.einsum("d,dkr->kr", straight, part.coefficients), rows)
    intercept = np.einsum("d,dk->k", straight, part.intercepts)
    if not curved.any():
        return [_linear_part(part, vectors, scaling, intercept)]
    landmarks = draw_landmarks(rows, blends, groups, seed)
    lowest = landmarks.min(axis=0, initial=0)
    step = max(float((landmarks - lowest).max(initial=0)), 1e-6 * np.sqrt(index.squared_lengths.mean())) / LEVELS
    levels = np.rint((landmarks - lowest) / step)
    likeness = Likeness(rows, groups, Kernels(index, part.products), lowest + step * levels, strangers)
    lines, terms = zip(*map(likeness.fit, part.gammas[curved], part.coefficients[curved]))
    vectors += np.einsum("d,dkj->kj", part.weights[curved], terms)
    intercepts = np.array([line.intercept for line in lines]) + part.intercepts[curved]
    kernels = LandmarkKernels(
        view=part.view,
        gammas=part.gammas[curved] * step**2,
        weights=part.weights[curved],
        coefficients=np.array([line.coefficients for line in lines]),
        intercepts=intercepts,
        centre=scaling.centre + np.divide(lowest, scaling.scale, out=np.zeros_like(lowest), where=scaling.scale > 0),
        scale=scaling.scale / step,
        landmarks=levels.astype(np.uint8),
    )
    return [kernels, _linear_part(part, vectors, scaling, intercept)]


def without_rows(mixture: Mixture, groups: np.ndarray, seed: int, n_threads: int) -> Mixture:
    """`groups` are those of the stored rows."""
    assert mixture.rows is not None
    kernels, blends = [part for part in mixture.parts if isinstance(part, KernelRidge)], []
    if curved := [part for part in kernels if part.gammas.any()]:
        # Every view blends the same rows. Means that overlapped could be solved for them.
        heaviest = max(curved, key=lambda part: part.weights[part.gammas > 0].sum())
        blends = choose_blends(Kernels(heaviest.indexed[0], heaviest.products).distances, mixture.rows.labels, groups)
    row_weights = np.ones(len(groups)) if mixture.rows.weights is None else mixture.rows.weights
    strangers = draw_strangers(row_weights, blends, seed)
    distilled = iter(
        share_out([partial(_distil, part, blends, strangers, groups, seed) for part in kernels], n_threads)
    )
    parts = [next(distilled) if isinstance(part, KernelRidge) else [part] for part in mixture.parts]
    return replace(mixture, parts=tuple(part for own in parts for part in own), rows=None)
