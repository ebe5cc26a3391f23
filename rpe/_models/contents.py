"""All that an `rpe.Model` holds."""

from dataclasses import dataclass

import numpy as np

from rpe._models.filler import Filler
from rpe._models.record import Record
from rpe._models.scorer import Scorer


@dataclass(frozen=True, eq=False)
class Contents(Record):
    scorer: Scorer
    classes: np.ndarray
    feature_names: list[str] | None
    filler: Filler | None  # None if gaps are refused
    metadata: str  # JSON
