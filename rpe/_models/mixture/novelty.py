"""Typicality: a conformal p-value for the hypothesis that a row is like the training rows.

The training rows are split into folds, and each row is measured by gauges that were built without its fold. A new row
is measured by one fold's gauges too, so the two are compared on equal terms. The p-value is (1 + the training rows
that are at least as unusual) / (n + 1), with a group counting as one row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rpe._core.common import algebra
from rpe._core.mixture.comparison import Landmarks
from rpe._models.mixture.rows import StoredRows, compare, index_landmarks
from rpe._models.mixture.views.columnwise import Standardised
from rpe._models.mixture.views.normalised import Shape
from rpe._models.record import Record
from rpe._models.scaling import Scaling
from rpe._parallel import new_flags

#: There is one gauge for each.
VIEWS = (Standardised(), Shape())
N_MEASURES = 3
#: In units of the rows' mean squared length.
RIDGE = 0.001
#: Deviations on either side of a measure's usual value, within which a row is ordinary.
ORDINARY = 2.0
#: A floor on the usual share of a row's values that are given.
LEAST_COMPLETE = 0.25


@dataclass(frozen=True, eq=False)
class Gauge(Record):
    """Three measures of z = (x - centre) * scale, through its products k with some vectors.

    The first is its distance from their span, z'z - k' precision k: ridge regression's predictive variance. The second
    is the squared distance of its ridge scores, readout @ k + priors, from the nearest class indicator. The third
    is z'z.
    """

    centre: np.ndarray
    scale: np.ndarray
    vectors: np.ndarray  # float32
    precision: np.ndarray
    readout: np.ndarray  # [class, vector]
    priors: np.ndarray

    @classmethod
    def from_rows(cls, seen: np.ndarray, Y: np.ndarray, standardise: bool) -> Self:
        """The vectors are the rows themselves. Y holds their class indicators."""
        scaling = Scaling.of(seen, standardise)
        landmarks = index_landmarks(seen, scaling)
        gram, identity = landmarks.gram(new_flags()), np.eye(len(seen))
        factor = algebra.cholesky(gram + (RIDGE * gram.diagonal().mean() + 1e-100) * identity)
        assert factor is not None
        precision, priors = algebra.solve(factor, identity), Y.mean(axis=0)
        readout = algebra.matmul((Y - priors).T, precision)
        return cls(scaling.centre, scaling.scale, landmarks.rows().astype(np.float32), precision, readout, priors)

    @cached_property
    def _landmarks(self) -> Landmarks:
        width = len(self.centre)
        return index_landmarks(self.vectors.astype(np.float64), Scaling(np.zeros(width), np.ones(width)))

    def measure(self, seen: np.ndarray) -> np.ndarray:
        """The logarithms of the measures, as [row, measure]."""
        products, lengths = compare(self._landmarks, Scaling(self.centre, self.scale).apply(seen))
        products = products.copy()
        with np.errstate(all="ignore"):
            from_span = lengths[:, 0] - (algebra.row_dots(products, self.precision) * products).sum(axis=1)
            scores = algebra.row_dots(products, self.readout) + self.priors
            from_class = (scores * scores).sum(axis=1) - 2 * scores.max(axis=1) + 1
            measures = np.column_stack([from_span, from_class + 1e-3, lengths[:, 0]])
        return np.log(np.fmax(np.fmin(measures, 1e300), 1e-30))


def measure(gauges: tuple[Gauge, ...], by_view: list[np.ndarray]) -> np.ndarray:
    """[row, view, measure]"""
    return np.stack([gauge.measure(seen) for gauge, seen in zip(gauges, by_view)], axis=1)


def allow_for_gaps(measures: np.ndarray, completeness: np.ndarray, usual: float) -> np.ndarray:
    """A filled value has no noise of its own, so a row with fewer gaps than is usual would seem far away."""
    return measures - np.log(np.maximum(completeness / usual, 1))[:, None, None] * [1, 0, 1]


class Norms(NamedTuple):
    """The mean and deviation of each [view, measure] among held-out rows."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, measures: np.ndarray) -> "Norms":
        """From quantiles, which one wild training row does not move."""
        low, middle, high = np.quantile(measures, [0.16, 0.5, 0.84], axis=0)
        return cls(middle, np.maximum((high - low) / 2, 1e-3))

    def unusualness(self, measures: np.ndarray) -> np.ndarray:
        """A row can also be too near the span, as a blank one may be. Length counts only once it is extreme."""
        from_span, from_class, length = np.moveaxis((measures - self.mean) / self.deviation, 2, 0)
        terms = (
            np.abs(from_span + ORDINARY) + np.maximum(from_class + ORDINARY, 0) + 2 * np.maximum(length - ORDINARY, 0)
        )
        return terms.sum(axis=1)


@dataclass(frozen=True, eq=False)
class Reference(Record):
    gauges: tuple[Gauge, ...]
    norms: Norms
    held_out: np.ndarray  # the training rows' unusualness, increasing
    weights: np.ndarray  # of those rows; a group's sum to 1
    usual_completeness: float

    @classmethod
    def build(
        cls,
        rows: np.ndarray,
        labels: np.ndarray,
        folds: np.ndarray,
        weights: np.ndarray,
        completeness: np.ndarray,
        make_gauge: Callable[[np.ndarray, np.ndarray, bool], Gauge],
    ) -> Self:
        by_view, Y = [view.transform(rows) for view in VIEWS], np.eye(labels.max() + 1)[labels]
        measures = np.empty((len(rows), len(VIEWS), N_MEASURES))
        for held in (folds == fold for fold in np.unique(folds)):
            gauges = tuple(make_gauge(seen[~held], Y[~held], view.standardised) for view, seen in zip(VIEWS, by_view))
            measures[held] = measure(gauges, [seen[held] for seen in by_view])
        usual = max(float(np.median(completeness)), LEAST_COMPLETE)
        measures = allow_for_gaps(measures, completeness, usual)
        norms = Norms.of(measures)
        unusualness = norms.unusualness(measures)
        order = np.argsort(unusualness, kind="stable")
        return cls(gauges, norms, unusualness[order], weights[order], usual)

    def measure(self, rows: np.ndarray) -> np.ndarray:
        return measure(self.gauges, [view.transform(rows) for view in VIEWS])

    def p_values(self, measures: np.ndarray, completeness: np.ndarray) -> np.ndarray:
        unusualness = self.norms.unusualness(allow_for_gaps(measures, completeness, self.usual_completeness))
        tails = np.append(np.cumsum(self.weights[::-1])[::-1], 0)
        return (1 + tails[np.searchsorted(self.held_out, unusualness - 1e-9)]) / (1 + tails[0])


@dataclass(frozen=True, eq=False)
class ReferenceFromRows(Record):
    """Builds the reference from the stored rows when it is first asked for, and so adds little to a file."""

    rows: StoredRows
    folds: np.ndarray  # of each row; there are at least two
    weights: np.ndarray
    completeness: np.ndarray

    @cached_property
    def built(self) -> Reference:
        rows = self.rows
        return Reference.build(rows.read(), rows.labels, self.folds, self.weights, self.completeness, Gauge.from_rows)


Novelty = Reference | ReferenceFromRows
