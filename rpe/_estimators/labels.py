"""Turns the caller's labels into class numbers and class weights."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from rpe._estimators.arguments import is_word, refuse
from rpe._tables.table import some


def encode_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    y = np.asarray(y)
    y = column_or_1d(y.astype(object) if y.dtype.kind == "T" else y, warn=True)
    if len(y) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: X has {n_rows} rows and y has {len(y)}.")
    if y.dtype == object:
        is_text = [isinstance(label, str) for label in y]
        if any(is_text) and not all(is_text):
            row = is_text.index(False)
            raise ValueError(f"y holds {y[row]!r} at row {row}, among labels that are text. Every row needs a label.")
        if not any(is_text):
            y = np.array([np.nan if label is None else label for label in y])
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError(
            f"Input y contains NaN or infinity at row {np.argmin(np.isfinite(y))}. Every row needs a label."
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about many small classes, which get their own warning
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"y holds only one class, {classes.tolist()[0]!r}. A classifier needs at least two.")
    return classes, codes.astype(np.int64)


def _by_class(class_weight: dict[Any, float], classes: np.ndarray) -> np.ndarray:
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {some(unknown)}, but the classes are {some(labels)}.")
    return np.array([class_weight.get(label, 1) for label in labels], float)


def class_weights(class_weight: Any, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """One weight a class, scaled so that the largest is 1."""
    if not (class_weight is None or is_word(class_weight, "balanced") or isinstance(class_weight, dict)):
        refuse("class_weight", class_weight, "None, 'balanced' or a dict")
    if isinstance(class_weight, dict):
        weights = _by_class(class_weight, classes)
    else:
        weights = compute_class_weight(class_weight, classes=np.arange(len(classes)), y=codes)
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        refuse("class_weight", class_weight, "finite, not negative and not all zero")
    return weights / weights.max()


def warn_of_small_classes(classes: np.ndarray, counts: np.ndarray, too_few: int) -> None:
    if (small := counts <= too_few).any():
        warnings.warn(
            f"Class {some(classes[small].tolist())}: only {too_few} rows or fewer to learn from. "
            "Predictions of such a class are unreliable.",
            UserWarning,
            stacklevel=3,
        )


def for_class_numbers(estimator: Any, classes: np.ndarray) -> Any:
    """A copy whose own class weights, nested ones too, follow the labels to the class numbers that members learn."""
    changes, copy = {}, clone(estimator)
    for name, value in copy.get_params().items():
        if name.split("__")[-1] == "class_weight" and isinstance(value, dict):
            changes[name] = dict(enumerate(_by_class(value, classes).tolist()))
    return copy.set_params(**changes)
