"""A measured value and its interval."""

import math
from dataclasses import dataclass

from rpe._evaluation.stored import Stored


@dataclass(frozen=True)
class Estimate(Stored):
    """A value with its 95 % interval."""

    __module__ = "rpe"

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "undefined" if math.isnan(self.value) else f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


#: Of a measure that these rows cannot give, such as the recall of a class that they lack.
UNDEFINED = Estimate(math.nan, math.nan, math.nan)
