"""What every view provides."""

from typing import ClassVar

import numpy as np

from rpe._scoring.fields import Fields, State
from rpe._scoring.record import Record


class View(Record):
    """A function of one row, learnt without labels. It starts from the mixture's kept columns."""

    #: Its name in a model file. With underscores for spaces, it is also that of its own file, where loading finds it.
    saved_as: ClassVar[str]
    #: Whether making it takes far longer than fitting a kernel to it.
    is_costly: ClassVar[bool] = False

    @classmethod
    def read_fields(cls, fields: Fields, n_kept: int) -> State:
        """Checks its saved fields, which have the names of its own."""
        return {}

    @property
    def name(self) -> str:
        """As ``ensembles_`` shows it."""
        raise NotImplementedError

    @property
    def standardised(self) -> bool:
        """Whether parts scale each of the view's columns to unit variance."""
        return False

    def width(self, n_kept: int) -> int:
        """The columns that `transform` gives."""
        return n_kept

    def cost(self, n_kept: int) -> float:
        """Multiply-adds of the same duration, for a row."""
        return 20 * n_kept

    def transform(self, rows: np.ndarray) -> np.ndarray:
        """A C-ordered float64 array. No row's result may depend on another row."""
        raise NotImplementedError

    def attribute(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """Splits slopes[row, output] @ (transform(row) - transform(baseline)) among [row, output, kept column].

        `baseline` is an array of one row. This default suits a view that treats each column alone.
        """
        return slopes * (self.transform(rows) - self.transform(baseline))[:, None]

    def attribute_roughly(self, rows: np.ndarray, baseline: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """As `attribute`, but it need only be right on average over the rows."""
        return self.attribute(rows, baseline, slopes)
