"""Which input columns each fitted copy relied on, and how well the copies agree."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from rpe._inputs.containers import headings_of, is_frame
from rpe._inputs.table import Data, evenly_spaced
from rpe._inputs.windows import Windows, are_windows
from rpe._model import Model
from rpe._training.contrasts import class_contrasts

#: A fit's top columns are its best tenth, and at most this many: about as many as a reader will look through.
MOST_IN_TOP = 20
#: A model is explained on this many rows of a cohort, or as many as hold this many values. More take longer than all
#: the rest of a validation.
MOST_EXPLAINED, MOST_EXPLAINED_VALUES = 100, 2**22


class Usage(NamedTuple):
    """One fitted copy's use of the input columns."""

    importance: np.ndarray | None  #: sums to 1; None if the copy only selects
    top: np.ndarray
    direction: np.ndarray  #: the number of the class that high values point to, or -1


def usage_of(fitted: Any, X: Any, codes: np.ndarray, batches: np.ndarray | None = None) -> Usage | None:
    """Follows the columns of X, the copy's training rows, through each step, until a step makes new columns."""
    *transformers, last = _steps(fitted)
    if are_windows(X):
        return None if transformers else _usage_of_channels(last)
    shape = _shape(X)
    if len(shape) != 2 or get_tags(fitted).input_tags.pairwise:
        return None
    columns, selects, weights = np.arange(shape[1]), False, None
    for step in transformers:
        sources = _sources(step, len(columns))
        if sources is None:
            break
        columns, X = columns[sources], step.transform(X)
        selects = selects or _is_selector(step)
    else:
        weights = _weights(last, len(columns))
    if weights is None and not selects:
        return None

    spread, directions = _spread_and_directions(X, codes, batches)
    direction = np.full(shape[1], -1)
    if weights is None:
        direction[columns] = directions
        return Usage(None, np.isin(np.arange(shape[1]), columns), direction)
    if weights.ndim == 2:  # coefficients, whose size depends on their column's units
        if len(weights) == 1:
            directions = np.unique(codes)[(weights[0] > 0).astype(int)]
        weights = np.linalg.norm(weights, axis=0) * spread
    direction[columns] = np.where(weights > 0, directions, -1)
    importance = np.bincount(columns, weights, shape[1]) / (np.abs(weights).sum() or 1)
    if hasattr(last, "get_support") and not (panel := last.get_support()).all():
        return Usage(importance, np.isin(np.arange(shape[1]), columns[panel]), direction)
    return Usage(importance, _top(importance), direction)


def of_frozen(
    model: Any, X: Any, numbers: Data | Windows | None, names: list[Any] | None, codes: np.ndarray, classes: np.ndarray
) -> dict[str, np.ndarray] | None:
    """The table of a model that was fitted elsewhere. X is a cohort, which was read as `numbers` and `names`."""
    own = model if isinstance(model, Model) else getattr(model, "model_", None)
    usage = None
    if hasattr(model, "__sklearn_tags__"):
        is_usual = isinstance(X, np.ndarray) or sparse.issparse(X) or is_frame(X)
        usage = usage_of(model, X if is_usual or numbers is None else numbers, codes)
    if usage is None and isinstance(own, Model) and numbers is not None:
        usage = _usage_by_explaining(own, numbers, codes)
    if is_frame(X) and not isinstance(numbers, Windows):
        names = headings_of(X)
    elif names is None and (learnt := getattr(model, "feature_names_in_", None)) is not None:
        names = list(learnt)
    return summarise([usage], names, classes)


def _usage_by_explaining(model: Model, X: Data | Windows, codes: np.ndarray) -> Usage | None:
    """A saved model may hold no importances, so they are its mean absolute contributions to some rows."""
    size = X.n_channels * X.longest if isinstance(X, Windows) else X.shape[1]
    count = min(MOST_EXPLAINED, max(MOST_EXPLAINED_VALUES // (size * len(model.classes_)), 1))
    rows = evenly_spaced(len(codes), count)
    try:
        values = model.explain(replace(X, rows=[X.rows[i] for i in rows]) if isinstance(X, Windows) else X[rows]).values
    except ValueError:  # the averaging rules have no explanations
        return None
    sizes = np.abs(values).reshape(*values.shape[:2], -1).sum(axis=(0, 2))
    importance = sizes / (sizes.sum() or 1)
    direction = -1 if isinstance(X, Windows) else _spread_and_directions(X, codes)[1]
    return Usage(importance, _top(importance), np.where(importance > 0, direction, -1))


def _top(importance: np.ndarray) -> np.ndarray:
    return (rankdata(-importance, "min") <= min(math.ceil(len(importance) / 10), MOST_IN_TOP)) & (importance > 0)


def _usage_of_channels(classifier: Any) -> Usage | None:
    """The features of windows are their channels, which have no direction."""
    if np.ndim(importances := getattr(classifier, "feature_importances_", 0)) != 2:
        return None
    importance = np.sum(importances, axis=1)
    return Usage(importance, _top(importance), np.full(len(importance), -1))


def summarise(usages: list[Any], names: list[Any] | None, classes: np.ndarray) -> dict[str, np.ndarray] | None:
    """The table that `Evaluation.features` describes."""
    if any(usage is None for usage in usages):
        return None
    top = np.mean([usage.top for usage in usages], axis=0)
    importance = np.full(len(top), np.nan)
    if all(usage.importance is not None for usage in usages):
        importance = np.mean([usage.importance for usage in usages], axis=0)
    directions = np.array([usage.direction for usage in usages])
    votes = np.array([(directions == k).sum(axis=0) for k in range(len(classes))])
    has_majority = 2 * votes.max(axis=0) > votes.sum(axis=0)
    table = {
        "feature": np.arange(len(top)) if names is None else np.fromiter(names, object),
        "importance": importance,
        "direction": np.where(has_majority, classes.astype(object)[votes.argmax(axis=0)], np.array(None)),
        "top": top,
    }
    order = np.lexsort((-top, -np.nan_to_num(importance)))
    return {name: column[order] for name, column in table.items()}


def _shape(X: Any) -> tuple[int, ...]:
    return X.shape if hasattr(X, "shape") else np.asarray(X, object).shape


def _steps(fitted: Any) -> list[Any]:
    """What a new row passes through, with searches and pipelines opened."""
    if hasattr(fitted, "best_estimator_"):
        return _steps(fitted.best_estimator_)
    if isinstance(fitted, Pipeline):
        *transformers, (_, last) = fitted.steps
        return [each for _, step in transformers for each in _transformers(step)] + _steps(last)
    if hasattr(fitted, "get_support") and hasattr(fitted, "transform"):  # it selects for another, as RFE does
        return [fitted, *_steps(getattr(fitted, "estimator_", None))]
    return [fitted]


def _transformers(step: Any) -> list[Any]:
    if isinstance(step, Pipeline):
        return [each for _, inner in step.steps for each in _transformers(inner)]
    return [step] if hasattr(step, "transform") else []  # "passthrough" and resamplers leave new rows alone


def _is_selector(step: Any) -> bool:
    branches = [each for _, branch, _ in getattr(step, "transformers_", []) for each in _transformers(branch)]
    return hasattr(step, "get_support") or any(map(_is_selector, branches))


def _sources(step: Any, n_inputs: int) -> np.ndarray | None:
    """The input behind each output column. None if the step makes new columns, or does not say."""
    if hasattr(step, "get_support"):
        return np.flatnonzero(step.get_support())
    inputs = list(getattr(step, "feature_names_in_", [f"x{j}" for j in range(n_inputs)]))
    try:
        outputs = step.get_feature_names_out(inputs)
    except (AttributeError, ValueError):
        return None
    if hasattr(step, "transformers_") and step.verbose_feature_names_out is True:
        outputs = [name.partition("__")[2] for name in outputs]  # a ColumnTransformer puts its branch's name first
    positions = {name: j for j, name in enumerate(inputs)}
    return np.array([positions[name] for name in outputs], int) if positions.keys() >= set(outputs) else None


def _weights(classifier: Any, n_columns: int) -> np.ndarray | None:
    """Importances as a vector, or coefficients as a matrix."""
    if (importances := getattr(classifier, "feature_importances_", None)) is not None:
        weights = np.asarray(importances, float)
    elif (coefficients := getattr(classifier, "coef_", None)) is not None:
        weights = np.atleast_2d(coefficients.toarray() if sparse.issparse(coefficients) else coefficients)
    else:
        return None
    return np.nan_to_num(weights) if weights.shape[-1] == n_columns else None


def _means(X: Any) -> np.ndarray:
    """The scaler reads gaps and sparse rows."""
    return StandardScaler(with_mean=False).fit(X).mean_


def _spread_and_directions(
    X: Any, codes: np.ndarray, batches: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's standard deviation, and the class with its highest mean, within batches if there are any."""
    try:
        X = sparse.csr_matrix(X) if sparse.issparse(X) else np.asarray(X, float)
    except (TypeError, ValueError):  # categories have no direction
        return np.ones(_shape(X)[1]), np.full(_shape(X)[1], -1)
    if not X.shape[1]:
        return np.ones(0), np.zeros(0, int)
    learnt = np.unique(codes)
    with np.errstate(all="ignore"):  # a class may have only gaps in a column
        spread = np.sqrt(np.nan_to_num(StandardScaler(with_mean=False).fit(X).var_))
        means = np.array([_means(X[codes == k]) for k in learnt])
        if batches is not None:
            sizes = np.array(
                [np.bincount(codes[batches == each], minlength=codes.max() + 1)[learnt] for each in np.unique(batches)]
            )
            of_batches = np.array([_means(X[batches == each]) for each in np.unique(batches)])
            differences = sizes.sum(axis=0)[:, None] * means - sizes.T @ np.where(
                np.isnan(of_batches), _means(X), of_batches
            )
            means = class_contrasts(sizes.astype(float), np.nan_to_num(differences))
    return spread, np.where(spread > 0, learnt[np.nan_to_num(means, nan=-np.inf).argmax(axis=0)], -1)
