"""What every view provides."""

from dataclasses import dataclass

import numpy as np

from rpe._models.record import Record


@dataclass(frozen=True, eq=False)
class View(Record):
    """A function of one row, learnt without labels. It starts from the mixture's kept columns."""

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
