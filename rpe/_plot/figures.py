"""The numbers behind the plots."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rpe._core.common.loops import PANEL
from rpe._estimators.projections import sample_projections
from rpe._model import Model
from rpe._models.ensemble.ensemble import Ensemble
from rpe._models.ensemble.projections import AxisProjections, DenseProjections
from rpe._models.panels import in_panels
from rpe._tables.labels import as_labels, factorize
from rpe._tables.table import Data, as_data, is_sparse, some


def scorer_of(estimator: Any, kinds: Any, wanted: str) -> Any:
    check_is_fitted(estimator)
    model = getattr(estimator, "model_", None)
    if not isinstance(model, Model) or not isinstance(model._contents.scorer, kinds):
        raise ValueError(f"This plot needs {wanted}, not {type(estimator).__name__}.")
    return model._contents.scorer


def class_numbers(estimator: Any, labels: Any) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(estimator.classes_.tolist())}
    distinct, codes = factorize(labels, "y")
    if unknown := [label for label in distinct.tolist() if label not in numbers]:
        raise ValueError(f"The estimator was not fitted on the class {some(unknown)}.")
    return np.array([numbers[label] for label in distinct.tolist()], np.int64)[codes]


def labelled_rows(estimator: Any, X: Any, y: Any) -> tuple[Data, np.ndarray]:
    if X is None or y is None:
        raise ValueError("This plot needs both X and y. Out-of-bag votes stand in only if the fit left rows out.")
    table = estimator._read(X)
    X = as_data(table.values, table.names or estimator.model_._contents.feature_names)
    codes = class_numbers(estimator, as_labels(y, tuples_are_rows=True).ravel())
    if X.shape[0] != len(codes):
        raise ValueError(f"X has {X.shape[0]} rows and y has {len(codes)}.")
    return X, codes


def standing(shares: np.ndarray, alpha: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Class k's share against its strongest rival, and that rival. Class k wins from 1 - alpha[k] up."""
    if len(alpha) == 2:
        return shares[:, k], np.full(len(shares), 1 - k)
    rivals = np.where(np.arange(len(alpha)) == k, -1, shares * alpha / np.delete(alpha, k).sum())
    return shares[:, k] / (shares[:, k] + rivals.max(axis=1)), rivals.argmax(axis=1)


def selected_and_unselected(ensemble: Ensemble, X: Data, count: int) -> list[list[np.ndarray]]:
    """The rows under the first members' projections, and under as many that had no contest to win."""
    projections, p, rng = ensemble.projections, ensemble.n_features, np.random.default_rng(0)
    selected = list(projections.project(X, 0)[:count])
    if isinstance(projections, AxisProjections):
        drawn = [X[:, rng.choice(p, projections.d, replace=False)] for _ in selected]
        return [selected, [each.toarray() if is_sparse(each) else each for each in drawn]]
    matrices = sample_projections(p, projections.d, PANEL, random_state=rng)
    panel = np.stack([in_panels(matrices[:, a]) for a in range(projections.d)], axis=1)
    unselected = DenseProjections(centre=projections.centre, scale=projections.scale, matrices=panel)
    return [selected, list(unselected.project(X, 0)[:count])]


def best_plane(Z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whitened rows in the two directions along which the classes' means and spreads differ most."""
    left, values, _ = np.linalg.svd(Z - Z.mean(axis=0), full_matrices=False)
    white = (left * np.sqrt(len(Z)))[:, values > 1e-10 * values[0]]
    contrast = np.zeros((white.shape[1],) * 2)
    for k in np.unique(y):
        mean = white[y == k].mean(axis=0)
        spread = np.eye(len(mean)) - (white[y == k] - mean).T @ (white[y == k] - mean) / (y == k).sum()
        contrast += (y == k).mean() * (np.outer(mean, mean) + spread @ spread / 2)
    return np.pad(white @ np.linalg.eigh(contrast)[1][:, ::-1], ((0, 0), (0, 2)))[:, :2]
