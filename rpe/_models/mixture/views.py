"""The forms in which the mixture's parts see a row."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from rpe._models.record import Record
from rpe._tables.table import Data, is_sparse


@dataclass(frozen=True, eq=False)
class KeptColumns(Record):
    """The columns that views start from, made dense."""

    columns: np.ndarray
    unit: float  # a power of two that brings the training values within 1 of zero

    def read(self, X: Data) -> np.ndarray:
        rows = X[:, self.columns].toarray() if is_sparse(X) else X.take(self.columns, axis=1)
        limit = min(1e100 / self.unit, np.finfo(float).max)
        return np.ascontiguousarray(rows.clip(-limit, limit) * self.unit)


@dataclass(frozen=True, eq=False)
class View(Record):
    name: ClassVar[str]
    #: Whether parts scale each of the view's columns to unit variance.
    standardised: ClassVar[bool] = False
    #: Whether `transform` takes X itself, in place of its kept columns.
    reads_every_column: ClassVar[bool] = False

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        return cls()

    def transform(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def of(self, X: Data, kept: KeptColumns) -> Data:
        return self.transform(X if self.reads_every_column else kept.read(X))


class Raw(View):
    """The kept columns in their own units."""

    name = "raw"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows


class Standardised(Raw):
    name = "standardised"
    standardised = True


class EveryColumn(Standardised):
    name = "all"
    reads_every_column = True


@dataclass(frozen=True, eq=False)
class Clipped(View):
    """Held within each column's usual range."""

    name = "clipped"
    standardised = True
    #: The share of training rows beyond each bound.
    TAIL: ClassVar[float] = 0.02

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> Self:
        least, lower, upper, most = np.quantile(rows, [0, cls.TAIL, 1 - cls.TAIL, 1], axis=0)
        # A column that is nearly always one value says all it has to say in its exceptions.
        single = lower == upper
        return cls(np.asarray(np.where(single, least, lower)), np.asarray(np.where(single, most, upper)))

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return rows.clip(self.lower, self.upper)


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    lengths = np.sqrt((rows * rows).sum(axis=1, keepdims=True))
    return rows / np.where(lengths > 0, lengths, 1)


class Root(View):
    """Signed square roots, of unit length: for counts and intensities."""

    name = "root"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return _unit_rows(np.copysign(np.sqrt(np.abs(rows)), rows))


class Shape(View):
    """Centred on its own mean, of unit length: for spectra, images and signals whose level and gain say little."""

    name = "shape"

    def transform(self, rows: np.ndarray) -> np.ndarray:
        return _unit_rows(rows - rows.mean(axis=1, keepdims=True))
