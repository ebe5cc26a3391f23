"""What an estimator shows besides its predictions, as lists of numbers."""

import numpy as np
from matplotlib import pyplot

import rpe


def _numbers(ax):
    """Every line, bar and dot on the axes. A dot's side of an axis is up to LAPACK, so signs are dropped."""
    lines = [np.ravel(line.get_data()) for line in ax.lines]
    bars = [[bar.get_width()] for bars in ax.containers for bar in bars]
    dots = [np.abs(each.get_offsets()).ravel() for panel in ax.child_axes for each in panel.collections]
    pyplot.close(ax.figure)
    return np.concatenate([[], *lines, *bars, *dots]).tolist()


def shown(estimator, X, y):
    """X and y are rows that the estimator can score, and labels that it knows."""
    plot, numbers = rpe.plot, {}
    if isinstance(estimator, rpe.RPEnsembleClassifier | rpe.AutoRPEnsembleClassifier):
        numbers["feature_importances_"] = estimator.feature_importances_.tolist()
        numbers["oob_score_"] = [estimator.oob_score_]
        numbers["plot.feature_importances"] = _numbers(plot.feature_importances(estimator))
    if isinstance(estimator, rpe.AutoRPEnsembleClassifier):
        numbers["plot.ensemble_weights"] = _numbers(plot.ensemble_weights(estimator))
    if isinstance(estimator, rpe.RPEnsembleClassifier):
        numbers["plot.vote_shares"] = _numbers(plot.vote_shares(estimator))
        numbers["plot.projections"] = _numbers(plot.projections(estimator, X, y, n_projections=1))
    if hasattr(estimator, "n_estimators"):
        numbers["plot.error_by_members"] = _numbers(plot.error_by_members(estimator, X, y))
    if estimator.model_.metadata["rpe_version"] != "0.1.0" and hasattr(estimator, "explain"):
        numbers["explain"] = estimator.explain(X).values.ravel().tolist()
        if hasattr(estimator, "typicality"):
            numbers["typicality"] = estimator.typicality(X).tolist()
    if hasattr(estimator, "local_weights") and (hasattr(estimator, "_rows_") or not hasattr(estimator, "n_cuts_")):
        numbers["local_weights"] = estimator.local_weights(X).toarray().ravel().tolist()
    return numbers
