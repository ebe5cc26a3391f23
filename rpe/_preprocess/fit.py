"""Fits the input stage."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._preprocess.batches.fit import correct_batches
from rpe._preprocess.batches.model import UnknownBatch
from rpe._preprocess.counts.fit import fit_proportions
from rpe._preprocess.filling.fit import fit_filler, fit_imputer
from rpe._preprocess.filling.model import Imputer
from rpe._preprocess.step import Step
from rpe._training.data import Training
from rpe._training.splits import evenly_replicated


class StageSettings(NamedTuple):
    """The estimator's arguments that shape the stage. Batches come with the data."""

    missing: str
    counts: bool = False


class Staged(NamedTuple):
    """Training rows that have passed through the stage."""

    data: Training
    first_steps: tuple[Step, ...]  # all but the one that fills
    imputer: Imputer | None
    before_filling: Training

    def steps(self, importances: np.ndarray | None, n_threads: int) -> tuple[Step, ...]:
        """The step that fills gaps needs the importances of the classifier that was fitted to `data`."""
        if self.imputer is None:
            return self.first_steps
        assert importances is not None
        return (*self.first_steps, fit_filler(self.imputer, self.before_filling, importances, n_threads))


def through_stage(data: Training, settings: StageSettings, n_threads: int) -> Staged:
    """No step adds a clue to a row's label, so any of the rows may be held out afterwards."""
    steps: list[Step] = []
    fills = settings.missing != "refuse"
    if settings.counts:
        proportions, X = fit_proportions(data.X, fills, data.y)
        steps, data = [proportions], replace(data, X=X)
    if data.batches is not None:
        steps, data = [*steps, UnknownBatch()], correct_batches(data)
    if not fills:
        return Staged(data, tuple(steps), None, data)
    rows = evenly_replicated(data)
    small = settings.missing == "auto" and Matrix(data.X).first_nonfinite() is None
    imputer = fit_imputer(data.X if len(rows) == len(data.y) else data.X[rows], n_threads, small, data.group_of[rows])
    filled = replace(data, X=imputer.fill(data.X, n_threads).rows, unfilled=data.with_gaps)
    return Staged(filled, tuple(steps), imputer, data)
