"""What every fit returns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rpe._preprocess.batches.population import Population
from rpe._preprocess.step import Step
from rpe._scoring.scorer import Scorer
from rpe._uncertainty.drift.model import Baseline
from rpe._uncertainty.guard import Guard
from rpe._uncertainty.sets import Sets
from rpe._uncertainty.typicality.model import Typicality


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
    steps: tuple[Step, ...] = ()  # of the input stage
    columns: np.ndarray | None = None  # those of the caller's that the stage takes, if it is a panel
    guard: Guard | None = None
    sets: Sets | None = None
    typicality: Typicality | None = None  # of the scorer's columns, before they are filled
    baseline: Baseline | None = None  # likewise, for `drift`
    population: Population | None = None
    importances: np.ndarray | None = None  # of the scorer's columns, unless the scorer can work them out
    report: Sequence[dict[str, Any]] = ()  # a mixture's members, as ``ensembles_`` lists them
