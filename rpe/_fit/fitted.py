"""What every fit returns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rpe._models.guard import Guard
from rpe._models.population import Population
from rpe._models.scorer import Scorer
from rpe._models.sets import Sets
from rpe._models.stage.step import Step
from rpe._models.typicality.typicality import Typicality


class HeldOut(NamedTuple):
    """The scores of the training rows, each from a fit that did not see the row's group."""

    scores: np.ndarray  # [row, class]: the mixture's probabilities, or an ensemble's vote shares
    accuracy: float

    @classmethod
    def of(cls, probabilities: np.ndarray, y: np.ndarray) -> "HeldOut":
        return cls(probabilities, float((probabilities.argmax(axis=1) == y).mean()))


class Fitted(NamedTuple):
    scorer: Scorer
    held_out: HeldOut | None = None
    importances: Callable[[], np.ndarray] | None = None  # of the scorer's columns; computed only when they are needed
    steps: tuple[Step, ...] = ()  # of the input stage, which `_fit.stage` adds
    typicality: Typicality | None = None  # of the scorer's columns, before they are filled
    sets: Sets | None = None
    population: Population | None = None
    guard: Guard | None = None
    columns: np.ndarray | None = None  # those of the caller's that the stage takes, if it is a panel
