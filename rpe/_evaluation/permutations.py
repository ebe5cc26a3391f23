"""The permutation test: the whole cross-validation again, on shuffled labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from rpe._evaluation.fitting import answer_fold, fit_fold, gather
from rpe._evaluation.folds import UnusableFoldsError, make_folds
from rpe._evaluation.metrics import permutation_statistic
from rpe._evaluation.study import Study


def shuffled_codes(study: Study, rng: np.random.Generator) -> np.ndarray:
    """Labels move between groups if each group has one label, and otherwise within groups."""
    holds = study.classes_in_groups()
    has_one_label = holds.sum(axis=1) == 1
    codes = np.empty_like(study.codes)
    codes[np.argsort(study.groups, kind="stable")] = study.codes[np.lexsort((rng.random(len(codes)), study.groups))]
    # Without given groups, a few identical rows that disagree must not pin the labels of all the others.
    if has_one_label.all() or not study.groups_given:
        labels = holds.argmax(axis=1)
        labels[has_one_label] = rng.permutation(labels[has_one_label])
        codes = np.where(has_one_label[study.groups], labels[study.groups], codes)
    return codes


def null_statistic(estimator: Any, study: Study, cv: Any, n_repeats: int, rng: np.random.Generator) -> float:
    """The folds are drawn again, so that they are stratified for the shuffled labels as they were for the true ones."""
    study = replace(study, codes=shuffled_codes(study, rng))
    try:
        folds = make_folds(study, cv, n_repeats, rng)
    except UnusableFoldsError:
        return np.nan
    answers = [answer_fold(fit_fold(estimator, study, fold), study, fold) for fold in folds]
    return permutation_statistic(gather(study, folds, answers))


def p_value(observed: float, null: list[float]) -> float:
    """The true labels count as one permutation. So that p errs high, ties and NaN count against them."""
    n_beaten = sum(each < observed - 1e-9 for each in null)
    return float((1 + len(null) - n_beaten) / (1 + len(null)))
