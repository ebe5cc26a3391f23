"""The caller's rows, labels and groups, checked once."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import indexable

from rpe._estimators.labels import encode_groups, encode_labels
from rpe._fit.groups import find_copies, join_copies
from rpe._tables.table import read_training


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
    classes, codes = encode_labels(y, X.shape[0] if hasattr(X, "shape") else len(X))
    merged = join_copies(encode_groups(groups, len(codes)), _copies(X, codes))
    return Study(X, classes, codes, np.arange(len(codes)) if merged is None else merged, groups is not None)


def _copies(X: Any, codes: np.ndarray) -> np.ndarray | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # how X is read is the estimator's affair
            rows, _ = read_training(X, allow_nan=True)
    except ValueError:  # not a table of numbers, such as text for a pipeline to encode
        return None
    return find_copies(rows, codes)
