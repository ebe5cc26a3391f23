"""The columns that a mixture reads, and the training rows that it may hold."""

import sys

import numpy as np

from rpe._core.common.loops import PACK
from rpe._core.common.matrix import Matrix
from rpe._core.mixture.comparison import Landmarks
from rpe._core.mixture.rowwise import rescaled
from rpe._inputs.table import Data, dense_columns
from rpe._scoring.packs import count_packs
from rpe._scoring.record import Record, aligned_empty, cached_property
from rpe._scoring.scaling import FARTHEST, Scaling
from rpe._scoring.scorer import score_rows


class KeptColumns(Record):
    """The columns that views start from."""

    columns: np.ndarray | None  # None for all
    unit: float  # a power of two that brings the training values within 1 of zero

    def count(self, n_features: int) -> int:
        return n_features if self.columns is None else len(self.columns)

    def rescale(self, selected: np.ndarray) -> np.ndarray:
        return rescaled(selected, min(FARTHEST / self.unit, sys.float_info.max), self.unit)

    def read(self, X: Data) -> np.ndarray:
        return self.rescale(dense_columns(X, self.columns))


class StoredRows(Record):
    """The kept columns of the training rows, or of a sample of them, held once for all parts."""

    values: np.ndarray  # in the caller's units, and in the narrowest dtype that loses nothing
    labels: np.ndarray  # class numbers
    kept: KeptColumns
    weights: np.ndarray | None = None  # in the columns' means and spreads; None if equal

    def read(self) -> np.ndarray:
        return self.kept.rescale(self.values.astype(np.float64))

    @cached_property
    def mean(self) -> np.ndarray:
        return self.read().mean(axis=0)


def index_landmarks(rows: np.ndarray, scaling: Scaling) -> Landmarks:
    packs = aligned_empty((count_packs(len(rows)), rows.shape[1], PACK), np.float32)
    return Landmarks(rows=Matrix(rows), centre=scaling.centre, scale=scaling.scale, packs=packs)


def compare(landmarks: Landmarks, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' products with the landmarks, and their own squared lengths as a column."""
    both = score_rows(landmarks.compare, rows, landmarks.n_rows + 1, landmarks.n_rows * rows.shape[1], n_jobs=1)
    return both[:, :-1], both[:, -1:]
