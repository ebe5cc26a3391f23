"""Finds the classifier that takes `batches`, and adapts it to a fold's test batch without the test labels."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from rpe._auto.estimator import AutoRPEnsembleClassifier
from rpe._checks.batches import check_mixes
from rpe._evaluation.inputs import Inputs
from rpe._evaluation.parts import candidates_of, parts_of
from rpe._inputs.cells import some
from rpe._inputs.warning import DataWarning, warn
from rpe._preprocess.batches.matching import LEAST_ROWS

#: The user is told if this fraction of a batch's rows would have to change class for it to be mixed as the others are.
MOST_DIFFERENCE = 0.25


def batches_keyword(estimator: Any, inputs: Inputs) -> str | None:
    """What `fit` calls them without metadata routing, if the estimator is our classifier or a pipeline that ends in it.

    A search cannot be given them, since it would score a model that is not yet adapted.
    """
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (keyword := batches_keyword(last, inputs)) and f"{name}__{keyword}"
    return "batches" if isinstance(estimator, AutoRPEnsembleClassifier) and not inputs.are_windows else None


def adapt_in_place(fitted: Any, X: Any) -> None:
    """`fitted` is a copy that has a `batches_keyword`. X holds the rows of one batch."""
    if isinstance(fitted, Pipeline):
        for _, step in fitted.steps[:-1]:
            X = step.transform(X) if hasattr(step, "transform") else X  # not "passthrough", nor a sampler
        adapt_in_place(fitted.steps[-1][1], X)
    else:
        fitted.model_ = fitted.model_.adapt(fitted._read(X), class_shares="training")


def _differences_in_mix(counts: np.ndarray) -> np.ndarray:
    """For each batch, the total variation distance of its class shares from those of all the other rows."""
    own, others = (each / each.sum(axis=1, keepdims=True) for each in (counts, counts.sum(axis=0) - counts + 1e-9))
    return np.abs(own - others).sum(axis=1) / 2


def check_batches(estimator: Any, inputs: Inputs) -> None:
    """Says once, by the batches' own names, what the folds would each find."""
    if (batches := inputs.batches) is None:
        return
    if batches_keyword(estimator, inputs):
        if (small := np.bincount(batches.codes) < LEAST_ROWS).any():
            raise ValueError(
                f"Batch {some(batches.names[small].tolist())} has fewer than the {LEAST_ROWS} rows that a model can be "
                "adapted to. Merge each with a similar batch, or leave it out."
            )
        check_mixes(batches, inputs.classes, inputs.codes)
        counts = batches.class_counts(inputs.codes, len(inputs.classes))
        if (unlike := _differences_in_mix(counts) > MOST_DIFFERENCE).any():
            warn(
                "Each batch is adapted as if its classes were mixed as in the others, which is far from true of "
                f"{some(batches.names[unlike].tolist())}. That adds errors which you can avoid in use, by giving "
                "`adapt` some labels or the true class_shares.",
                DataWarning,
            )
    elif any(isinstance(part, AutoRPEnsembleClassifier) for part in parts_of(estimator) + candidates_of(estimator)):
        warn(
            "Whole batches are left out, but AutoRPEnsembleClassifier is neither fitted with them nor adapted. That "
            "takes a table rather than windows, and the classifier alone or last in a Pipeline."
        )
