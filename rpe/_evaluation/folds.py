"""Splits that keep each group on one side."""

import warnings
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from rpe._estimators import arguments
from rpe._evaluation.study import Study


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    seed: int  #: for whatever the caller left unseeded in the estimator


class UnusableFoldsError(ValueError):
    """With these labels, the folds leave nothing to learn or to measure."""


def read_cv(cv: Any, study: Study) -> Any:
    """A number of folds that the study can fill, a splitter, or a list of splits."""
    if arguments.is_integer(cv) and cv >= 2:
        return _affordable_folds(int(cv), study)
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        arguments.refuse("cv", cv, "an integer of 2 or more, a splitter, or an iterable of (train, test) indices")
    return cv if hasattr(cv, "split") else list(cv)


def make_folds(study: Study, cv: Any, n_repeats: int, rng: np.random.Generator) -> list[Fold]:
    with warnings.catch_warnings():
        # Both cases are judged below, from the splits themselves.
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter is ignored", UserWarning)
        if isinstance(cv, int):
            splits = [split for _ in range(n_repeats) for split in _stratified_splits(study, cv, rng)]
        else:
            splits = [_kept_apart(study, train, test) for train, test in _callers_splits(study, cv, rng)]
    folds = [Fold(train, test, _draw_seed(rng)) for train, test in splits if len(test)]
    _check_usable(study, folds)
    return folds


def warn_of_unlearnt_classes(study: Study, folds: list[Fold]) -> None:
    unlearnt = np.concatenate([np.setdiff1d(study.codes[fold.test], study.codes[fold.train]) for fold in folds])
    if len(unlearnt):
        warnings.warn(
            f"Some folds test on {study.classes[np.unique(unlearnt)].tolist()} with no such row to train on. "
            "Those rows count as errors, with a probability of 0.",
            UserWarning,
            stacklevel=3,
        )


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31 - 1))


def _affordable_folds(wanted: int, study: Study) -> int:
    counts, unit = study.classes_in_groups().sum(axis=0), "group" if study.groups_given else "distinct row"
    if counts.min() < 2:
        raise ValueError(
            f"Class {study.classes.tolist()[counts.argmin()]!r} has only one {unit}, so it cannot be both learnt and "
            "tested. Remove it, or merge it with another class."
        )
    if counts.max() < wanted:
        message = f"Using {counts.max()} folds, not {wanted}: no class has more than {counts.max()} {unit}s."
        warnings.warn(message, UserWarning, stacklevel=4)
    return min(wanted, int(counts.max()))


def _stratified_splits(study: Study, n_folds: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    holds = study.classes_in_groups()
    if (holds.sum(axis=1) == 1).all():
        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=_draw_seed(rng))
        for _, test_groups in splitter.split(holds, holds.argmax(axis=1)):
            tested = np.isin(study.groups, test_groups)
            yield np.flatnonzero(~tested), np.flatnonzero(tested)
    else:
        # Renumbering shuffles the groups. The splitter's own shuffle loses the stratification in scikit-learn 1.6.
        renumbered = rng.permutation(len(holds))[study.groups]
        yield from StratifiedGroupKFold(n_folds).split(study.codes, study.codes, renumbered)


def _callers_splits(study: Study, cv: Any, rng: np.random.Generator) -> Any:
    if isinstance(cv, list):
        return cv
    splitter = deepcopy(cv)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = _draw_seed(rng)
    return splitter.split(study.X, study.y, study.groups if study.groups_given else None)


def _kept_apart(study: Study, train: Any, test: Any) -> tuple[np.ndarray, np.ndarray]:
    rows = np.arange(len(study.codes))
    train, test = rows[np.asarray(train).tolist()], rows[np.asarray(test).tolist()]
    if len(shared := np.intersect1d(train, test)):
        raise ValueError(f"cv both trains and tests on row {shared[0]}.")
    related = np.isin(study.groups[train], study.groups[test])
    if related.any() and study.groups_given:
        raise ValueError(
            f"cv trains on row {train[related][0]} and tests on another row of its group. "
            "Give cv a number of folds, or a splitter that keeps groups whole, such as StratifiedGroupKFold."
        )
    # Without given groups, related rows are copies of a test row, which no splitter could know of.
    return train[~related], test


def _check_usable(study: Study, folds: list[Fold]) -> None:
    if not folds:
        raise UnusableFoldsError("cv gave no splits. If it is a generator, it may have been used already.")
    if any(len(np.unique(study.codes[fold.train])) < 2 for fold in folds):
        raise UnusableFoldsError("A fold has fewer than two classes to train on. Use stratified folds, or more groups.")
    tested = np.concatenate([fold.test for fold in folds])
    if len(untested := np.setdiff1d(study.codes, study.codes[tested])):
        raise UnusableFoldsError(f"cv never tests on {study.classes[untested].tolist()}. Every class must be tested.")
    if len(np.unique(study.groups[tested])) < 2:
        raise UnusableFoldsError("cv tests on only one group, which says nothing of how groups vary.")
