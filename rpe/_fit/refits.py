"""Judges a mixture by whole fits to parts of the rows, where its own held-out scores would flatter it.

That is so for a new batch, and for columns that were chosen on the same rows.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rpe._fit.calibration import log_loss
from rpe._fit.data import Training
from rpe._fit.fitted import Fitted, HeldOut
from rpe._models.mixture.mixture import Mixture
from rpe._models.scorer import softmax

#: The factors on the logits that are tried. The refits may make a model less sure, but never more.
TRUSTS = np.linspace(1, 0.05, 96)


def part_of(data: Training, rows: np.ndarray, with_X: bool) -> Training | None:
    """Some rows, with the classes that they hold numbered anew. None if there is nothing to learn from them."""
    present, codes = np.unique(data.y[rows], return_inverse=True)
    if len(present) < 2 or not (weights := data.class_weights[present]).any():
        return None
    return replace(data.take(rows, with_X), y=codes, class_weights=weights / weights.max())


def held_out_logits(
    data: Training, train: np.ndarray, held: np.ndarray, fit: Callable[[Training], Fitted], n_jobs: int
) -> np.ndarray:
    """A class that the training rows lack keeps its prior, since nothing is known of it."""
    probabilities = np.tile(data.priors, (len(held), 1))
    if (part := part_of(data, train, with_X=True)) is not None:
        present, logits = np.unique(data.y[train]), fit(part).scorer.scores(data.X[held], n_jobs)
        probabilities[:, present] = softmax(logits) * data.priors[present].sum()
    return np.log(np.maximum(probabilities, 1e-300))


def tempered(fitted: Fitted, logits: np.ndarray, data: Training) -> Fitted:
    """Moves the mixture toward the class priors as far as suits the refits' logits, its new held-out scores."""
    log_priors, weights = np.log(np.maximum(data.priors, 1e-300)), data.row_weights()
    trust = min(TRUSTS, key=lambda each: log_loss(each * logits + (1 - each) * log_priors, data.y, weights)[0])
    scores = softmax(trust * logits + (1 - trust) * log_priors)
    mixture = fitted.scorer
    assert isinstance(mixture, Mixture)
    if sharpness := float(trust * mixture.sharpness):
        mixture = replace(
            mixture, sharpness=sharpness, intercept=mixture.intercept + (1 - trust) * log_priors / sharpness
        )
    return fitted._replace(scorer=mixture, held_out=HeldOut.of(scores, data.y))
