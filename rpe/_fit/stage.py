"""Fits the input stage, and the classifier behind it on the rows that the stage gives."""

from collections.abc import Callable
from dataclasses import replace

from rpe._core.common.matrix import Matrix
from rpe._fit.data import Training
from rpe._fit.filler import fit_filler, fit_imputer
from rpe._fit.fitted import Fitted


def fit_with_stage(data: Training, fit: Callable[[Training], Fitted], missing: str, n_threads: int) -> Fitted:
    """`missing` is the estimator's argument."""
    if missing == "refuse" or (missing == "auto" and Matrix(data.X).first_nonfinite() is None):
        return fit(data)
    imputer = fit_imputer(data.X, n_threads)
    fitted = fit(replace(data, X=imputer.fill(data.X, n_threads).rows, unfilled=data.X))
    assert fitted.importances is not None
    return fitted._replace(steps=(fit_filler(imputer, data, fitted.importances(), n_threads),))
