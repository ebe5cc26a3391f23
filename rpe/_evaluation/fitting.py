"""Fits a copy of the estimator on one fold, and collects its predictions for the test rows."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from rpe._evaluation.adapting import adapt_in_place, batches_keyword
from rpe._evaluation.folds import Fold
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.inputs import Inputs
from rpe._evaluation.parts import candidates_of, parts_of
from rpe._evaluation.routing import fit_with_groups
from rpe._evaluation.source import digest, digest_of_ids
from rpe._inputs.warning import DataWarning, held_back, warn
from rpe._model import Model
from rpe._preprocess.windows.model import any_length
from rpe._sklearn.labels import for_class_numbers

#: An estimator with one of these attributes fits its parts on rows of its own choosing.
RESAMPLING_ATTRIBUTES = ("cv", "fit_resample", "max_samples")


class Answers(NamedTuple):
    """The predictions for one fold's test rows."""

    predicted: np.ndarray
    scores: np.ndarray | None
    probabilities: np.ndarray | None


def take_rows(estimator: Any, inputs: Inputs, rows: np.ndarray, fold: Fold) -> Any:
    X = inputs.take(rows)
    if get_tags(estimator).input_tags.pairwise:  # the columns of a precomputed kernel are training rows
        return _safe_indexing(np.asarray(X) if isinstance(X, list) else X, fold.train, axis=1)
    return X


@any_length()
def fit_fold(estimator: Any, inputs: Inputs, fold: Fold) -> Any:
    copy = for_class_numbers(estimator, inputs.classes) if inputs.needs_class_numbers else clone(estimator)
    copy = deepcopy(copy)  # `clone` alone shares frozen parts with the caller
    seeds = np.random.default_rng(fold.seed)
    for part in parts_of(copy) + candidates_of(copy):
        if getattr(part, "random_state", 0) is None:
            part.random_state = int(seeds.integers(2**31 - 1))
    X, y = take_rows(estimator, inputs, fold.train, fold), inputs.y[fold.train]
    keyword, batches = batches_keyword(estimator, inputs), inputs.batches
    others = {keyword: batches.codes[fold.train]} if keyword and batches else {}
    with _callers_row_numbers(copy, fold.train), warnings.catch_warnings(action="ignore", category=DataWarning):
        if inputs.groups_given:
            fit_with_groups(copy, X, y, inputs.groups[fold.train], others)
        else:
            with config_context(enable_metadata_routing=False if others else None):
                copy.fit(X, y, **others)
    if keyword and batches:
        reference = np.flatnonzero(batches.codes == batches.codes[fold.test[0]])
        with _callers_row_numbers(copy, reference), held_back() as held:
            adapt_in_place(copy, inputs.take(reference))
        for each in held:
            warn(f"Adapting to the rows of batch {batches.names.tolist()[batches.codes[reference[0]]]!r}: {each}")
    return copy


@contextmanager
def _callers_row_numbers(estimator: Any, rows: np.ndarray) -> Iterator[None]:
    """Where rpe's reader refuses a cell inside a pipeline, makes the error name the caller's row and not the fold's."""
    try:
        yield
    except ValueError as error:
        found = re.search(r"at row (\d+), column", str(error))
        if found is None:
            raise
        resamples = any(hasattr(part, name) for part in parts_of(estimator) for name in RESAMPLING_ATTRIBUTES)
        if resamples or int(found[1]) >= len(rows):
            error.add_note("That row number counts within a subset of X. To find the row, fit on all of X.")
        else:
            error.args = (str(error).replace(found[0], f"at row {rows[int(found[1])]}, column"),)
        raise


@any_length()
def answer_fold(fitted: Any, inputs: Inputs, fold: Fold) -> Answers:
    with _callers_row_numbers(fitted, fold.test):
        X = take_rows(fitted, inputs, fold.test, fold)
        return answer(fitted, X, fold.test, inputs.fitted_classes, np.unique(inputs.codes[fold.train]))


def answer(fitted: Any, X: Any, rows: np.ndarray, classes: np.ndarray, learnt: np.ndarray | None = None) -> Answers:
    """X holds the caller's `rows`. `learnt` numbers the classes of an estimator that has no ``classes_``."""
    learnt = _class_numbers(fitted.classes_, classes) if hasattr(fitted, "classes_") else learnt

    def for_every_class(values: Any, absent: float) -> np.ndarray:
        if (is_nan := np.isnan(np.asarray(values)).any(axis=1)).any():
            raise ValueError(f"The estimator gave row {rows[is_nan][0]} a score of NaN.")
        every = np.full((len(rows), len(classes)), absent, float)
        every[:, learnt] = values
        return every

    if isinstance(fitted, Model):  # it names the most probable class, so a large cohort need not be scored twice
        probabilities = for_every_class(fitted.predict_proba(X), absent=0)
        return Answers(probabilities.argmax(axis=1), probabilities, probabilities)
    predicted = _class_numbers(fitted.predict(X), classes)
    if hasattr(fitted, "predict_proba"):
        probabilities = for_every_class(fitted.predict_proba(X), absent=0)
        return Answers(predicted, probabilities, probabilities)
    if hasattr(fitted, "decision_function"):
        values = np.asarray(fitted.decision_function(X)).reshape(len(rows), -1)
        parts = parts_of(fitted) if hasattr(fitted, "get_params") else [fitted]
        if values.shape[1] == 1:
            values = np.hstack([-values, values])
        elif any(getattr(part, "decision_function_shape", None) == "ovo" for part in parts):
            return Answers(predicted, None, None)  # these columns are pairs of classes
        return Answers(predicted, for_every_class(values, absent=-np.inf), None)
    return Answers(predicted, None, None)


def gather(inputs: Inputs, folds: list[Fold], answers: list[Answers]) -> Predictions:
    rows = np.concatenate([fold.test for fold in folds])
    probabilities = _joined([each.probabilities for each in answers])
    return Predictions(
        rows=rows,
        folds=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
        groups=inputs.groups[rows],
        truth=inputs.codes[rows],
        predicted=np.concatenate([each.predicted for each in answers]),
        scores=_joined([each.scores for each in answers]) if probabilities is None else probabilities,
        probabilities=probabilities,
        n_classes=len(inputs.classes),
        training_digest=digest(np.sort(fold.train).astype("<i8").tobytes() for fold in folds),
        ids_digest=digest_of_ids(inputs.ids),
    )


def _joined(pieces: list[Any]) -> np.ndarray | None:
    return None if any(piece is None for piece in pieces) else np.concatenate(pieces)


def _class_numbers(labels: Any, classes: np.ndarray) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    try:
        return np.array([numbers[label] for label in np.ravel(labels).tolist()])
    except KeyError as error:
        raise ValueError(f"The estimator predicted {error.args[0]!r}, which is not a class of y.") from None
