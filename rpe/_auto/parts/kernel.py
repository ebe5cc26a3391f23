"""Kernel discriminants: ridge regression of class indicators on infinitely many random projections."""

from dataclasses import replace

import numpy as np

from rpe._auto.parts.part import SCORE_LIMIT, LinearPart, Part, of_outputs, slope_of_limit
from rpe._auto.rows import StoredRows, compare, index_landmarks
from rpe._auto.views.view import View
from rpe._core.common.algebra import matmul, row_dots
from rpe._core.mixture.comparison import Discriminants, Landmarks
from rpe._inputs.table import Data
from rpe._scoring.explanation import secant
from rpe._scoring.record import cached_property
from rpe._scoring.scaling import Scaling
from rpe._scoring.scorer import score_rows

#: No kernel value is below exp(-LEAST_LOG), so that no product of two is a subnormal number, which would be slow.
LEAST_LOG = 150


def squared_distances(
    products: np.ndarray, lengths: np.ndarray, landmark_lengths: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    distances = np.multiply(products, -2, out=out)
    distances += lengths
    distances += landmark_lengths
    return np.maximum(distances, 0, out=distances)


def gaussian(distances: np.ndarray, gamma: float, out: np.ndarray | None = None) -> np.ndarray:
    values = np.minimum(distances, LEAST_LOG / gamma, out=out, dtype=np.float64)
    values *= -gamma
    return np.exp(values, out=values)


def kernel_values(products: np.ndarray, distances: np.ndarray, gamma: float) -> np.ndarray:
    """The Gaussian kernel or, for gamma = 0, the linear one."""
    return gaussian(distances, gamma) if gamma else products


def as_linear_part(view: View, vectors: np.ndarray, scaling: Scaling, intercept: np.ndarray) -> LinearPart:
    """From coefficients [class, column] for the view's scaled columns."""
    with np.errstate(all="ignore"):
        vectors = np.nan_to_num(vectors * scaling.scale)
        at_centre = np.nan_to_num(row_dots(scaling.centre[None], vectors)[0])
    return LinearPart(view=view, weight=1.0, coefficients=vectors, intercept=intercept - at_centre)


class KernelSum(Part):
    """A weighted sum of discriminants on the same landmarks."""

    gammas: np.ndarray
    weights: np.ndarray
    coefficients: np.ndarray  # [discriminant, class, row]
    intercepts: np.ndarray

    def members(self) -> list[Part]:
        fields = ("gammas", "weights", "coefficients", "intercepts")
        return [replace(self, **{name: getattr(self, name)[[i]] for name in fields}) for i in range(len(self.gammas))]


class KernelPart(KernelSum):
    """Scores and explains rows. A subclass says where the landmarks are."""

    def index(self) -> tuple[Landmarks, Scaling]:
        """The landmarks, and the scaling under which a view's row is compared with them."""
        raise NotImplementedError

    @cached_property
    def indexed(self) -> tuple[Landmarks, Scaling]:
        return self.index()

    @cached_property
    def _linear(self) -> LinearPart | None:
        """A faster equal, if there is no Gaussian kernel."""
        if self.gammas.tolist() != [0]:
            return None
        landmarks, scaling = self.index()
        part = as_linear_part(self.view, matmul(self.coefficients[0], landmarks.rows()), scaling, self.intercepts[0])
        return replace(part, weight=self.weights[0])

    @cached_property
    def _discriminants(self) -> Discriminants:
        return Discriminants(
            self.indexed[0],
            gammas=self.gammas,
            weights=self.weights,
            coefficients=self.coefficients,
            intercepts=self.intercepts,
            limit=SCORE_LIMIT,
        )

    @cached_property
    def _landmark_rows(self) -> np.ndarray:
        return self.indexed[0].rows()

    def prepare(self) -> None:
        _ = self._linear or self._discriminants

    @cached_property
    def cost(self) -> float:
        if self._linear:
            return self._linear.cost
        return self.coefficients.shape[2] * len(self.indexed[1].centre) + self.coefficients.size

    def class_scores(self, seen: Data) -> np.ndarray:
        if self._linear:
            return self._linear.class_scores(seen)
        return score_rows(self._discriminants.score, seen, self.intercepts.shape[1], self.cost, n_jobs=1)

    def slopes(self, seen: np.ndarray, baseline: np.ndarray, toward: np.ndarray | None = None) -> np.ndarray:
        """With r a landmark, its squared distance changes by (z + z0 - 2 r) (z - z0), and its product by r (z - z0)."""
        if self._linear:
            return self._linear.slopes(seen, baseline, toward)
        (landmarks, scaling), both = self.indexed, np.concatenate([baseline, seen])
        products, lengths = compare(landmarks, both)
        products, distances = products.copy(), squared_distances(products, lengths, landmarks.squared_lengths)
        by_distance = by_product = np.zeros((1, 1, products.shape[1]))  # the outputs' slopes, for each landmark
        for gamma, weight, coefficients, intercept in zip(
            self.gammas, self.weights, self.coefficients, self.intercepts
        ):
            values = kernel_values(products, distances, gamma)
            scores = row_dots(values, coefficients) + intercept
            pulls = of_outputs(weight * slope_of_limit(scores[1:], scores[:1]), coefficients, toward)
            if gamma:
                steepness = secant(values[1:] - values[:1], distances[1:] - distances[:1], -gamma * values[:1])
                by_distance = by_distance + pulls * steepness[:, None]
            else:
                by_product = by_product + pulls
        slopes = matmul((by_product - 2 * by_distance).reshape(-1, products.shape[1]), self._landmark_rows)
        slopes = slopes.reshape(len(seen), -1, seen.shape[1])
        slopes += by_distance.sum(axis=2, keepdims=True) * (scaling.apply(seen) + scaling.apply(baseline))[:, None]
        slopes *= scaling.scale
        return slopes


class KernelRidge(KernelPart):
    """Its landmarks are the stored rows, as the view gives them."""

    rows: StoredRows
    # Those rows as the view gives them, and their products once scaled, if the fit still has them. Neither is saved.
    viewed: np.ndarray | None = None
    products: np.ndarray | None = None

    def index(self) -> tuple[Landmarks, Scaling]:
        seen = self.view.transform(self.rows.read()) if self.viewed is None else self.viewed
        scaling = Scaling.of(seen, self.view.standardised, self.rows.weights)
        return index_landmarks(seen, scaling), scaling


class LandmarkKernels(KernelPart):
    """It has landmarks of its own, which are not training rows."""

    centre: np.ndarray
    scale: np.ndarray
    landmarks: np.ndarray  # [landmark, view's column], uint8, in the units of (x - centre) * scale

    def index(self) -> tuple[Landmarks, Scaling]:
        offsets = np.divide(self.landmarks, self.scale, out=np.zeros(self.landmarks.shape), where=self.scale > 0)
        scaling = Scaling(self.centre, self.scale)
        return index_landmarks(self.centre + offsets, scaling), scaling
