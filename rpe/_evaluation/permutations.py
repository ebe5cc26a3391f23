"""The permutation test: the whole cross-validation again, on shuffled labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from rpe._evaluation.fitting import answer_fold, fit_fold, gather
from rpe._evaluation.folds import UnusableFoldsError, make_folds
from rpe._evaluation.inputs import Inputs
from rpe._evaluation.metrics import permutation_statistic
from rpe._evaluation.rebalancing import rebalanced
from rpe._inputs.warning import held_back


def _batches_of_groups(inputs: Inputs) -> np.ndarray:
    """A number for each group, shared by those that have rows in the same batches."""
    batches = np.zeros_like(inputs.groups) if inputs.batches is None else inputs.batches.codes
    is_in = np.zeros((inputs.groups.max() + 1, batches.max() + 1), bool)
    is_in[inputs.groups, batches] = True
    return np.unique(is_in, axis=0, return_inverse=True)[1].ravel()


def shuffled_codes(inputs: Inputs, rng: np.random.Generator) -> np.ndarray:
    """Groups of one class exchange labels with one another. A group of several classes shuffles its own labels.

    With batches, groups exchange labels only with those that are in the same batches, so each batch keeps its classes.
    """
    holds = inputs.classes_in_groups()
    has_one_label, labels = holds.sum(axis=1) == 1, holds.argmax(axis=1)
    within = np.empty_like(inputs.codes)
    shuffled_rows = np.lexsort((rng.random(len(within)), inputs.groups))
    within[np.argsort(inputs.groups, kind="stable")] = inputs.codes[shuffled_rows]
    strata = _batches_of_groups(inputs)
    for stratum in range(strata.max() + 1):
        exchanging = has_one_label & (strata == stratum)
        labels[exchanging] = rng.permutation(labels[exchanging])
    return np.where(has_one_label[inputs.groups], labels[inputs.groups], within)


def null_statistic(estimator: Any, inputs: Inputs, cv: Any, n_repeats: int, rng: np.random.Generator) -> float:
    """The folds are drawn again, so that they are stratified for the shuffled labels as they were for the true ones."""
    inputs = replace(inputs, codes=shuffled_codes(inputs, rng))
    try:
        folds = rebalanced(inputs, make_folds(inputs, cv, n_repeats, rng))
    except UnusableFoldsError:
        return np.nan
    with held_back():  # the run on the true labels has given these warnings
        answers = [answer_fold(fit_fold(estimator, inputs, fold), inputs, fold) for fold in folds]
    return permutation_statistic(gather(inputs, folds, answers))


def p_value(observed: float, null: list[float]) -> float:
    """The true labels count as one permutation. Ties and failed runs count as reaching them, so p errs high."""
    n_beaten = sum(each < observed - 1e-9 for each in null)
    return float((1 + len(null) - n_beaten) / (1 + len(null)))
