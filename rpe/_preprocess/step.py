"""What every step of the input stage provides."""

from typing import ClassVar, NamedTuple

import numpy as np

from rpe._inputs.table import Data
from rpe._scoring.record import Record


class Trust(NamedTuple):
    """How much of some rows' evidence counts. A logit is the log prior plus the evidence."""

    share: np.ndarray  # [row, 1]: from 1 for a sound row to 0 for one that tells nothing
    log_priors: np.ndarray

    def temper(self, scores: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """Moves each row's scores toward those of the class priors."""
        return self.share * scores + (1 - self.share) * priors


class Rows(NamedTuple):
    """Some rows on their way to the scorer."""

    values: Data
    trust: Trust | None = None  # None if every row is sound
    completeness: np.ndarray | float = 1.0  # the fraction of each row's values that were given, and not imputed


class Step(Record):
    """A function of one row, which both fitting and scoring apply."""

    #: Whether it imputes missing values. A stage with no such step refuses them.
    fills: ClassVar[bool] = False
    #: Whether it gives dense rows for sparse ones, so that few may be taken at a time.
    makes_dense: ClassVar[bool] = False

    def check(self, given: Data, names: list[str] | None, first_row: int) -> None:
        """Refuses a cell of the caller's that this step cannot take, by its place."""

    def width(self, n_columns: int) -> int:
        """The number of columns that it gives, for the number that it takes."""
        return n_columns

    def apply(self, rows: Rows, n_jobs: int | None) -> Rows:
        """It must not write to `rows`, which may be the caller's. No row's result may depend on another row."""
        raise NotImplementedError

    def apply_keeping_gaps(self, rows: Rows, n_jobs: int | None) -> Rows:
        """As `apply`, but what was missing stays missing. Typicality takes its rows this way."""
        return self.apply(rows, n_jobs)

    def carry_back(self, contributions: np.ndarray, before: Rows, after: Rows) -> np.ndarray:
        """Turns contributions[row, output, column] of the columns that it gave into those of the columns that it took.

        This default suits a step that treats each column alone.
        """
        return contributions
