"""Fits the input stage, and the classifier behind it on the rows that the stage gives."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from rpe._core.common.matrix import Matrix
from rpe._fit.batches import correct_batches
from rpe._fit.data import Training
from rpe._fit.filler import fit_filler, fit_imputer
from rpe._fit.fitted import Fitted
from rpe._fit.proportions import fit_proportions
from rpe._models.stage.batch import UnknownBatch
from rpe._models.stage.step import Step
from rpe._tables.table import Data


class StageSettings(NamedTuple):
    """The estimator's arguments that shape the stage. Batches come with the data."""

    missing: str
    counts: bool = False


def _fills(X: Data, missing: str) -> bool:
    return missing == "fill" or (missing == "auto" and Matrix(X).first_nonfinite() is not None)


def fit_with_stage(
    data: Training, fit: Callable[[Training], Fitted], settings: StageSettings, n_threads: int
) -> Fitted:
    """No step sees a label, so `fit` may hold out any of the rows that it is given."""
    steps: list[Step] = []
    fills = _fills(data.X, settings.missing)
    if settings.counts:
        proportions, X = fit_proportions(data.X, fills)
        steps, data = [proportions], replace(data, X=X)
    if data.batches is not None:
        steps, data = [*steps, UnknownBatch()], replace(data, X=correct_batches(data.X, data.batches))
    if not fills:
        return fit(data)._replace(steps=tuple(steps))
    imputer = fit_imputer(data.X, n_threads)
    unfilled = data.X if data.unfilled is None else data.unfilled
    fitted = fit(replace(data, X=imputer.fill(data.X, n_threads).rows, unfilled=unfilled))
    assert fitted.importances is not None
    return fitted._replace(steps=(*steps, fit_filler(imputer, data, fitted.importances(), n_threads)))
