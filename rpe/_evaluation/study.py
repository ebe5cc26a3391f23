"""The caller's rows, labels and groups, checked once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import indexable

from rpe._estimators.labels import encode_labels


@dataclass(frozen=True)
class Study:
    X: Any  #: in the caller's container, since the estimator may need its names or types
    classes: np.ndarray
    codes: np.ndarray  #: each row's position in `classes`
    groups: np.ndarray  #: each row's group, numbered from 0 without gaps
    groups_given: bool

    @property
    def y(self) -> np.ndarray:
        return self.classes[self.codes]

    def classes_in_groups(self) -> np.ndarray:
        """(groups, classes): whether the group has a row of the class."""
        holds = np.zeros((self.groups.max() + 1, len(self.classes)), bool)
        holds[self.groups, self.codes] = True
        return holds


def read_study(X: Any, y: Any, groups: Any) -> Study:
    (X,) = indexable(X)
    classes, codes = encode_labels(y, _count_rows(X))
    return Study(X, classes, codes, _find_groups(X, groups), groups_given=groups is not None)


def _count_rows(X: Any) -> int:
    return X.shape[0] if hasattr(X, "shape") else len(X)


def _find_groups(X: Any, groups: Any) -> np.ndarray:
    """Each row's group number. Without `groups`, every row is its own group."""
    n_rows = _count_rows(X)
    if groups is None:
        return np.arange(n_rows)
    if getattr(groups, "ndim", 1) != 1 or isinstance(groups, str) or not hasattr(groups, "__len__"):
        raise ValueError("groups must be one-dimensional, with a label for each row.")
    if len(groups) != n_rows:
        raise ValueError(f"X has {n_rows} rows and groups has {len(groups)}.")
    numbers: dict[Any, int] = {}
    for row, label in enumerate(groups):
        # NaN and NaT differ from themselves, and pandas' NA answers a comparison with NA.
        same = label == label
        if label is None or not isinstance(same, bool | np.bool_) or not same:
            raise ValueError(f"groups holds {label!r} at row {row}. Every row needs a group.")
        numbers.setdefault(label, len(numbers))
    return np.array([numbers[label] for label in groups])
