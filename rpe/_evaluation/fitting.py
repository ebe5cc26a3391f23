"""Fits a copy of the estimator on one fold, and lines up what it says with the study's classes."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing, get_tags

from rpe._evaluation.folds import Fold
from rpe._evaluation.held_out import HeldOut
from rpe._evaluation.routing import fit_with_groups, parts_of
from rpe._evaluation.study import Study


class Answers(NamedTuple):
    """For one fold's test rows."""

    predicted: np.ndarray
    scores: np.ndarray | None
    probabilities: np.ndarray | None


def take_rows(estimator: Any, study: Study, rows: np.ndarray, fold: Fold) -> Any:
    X = _safe_indexing(study.X, rows)
    if get_tags(estimator).input_tags.pairwise:  # the columns of a precomputed kernel are training rows
        return _safe_indexing(np.asarray(X) if isinstance(X, list) else X, fold.train, axis=1)
    return X


def fit_fold(estimator: Any, study: Study, fold: Fold) -> Any:
    copy = deepcopy(clone(estimator))  # `clone` alone shares frozen parts with the caller
    seeds = np.random.default_rng(fold.seed)
    for part in parts_of(copy):
        if getattr(part, "random_state", 0) is None:
            part.random_state = int(seeds.integers(2**31 - 1))
    X, y = take_rows(estimator, study, fold.train, fold), study.y[fold.train]
    if study.groups_given:
        fit_with_groups(copy, X, y, study.groups[fold.train])
    else:
        copy.fit(X, y)
    return copy


def answer_fold(fitted: Any, study: Study, fold: Fold) -> Answers:
    X = take_rows(fitted, study, fold.test, fold)
    predicted = _class_numbers(fitted.predict(X), study)
    if hasattr(fitted, "predict_proba"):
        probabilities = _for_every_class(fitted.predict_proba(X), fitted, study, fold, absent=0)
        return Answers(predicted, probabilities, probabilities)
    if hasattr(fitted, "decision_function"):
        values = np.asarray(fitted.decision_function(X)).reshape(len(fold.test), -1)
        if values.shape[1] == 1:
            values = np.hstack([-values, values])
        elif any(getattr(part, "decision_function_shape", None) == "ovo" for part in parts_of(fitted)):
            return Answers(predicted, None, None)  # these columns are pairs of classes
        return Answers(predicted, _for_every_class(values, fitted, study, fold, absent=-np.inf), None)
    return Answers(predicted, None, None)


def gather(study: Study, folds: list[Fold], answers: list[Answers]) -> HeldOut:
    rows = np.concatenate([fold.test for fold in folds])
    probabilities = _joined([each.probabilities for each in answers])
    return HeldOut(
        rows=rows,
        folds=np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds]),
        groups=study.groups[rows],
        truth=study.codes[rows],
        predicted=np.concatenate([each.predicted for each in answers]),
        scores=_joined([each.scores for each in answers]) if probabilities is None else probabilities,
        probabilities=probabilities,
        n_classes=len(study.classes),
    )


def _joined(pieces: list[Any]) -> np.ndarray | None:
    return None if any(piece is None for piece in pieces) else np.concatenate(pieces)


def _class_numbers(labels: Any, study: Study) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(study.classes.tolist())}
    try:
        return np.array([numbers[label] for label in np.ravel(labels).tolist()])
    except KeyError as error:
        raise ValueError(f"The estimator predicted {error.args[0]!r}, which is not a class of y.") from None


def _for_every_class(values: Any, fitted: Any, study: Study, fold: Fold, absent: float) -> np.ndarray:
    if np.isnan(values).any():
        row = fold.test[np.isnan(np.asarray(values)).any(axis=1)][0]
        raise ValueError(f"The estimator gave row {row} a score of NaN.")
    learnt = (
        _class_numbers(fitted.classes_, study) if hasattr(fitted, "classes_") else np.unique(study.codes[fold.train])
    )
    every = np.full((len(fold.test), len(study.classes)), absent, float)
    every[:, learnt] = values
    return every
