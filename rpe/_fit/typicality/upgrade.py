"""Fits the typicality of a model of format 2 from its stored rows, when it is loaded."""

from dataclasses import replace

import numpy as np

from rpe._core.common.algebra import matmul
from rpe._fit.typicality.fit import N_FOLDS, typicality_from_folds
from rpe._models.contents import Contents
from rpe._models.mixture.mixture import Mixture
from rpe._models.stage.filler import Imputer
from rpe._models.typicality.legacy import Folds


def restore_gaps(rows: np.ndarray, columns: np.ndarray, imputer: Imputer, completeness: np.ndarray) -> np.ndarray:
    """The rows were stored after imputation, and would seem too alike. An imputed value has no residual."""
    deviation, loadings = imputer.deviation[columns], imputer.loadings[columns].astype(np.float64)
    Z = np.divide(rows - imputer.mean[columns], deviation, out=np.zeros_like(rows), where=deviation > 0)
    precision = matmul(loadings.T, loadings) + imputer.noise * np.eye(loadings.shape[1])
    expected = matmul(matmul(matmul(Z, loadings), np.linalg.pinv(precision, hermitian=True)), loadings.T)
    residuals = np.where(deviation > 0, np.abs(Z - expected), np.inf)
    n_gaps = np.round((1 - completeness) * np.count_nonzero(imputer.deviation))
    return np.where(residuals.argsort(axis=1).argsort(axis=1) < n_gaps[:, None], np.nan, rows)


def with_typicality(contents: Contents) -> Contents:
    """Any other model is returned as it is."""
    saved, mixture, imputer = contents.typicality, contents.scorer, contents.stage.imputer
    if not isinstance(saved, Folds):
        return contents
    assert isinstance(mixture, Mixture) and mixture.rows is not None
    X, kept = mixture.rows.values.astype(np.float64), mixture.kept.columns
    if imputer is not None and saved.completeness.min() < 1:
        X = restore_gaps(X, np.arange(X.shape[1]) if kept is None else kept, imputer, saved.completeness)
    folds = np.unique(saved.folds, return_inverse=True)[1] % N_FOLDS
    typicality = typicality_from_folds(X, mixture.rows.labels, folds, np.arange(len(X)), saved.weights)
    if kept is not None:
        watched = typicality.profile.watched
        profile = replace(typicality.profile, watched=kept if watched is None else kept[watched])
        typicality = replace(typicality, profile=profile)
    return replace(contents, typicality=typicality)
