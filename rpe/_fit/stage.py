"""Fits the input stage, and the classifier behind it on the rows that the stage gives."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._fit.batches import correct_batches
from rpe._fit.data import Training
from rpe._fit.filler import fit_filler, fit_imputer
from rpe._fit.fitted import Fitted
from rpe._fit.guard import fit_guard
from rpe._fit.proportions import fit_proportions
from rpe._fit.splits import evenly_replicated
from rpe._models.stage.batch import UnknownBatch
from rpe._models.stage.step import Step


class StageSettings(NamedTuple):
    """The estimator's arguments that shape the stage. Batches come with the data."""

    missing: str
    counts: bool = False


class Staged(NamedTuple):
    """Training rows that have passed through the stage."""

    data: Training
    steps: tuple[Step, ...]  # all but the one that fills
    filler: Callable[[np.ndarray], Step] | None  # makes that one, from the classifier's importances


def through_stage(data: Training, settings: StageSettings, n_threads: int) -> Staged:
    """No step adds a clue to a row's label, so any of the rows may be held out afterwards."""
    steps: list[Step] = []
    fills = settings.missing != "refuse"
    if settings.counts:
        proportions, X = fit_proportions(data.X, fills, data.y)
        steps, data = [proportions], replace(data, X=X)
    if data.batches is not None:
        steps, data = [*steps, UnknownBatch()], replace(data, X=correct_batches(data.X, data.batches, data.group_of))
    if not fills:
        return Staged(data, tuple(steps), None)
    rows = evenly_replicated(data)
    small = settings.missing == "auto" and Matrix(data.X).first_nonfinite() is None
    imputer = fit_imputer(data.X if len(rows) == len(data.y) else data.X[rows], n_threads, small)
    filled = replace(data, X=imputer.fill(data.X, n_threads).rows, unfilled=data.with_gaps)
    return Staged(filled, tuple(steps), partial(fit_filler, imputer, data, n_jobs=n_threads))


def fit_with_stage(
    data: Training, fit: Callable[[Training], Fitted], settings: StageSettings, n_threads: int
) -> Fitted:
    data, steps, filler = through_stage(data, settings, n_threads)
    fitted = fit(data)
    if fitted.scorer.gives_logits:
        fitted = fitted._replace(guard=fit_guard(data))
    if filler is None:
        return fitted._replace(steps=steps)
    assert fitted.importances is not None
    return fitted._replace(steps=(*steps, filler(fitted.importances())))
