"""Reads y as scikit-learn does, and scores predictions against it."""

from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score

from rpe._inputs.containers import is_categorical, is_list
from rpe._inputs.labels import as_labels, factorize
from rpe._inputs.warning import warn


def read_target(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels and each row's position among them, from a vector or, with a warning, one column."""
    labels = as_labels(y, tuples_are_rows=True)
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Pass y with the shape (n_samples,)."
        warn(message, DataConversionWarning)
        labels = labels[:, 0]
    if labels.ndim == 1 and len(labels) != n_rows:
        raise ValueError(f"Found inconsistent numbers of samples: X has {n_rows} rows and y has {len(labels)}.")
    classes, codes = factorize(labels, "y")
    if classes.dtype != object or is_categorical(y):
        return classes, codes
    is_text = np.array([isinstance(label, str) for label in classes])
    if is_list(y) and is_text.any() and all(map(np.isscalar, classes)):
        # As in NumPy, a list that holds text is all text, provided that no two labels then become one.
        texts, positions = np.unique(np.array(classes.tolist()), return_inverse=True)
        if len(texts) == len(classes):
            return texts, positions[codes].astype(np.int64)
    if is_text.any() and not is_text.all():
        row = int(is_text[codes].argmin())
        raise ValueError(f"y holds {labels[row]!r} at row {row}, among labels that are text.")
    return classes, codes


def only_categorical(labels: np.ndarray) -> bool:
    """Whether these are classes only by having come as a categorical: fractions, or objects other than text."""
    if labels.dtype.kind == "f":
        return bool((labels % 1).any())
    return labels.dtype == object and not all(isinstance(label, str) for label in labels)


def accuracy(y: Any, predictions: np.ndarray, classes: np.ndarray, sample_weight: Any) -> float:
    """scikit-learn's accuracy, also for the classes that it would take for a regression target."""
    distinct, codes = read_target(y, len(predictions))
    if not (only_categorical(classes) or (is_categorical(y) and only_categorical(distinct))):
        return float(accuracy_score(distinct[codes], predictions, sample_weight=sample_weight))
    numbers = {label: number for number, label in enumerate(distinct.tolist())}
    predicted = [numbers.get(label, -1) for label in predictions.tolist()]
    return float(accuracy_score(codes, predicted, sample_weight=sample_weight))
