"""What a mixture is made of."""

from dataclasses import dataclass

import numpy as np

from rpe._models.ensemble.ensemble import Ensemble
from rpe._models.mixture.views import View
from rpe._models.record import Record
from rpe._tables.table import Data


@dataclass(frozen=True, eq=False)
class Part(Record):
    view: View
    weight: float

    @property
    def n_rows(self) -> int:
        """The training rows that each scored row is compared with."""
        return 0

    def class_scores(self, seen: Data, n_jobs: int | None) -> np.ndarray:
        """[row, class], before the weight, for rows as the view gives them."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class EnsemblePart(Part):
    """Scores by an ensemble's vote shares."""

    ensemble: Ensemble

    def prepare(self) -> None:
        self.ensemble.prepare()

    def class_scores(self, seen: Data, n_jobs: int | None) -> np.ndarray:
        return self.ensemble.shares(seen, n_jobs)
