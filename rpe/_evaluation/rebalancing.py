"""Gives every fit the same mix of classes where folds test a single class, as leave-one-out does.

A fit that is tested on a class has trained on less of it, and so scores it lower. On noise, that takes the accuracy and
the AUC far below chance. So each fold leaves out of training as many groups of each class as any other fold does, and
then as many rows, since groups differ in size.
"""

import numpy as np

from rpe._evaluation.auc import has_lopsided_folds
from rpe._evaluation.folds import Fold
from rpe._evaluation.inputs import Inputs


def rebalanced(inputs: Inputs, folds: list[Fold]) -> list[Fold]:
    """The folds, with the same test rows."""
    truth = inputs.codes[np.concatenate([fold.test for fold in folds])]
    numbers = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
    if inputs.batches is not None or not has_lopsided_folds(truth, numbers):
        return folds
    holds = inputs.classes_in_groups()
    group_classes = np.where(holds.sum(axis=1) == 1, holds.argmax(axis=1), -1)
    trains = _evened(folds, [fold.train for fold in folds], inputs.groups, group_classes)
    trains = _evened(folds, trains, np.arange(len(inputs.codes)), inputs.codes)
    return [fold._replace(train=train) for fold, train in zip(folds, trains)]


def _evened(folds: list[Fold], trains: list[np.ndarray], units: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
    """`trains` less random units, until each fold leaves out equally many of a class. A class's last unit stays.

    `units` is each row's unit, and `classes` each unit's class, or -1 if it has several.
    """
    counts, evened = [], []
    for fold, train in zip(folds, trains):
        left_out = np.setdiff1d(units[np.r_[fold.train, fold.test]], units[train])
        counts.append([np.sum(classes[left_out] == k) for k in range(classes.max() + 1)])
    for fold, train, surplus in zip(folds, trains, np.max(counts, axis=0) - counts):
        shuffled = np.random.default_rng([fold.seed, 1]).permutation(np.unique(units[train]))
        aside = [unit for k, count in enumerate(surplus) for unit in shuffled[classes[shuffled] == k][:-1][:count]]
        evened.append(train[~np.isin(units[train], aside)])
    return evened
