"""Splits that keep each group on one side."""

import warnings
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from rpe._evaluation.inputs import Inputs, NamedRows
from rpe._inputs.cells import unboxed
from rpe._inputs.labels import factorize
from rpe._inputs.warning import DataWarning, warn
from rpe._sklearn import arguments
from rpe._training.splits import batch_splits

DEFAULT_FOLDS = 5
CV_FORMS = "an integer of 2 or more, a splitter, a fold number for each row, or an iterable of (train, test) indices"
#: The share of its training rows that a caller's `cv` may lose to detected groups. More would understate the model.
MOST_LOST = 0.25

Split = tuple[np.ndarray, np.ndarray]


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray
    seed: int  #: for whatever the caller left unseeded in the estimator


class UnusableFoldsError(ValueError):
    """With these labels, the folds leave nothing to learn or to measure."""


def read_cv(cv: Any, inputs: Inputs) -> Any:
    """A number of folds that the classes can fill, a splitter, or a list of splits."""
    if inputs.batches is not None:
        return _leaving_out_batches(cv, inputs.batches.codes, inputs)
    if arguments.is_integer(cv) and cv >= 2:
        return _affordable_folds(int(cv), inputs)
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or np.iterable(cv)):
        arguments.refuse("cv", cv, CV_FORMS)
    if hasattr(cv, "split"):
        return cv
    entries = list(cv)
    if entries and all(np.isscalar(each) or each is None for each in map(unboxed, entries)):
        return _splits_from_fold_numbers(entries, len(inputs.codes))
    for number, entry in enumerate(entries):
        if not isinstance(entry, Iterable) or [np.ndim(side) for side in entry] != [1, 1]:
            raise ValueError(
                f"cv must be {CV_FORMS}, but its entry {number} is not a (train, test) pair. If it lists the test rows "
                "of a fold, pair it with the training rows, or give each row its fold's number."
            )
    return entries


def _leaving_out_batches(cv: Any, batches: np.ndarray, inputs: Inputs) -> list[Split]:
    if not arguments.is_integer(cv) or cv != DEFAULT_FOLDS:
        raise ValueError(
            "With batches, each batch is left out in turn, so there is no use for cv. Pass only one of them."
        )
    if not batches.any():
        raise ValueError("batches names only one batch, and leaving it out would leave nothing to train on.")
    return list(batch_splits(batches, inputs.groups, inputs.codes, most_folds=batches.max() + 1))


def _splits_from_fold_numbers(entries: list[Any], n_rows: int) -> list[Split]:
    """Folds may have any labels. As in scikit-learn's PredefinedSplit, rows in fold -1 are only trained on."""
    if len(entries) != n_rows:
        raise ValueError(f"cv must have a fold number for each of the {n_rows} rows, but it has {len(entries)}.")
    labels, codes = factorize(entries, "cv")
    tested = [k for k, label in enumerate(labels.tolist()) if label != -1]
    return [(np.flatnonzero(codes != k), np.flatnonzero(codes == k)) for k in tested]


def make_folds(inputs: Inputs, cv: Any, n_repeats: int, rng: np.random.Generator) -> list[Fold]:
    with warnings.catch_warnings():
        # What these two warn of is checked below, on the splits themselves.
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter is ignored", UserWarning)
        if isinstance(cv, int):
            splits = [split for _ in range(n_repeats) for split in _stratified_splits(inputs, cv, rng)]
        else:
            splits = _kept_apart(inputs, [_checked(inputs, *split) for split in _callers_splits(inputs, cv, rng)])
    folds = [Fold(train, test, _draw_seed(rng)) for train, test in splits if len(test)]
    _check_usable(inputs, folds)
    return folds


def warn_of_unlearnt_classes(inputs: Inputs, folds: list[Fold]) -> None:
    unlearnt = np.concatenate([np.setdiff1d(inputs.codes[fold.test], inputs.codes[fold.train]) for fold in folds])
    if len(unlearnt):
        warn(
            f"Some folds test on {inputs.classes[np.unique(unlearnt)].tolist()} with no such row to train on. "
            "Those rows count as errors, with a probability of 0."
        )


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31 - 1))


def _affordable_folds(wanted: int, inputs: Inputs) -> int:
    counts = inputs.classes_in_groups().sum(axis=0)
    unit = "group" if inputs.groups_given or inputs.groups_detected else "distinct row"
    if counts.min() < 2:
        raise ValueError(
            f"Class {inputs.classes.tolist()[counts.argmin()]!r} has only one {unit}, so it cannot be both learnt and "
            "tested. Remove it, or merge it with another class."
        )
    if counts.max() < wanted:
        warn(f"Using {counts.max()} folds, not {wanted}: no class has more than {counts.max()} {unit}s.")
    return min(wanted, int(counts.max()))


def _stratified_splits(inputs: Inputs, n_folds: int, rng: np.random.Generator) -> Iterator[Split]:
    holds = inputs.classes_in_groups()
    if (holds.sum(axis=1) == 1).all():
        splitter = StratifiedKFold(n_folds, shuffle=True, random_state=_draw_seed(rng))
        for _, test_groups in splitter.split(holds, holds.argmax(axis=1)):
            tested = np.isin(inputs.groups, test_groups)
            yield np.flatnonzero(~tested), np.flatnonzero(tested)
    else:
        # Renumbering shuffles the groups. The splitter's own shuffle loses the stratification in scikit-learn 1.6.
        renumbered = rng.permutation(len(holds))[inputs.groups]
        yield from StratifiedGroupKFold(n_folds).split(inputs.codes, inputs.codes, renumbered)


def _callers_splits(inputs: Inputs, cv: Any, rng: np.random.Generator) -> Any:
    if isinstance(cv, list):
        return cv
    splitter = deepcopy(cv)
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = _draw_seed(rng)
    X = inputs.X.X if isinstance(inputs.X, NamedRows) else inputs.X
    return splitter.split(X, inputs.y, inputs.groups if inputs.groups_given else None)


def _checked(inputs: Inputs, train: Any, test: Any) -> Split:
    rows = np.arange(len(inputs.codes))
    train, test = rows[np.asarray(train).tolist()], rows[np.asarray(test).tolist()]
    if len(shared := np.intersect1d(train, test)):
        raise ValueError(f"cv both trains and tests on row {shared[0]}.")
    related = np.isin(inputs.groups[train], inputs.groups[test])
    if related.any() and inputs.groups_given:
        raise ValueError(
            f"cv trains on row {train[related][0]} and tests on another row of its group. "
            "Give cv a number of folds, or a splitter that keeps groups whole, such as StratifiedGroupKFold."
        )
    return train, test


def _kept_apart(inputs: Inputs, splits: list[Split]) -> list[Split]:
    """No splitter could know of copies, or of detected groups. So a fold does not train on its test rows' relatives.

    Splits that scatter the groups would then leave little to train on. In those, a group goes where its first row does.
    """
    groups = inputs.groups
    purged = [(train[~np.isin(groups[train], groups[test])], test) for train, test in splits]
    n_left, n_given = (sum(len(train) for train, _ in each) for each in (purged, splits))
    if not inputs.groups_detected or n_left >= (1 - MOST_LOST) * n_given:
        return purged
    warn("cv splits the groups that were detected, so each was moved whole to the side of its first row.", DataWarning)
    firsts = np.unique(groups, return_index=True)[1][groups]
    return [(np.flatnonzero(np.isin(firsts, train)), np.flatnonzero(np.isin(firsts, test))) for train, test in splits]


def _check_usable(inputs: Inputs, folds: list[Fold]) -> None:
    if not folds:
        raise UnusableFoldsError("cv gave no splits. If it is a generator, it may have been used already.")
    if any(len(np.unique(inputs.codes[fold.train])) < 2 for fold in folds):
        advice = "Use stratified folds, or more groups." if inputs.batches is None else "Classes must span batches."
        raise UnusableFoldsError(f"A fold has fewer than two classes to train on. {advice}")
    tested = np.concatenate([fold.test for fold in folds])
    if len(untested := np.setdiff1d(inputs.codes, inputs.codes[tested])):
        raise UnusableFoldsError(f"cv never tests on {inputs.classes[untested].tolist()}. Every class must be tested.")
    if len(np.unique(inputs.groups[tested])) < 2:
        raise UnusableFoldsError("cv tests on only one group, which says nothing of how groups vary.")
