"""Takes the evidence away from a row that is blank, flat or in other units, by its size and spread."""

from dataclasses import dataclass

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.typicality.extent import all_within, extents
from rpe._models.record import Record
from rpe._models.stage.step import Rows, Trust

#: Trust falls from 1 at a bound to 0 at this factor beyond it. A sudden fall would let rounding decide a row's fate.
FADE = 2.0


@dataclass(frozen=True, eq=False)
class Guard(Record):
    """Bounds on the rows as the scorer takes them, well beyond those of training."""

    length: int  # of a channel; a table's row is one channel
    least_size: float
    most_size: float
    least_spread: float
    log_priors: np.ndarray

    def apply(self, rows: Rows) -> Rows:
        matrix = Matrix(rows.values)
        if all_within(matrix, self.length, self.least_size, self.most_size, self.least_spread):
            return rows
        sizes, spreads = extents(matrix, self.length)
        # Imputed values lie near their columns' means, so they make a row smaller and flatter than it is.
        least_size, least_spread = self.least_size * rows.completeness, self.least_spread * rows.completeness
        with np.errstate(all="ignore"):
            excess = np.fmax(np.fmax(least_size / sizes, sizes / self.most_size), least_spread / spreads)
        share = (1 - np.log(np.fmin(np.fmax(excess, 1), FADE)) / np.log(FADE))[:, None]
        return rows._replace(trust=Trust(share if rows.trust is None else share * rows.trust.share, self.log_priors))
