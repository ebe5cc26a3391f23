"""Reads the caller's table, labels and groups once, with the readers that `fit` uses."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, get_tags, indexable

from rpe._checks.batches import Batches, encode_batches
from rpe._checks.review import review
from rpe._evaluation.parts import first_reader
from rpe._inputs.cells import REAL
from rpe._inputs.containers import as_array, columns_of, headings_of, is_frame, is_list, is_sparse
from rpe._inputs.ignoring import can_be_zeroed, zeroed
from rpe._inputs.index import refuse_other_order, row_ids
from rpe._inputs.table import Data, read_training, without_index
from rpe._inputs.windows import Windows, are_windows, read_training_windows
from rpe._preprocess.windows.fit import tabulate
from rpe._sklearn.base import Classifier
from rpe._sklearn.labels import encode_groups, encode_labels
from rpe._sklearn.targets import only_categorical
from rpe._training.groups import find_copies, join_copies


@dataclass(frozen=True, slots=True)
class NamedRows:
    """Rows that are already read, with their column names. rpe's reader takes this as it takes AnnData."""

    X: Data
    var_names: list[str]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.X.shape


@dataclass(frozen=True)
class Inputs:
    X: Any  #: in the form that the estimator is given
    headings: list[Any] | None  #: the caller's column names
    ids: list[str] | None  #: `own_ids`
    classes: np.ndarray
    codes: np.ndarray  #: each row's position in `classes`
    groups: np.ndarray  #: each row's group, numbered consecutively from 0
    groups_given: bool
    batches: Batches | None = None
    are_windows: bool = False
    groups_detected: bool = False  #: they shape the folds, but no fit is given them, since the caller's would not be

    @property
    def needs_class_numbers(self) -> bool:
        """Whether a classifier would refuse the labels once they are taken out of their categorical, as it does 0.5."""
        return only_categorical(self.classes)

    @property
    def fitted_classes(self) -> np.ndarray:
        """The labels that the estimator is given, in the order of `classes`."""
        return np.arange(len(self.classes)) if self.needs_class_numbers else self.classes

    @property
    def y(self) -> np.ndarray:
        return self.fitted_classes[self.codes]

    def take(self, rows: np.ndarray) -> Any:
        """Some rows of X."""
        if isinstance(self.X, NamedRows):
            return NamedRows(self.X.X[rows], self.X.var_names)
        if hasattr(type(self.X), "column_names"):  # an Arrow table or batch
            return self.X.take(rows)
        return _safe_indexing(self.X, rows)

    def classes_in_groups(self) -> np.ndarray:
        """(groups, classes): whether the group has a row of the class."""
        holds = np.zeros((self.groups.max() + 1, len(self.classes)), bool)
        holds[self.groups, self.codes] = True
        return holds


def read_inputs(estimator: Any, X: Any, y: Any, groups: Any, batches: Any = None) -> Inputs:
    """Also repairs the data as `fit` does, and gives the warnings, which the folds' fits then keep to themselves."""
    refuse_other_order(X, y=y, groups=groups, batches=batches)
    ids, X = own_ids(X), without_index(X)
    numbers, names = read_numbers(estimator, X)
    windows = numbers if isinstance(numbers, Windows) else None
    table = _for_estimator(estimator, X, numbers, names) if windows is None else X
    classes, codes = encode_labels(y, table.shape[0] if hasattr(table, "shape") else len(table))
    subjects, sources = encode_groups(groups, len(codes)), encode_batches(batches, len(codes))
    headings = names if windows or (numbers is None and not is_frame(X)) else headings_of(X)

    is_whole = numbers is not None
    if numbers is None and is_frame(X):
        numbers, names = _numeric_columns(X)
    if numbers is not None and not get_tags(estimator).input_tags.pairwise:
        found = review(numbers, classes, codes, subjects, names, sources)
        found.tell()
        numbers, subjects = found.X, found.groups
        if found.ignored is not None:
            table = _ignoring(table, found.ignored, numbers)
    merged = join_copies(subjects, find_copies(tabulate(numbers, "auto").table, codes) if is_whole else None)
    return Inputs(
        X=table,
        headings=headings,
        ids=ids,
        classes=classes,
        codes=codes,
        groups=np.arange(len(codes)) if merged is None else merged,
        groups_given=groups is not None,
        batches=sources,
        are_windows=windows is not None,
        groups_detected=groups is None and subjects is not None,
    )


def _ignoring(table: Any, columns: np.ndarray, repaired: Data) -> Any:
    """The estimator's table with 0 in some columns. They stay, since a pipeline may pick columns by name or place."""
    if isinstance(table, NamedRows):
        return NamedRows(repaired, table.var_names)
    is_usual = isinstance(table, np.ndarray) or is_sparse(table) or can_be_zeroed(table)
    return zeroed(table, columns) if is_usual else repaired


def own_ids(X: Any) -> list[str] | None:
    """The row ids, unless they are just 0, 1, 2 and so on."""
    given = row_ids(X)
    ids = [] if given is None else list(map(str, given))
    return None if ids == list(map(str, range(len(ids)))) else ids


def read_numbers(estimator: Any, X: Any) -> tuple[Data | Windows | None, list[str] | None]:
    """X as numbers, and its feature names. None if it holds other things, such as text for a pipeline to encode.

    If X goes straight to one of rpe's classifiers, what `fit` would refuse is refused here, by the caller's row number.
    """
    reader = first_reader(estimator)
    with warnings.catch_warnings():
        if not isinstance(estimator, Classifier):  # it gets the caller's frame, and may treat categories as such
            warnings.simplefilter("ignore")
        try:
            if isinstance(reader, Classifier):
                return reader._read_training(X)
            if are_windows(X):
                return (windows := read_training_windows(X, allow_nan=True)), windows.names
            return read_training(X, allow_nan=True)
        except ValueError:
            if isinstance(reader, Classifier):
                raise
    return None, None


def _for_estimator(estimator: Any, X: Any, numbers: Data | None, names: list[str] | None) -> Any:
    """rpe's classifiers get the numbers, so that no fold converts X again.

    Other estimators may need a frame's names and column types, or an array's dtype. They get the caller's container if
    scikit-learn can take rows from it, and otherwise the numbers.
    """
    if isinstance(estimator, Classifier):
        return numbers if names is None else NamedRows(numbers, names)
    is_usual = isinstance(X, np.ndarray) or is_sparse(X) or is_frame(X)
    is_plain_list = is_list(X) and all(isinstance(row, list | tuple | np.ndarray) for row in X)
    return indexable(X)[0] if numbers is None or is_usual or is_plain_list else numbers


def _numeric_columns(frame: Any) -> tuple[Data | None, list[str] | None]:
    """A frame as numbers, and its column names. A column that holds other things, or infinities, becomes 0."""
    numeric = {
        j: cells
        for j, cells in enumerate(map(as_array, columns_of(frame)))
        if cells.ndim == 1 and cells.dtype.kind in REAL and not np.isinf(cells).any()
    }
    if not numeric:
        return None, None
    names = list(map(str, headings_of(frame) or ()))
    numbers = np.zeros((len(frame), len(names)))
    numbers[:, list(numeric)] = np.column_stack(list(numeric.values()))
    return numbers, names
