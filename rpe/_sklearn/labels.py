"""Turns the caller's labels into class numbers and class weights."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.multiclass import check_classification_targets

from rpe._inputs.cells import some
from rpe._inputs.containers import is_categorical
from rpe._inputs.labels import factorize_rows
from rpe._inputs.warning import warn
from rpe._sklearn.arguments import is_word, refuse
from rpe._sklearn.targets import read_target


def encode_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them. Any categorical's values are classes."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    classes, codes = read_target(y, n_rows)
    if not is_categorical(y):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # about many small classes, which get their own warning
            check_classification_targets(classes)
    if len(classes) < 2:
        raise ValueError(f"y holds only one class, {classes.tolist()[0]!r}. A classifier needs at least two.")
    return classes, codes


def encode_groups(groups: Any, n_rows: int) -> np.ndarray | None:
    return None if groups is None else factorize_rows(groups, "groups", n_rows)[1]


def _by_class(class_weight: dict[Any, float], classes: np.ndarray) -> np.ndarray:
    labels = classes.tolist()
    unknown = [label for label in class_weight if label not in labels]
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {some(unknown)}, but the classes are {some(labels)}.")
    return np.array([class_weight.get(label, 1) for label in labels], float)


def class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """One weight a class, scaled so that the largest is 1. `totals` is what each class counts for without them."""
    if not (class_weight is None or is_word(class_weight, "balanced") or isinstance(class_weight, dict)):
        refuse("class_weight", class_weight, "None, 'balanced' or a dict")
    if isinstance(class_weight, dict):
        weights = _by_class(class_weight, classes)
    else:
        weights = np.ones(len(classes)) if class_weight is None else 1 / totals
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        refuse("class_weight", class_weight, "finite, not negative and not all zero")
    return weights / weights.max()


def warn_of_small_classes(classes: np.ndarray, counts: np.ndarray, too_few: int, unit: str) -> None:
    if (small := counts <= too_few).any():
        warn(
            f"Class {some(classes[small].tolist())}: only {too_few} {unit} or fewer to learn from. "
            "Predictions of such a class are unreliable."
        )


def for_class_numbers(estimator: Any, classes: np.ndarray) -> Any:
    """A copy whose own class weights, nested ones too, follow the labels to the class numbers that members learn."""
    changes, copy = {}, clone(estimator)
    for name, value in copy.get_params().items():
        if name.split("__")[-1] == "class_weight" and isinstance(value, dict):
            changes[name] = dict(enumerate(_by_class(value, classes).tolist()))
    return copy.set_params(**changes)
