"""The typicality of a model of format 2 that stores no rows."""

import numpy as np

from rpe._auto.rows import KeptColumns, compare, index_landmarks
from rpe._auto.views.shape import Shape
from rpe._core.common.algebra import row_dots
from rpe._core.mixture.comparison import Landmarks
from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._preprocess.filling.model import Imputer
from rpe._scoring.record import ReadOnly, Record, cached_property
from rpe._scoring.scaling import Scaling
from rpe._scoring.scorer import by_chunks
from rpe._uncertainty.ranks import Ranks

#: The shape of a row's measures: three of the row itself, and three of its shape.
MEASURES = (2, 3)
#: Deviations on either side of a measure's usual value, within which a row is ordinary.
ORDINARY = 2.0
CHUNK_ROWS = 96


class LegacySubspace(Record):
    """Three measures of z = (x - centre) * scale, through its products k with some vectors.

    The first is its distance from their span, z'z - k' precision k. The second is the squared distance of its ridge
    scores, readout @ k + priors, from the nearest class indicator. The third is z'z.
    """

    centre: np.ndarray
    scale: np.ndarray
    vectors: np.ndarray  # float32
    precision: np.ndarray
    readout: np.ndarray  # [class, vector]
    priors: np.ndarray

    @cached_property
    def _landmarks(self) -> Landmarks:
        width = len(self.centre)
        return index_landmarks(self.vectors.astype(np.float64), Scaling(np.zeros(width), np.ones(width)))

    def measure(self, rows: np.ndarray) -> np.ndarray:
        """The logarithms of the measures, as [row, measure]."""
        products, lengths = compare(self._landmarks, Scaling(self.centre, self.scale).apply(rows))
        products = products.copy()
        with np.errstate(all="ignore"):
            from_span = lengths[:, 0] - (row_dots(products, self.precision) * products).sum(axis=1)
            scores = row_dots(products, self.readout) + self.priors
            from_class = (scores * scores).sum(axis=1) - 2 * scores.max(axis=1) + 1
            measures = np.column_stack([from_span, from_class + 1e-3, lengths[:, 0]])
        return np.log(np.fmax(np.fmin(measures, 1e300), 1e-30))


def _completeness(X: Data, varies: np.ndarray) -> np.ndarray:
    """The fraction of the varying columns that each row has a value for."""
    if is_sparse(X):
        n_gaps = np.diff(np.append(0, np.cumsum(np.isnan(X.data) & varies[X.indices]))[X.indptr])
    else:
        n_gaps = np.count_nonzero(np.isnan(X) & varies, axis=1)
    return 1 - n_gaps / max(np.count_nonzero(varies), 1)


class LegacyTypicality(ReadOnly):
    """That of a model without stored rows. There is nothing to fit a new one from, so it keeps its p-values."""

    imputer: Imputer | None  # the input stage's
    kept: KeptColumns  # the mixture's
    subspaces: tuple[LegacySubspace, ...]  # of the row, and of its shape
    mean: np.ndarray  # of each measure among held-out rows
    deviation: np.ndarray
    ranks: Ranks
    usual_completeness: float

    def _scores(self, X: Data) -> np.ndarray:
        rows = self.kept.read(X if self.imputer is None else self.imputer.fill(X, 1).rows)
        measures = np.stack([self.subspaces[0].measure(rows), self.subspaces[1].measure(Shape().transform(rows))], 1)
        if self.imputer is not None:  # an imputed value has no noise, so a row with few gaps would seem far away
            excess = np.maximum(_completeness(X, self.imputer.deviation > 0) / self.usual_completeness, 1)
            measures -= np.log(excess)[:, None, None] * [1, 0, 1]
        from_span, from_class, length = np.moveaxis((measures - self.mean) / self.deviation, 2, 0)
        terms = np.abs(from_span + ORDINARY) + np.maximum(from_class + ORDINARY, 0)
        return (terms + 2 * np.maximum(length - ORDINARY, 0)).sum(axis=1)

    def p_values(self, X: Data, n_jobs: int | None) -> np.ndarray:
        cost = sum(each.vectors.size for each in self.subspaces)
        return self.ranks.p_values(by_chunks(self._scores, X, (), CHUNK_ROWS, cost, n_jobs))
