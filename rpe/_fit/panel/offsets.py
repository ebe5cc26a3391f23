"""Corrects a panel's lean toward some classes.

A small class is where the choice of columns overfits most. Its new rows fall short of its training rows, so the model
would name it too seldom, whatever the class weights. The folds show by how much.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rpe._fit.calibration import log_loss, newton
from rpe._fit.data import Training
from rpe._fit.fitted import Fitted, HeldOut
from rpe._models.mixture.mixture import Mixture
from rpe._models.scorer import softmax

#: The precision of a normal prior on each offset. More follows the folds' noise less, and leaves more of the lean.
PRECISION = 2.0


def fit_offsets(logits: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What to add to each class's logit, by penalised maximum likelihood."""
    K = logits.shape[1]

    def objective(offsets: np.ndarray) -> tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]:
        loss, probabilities = log_loss(logits + offsets, y, weights)
        weighted = probabilities * weights[:, None]

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            expected = weighted.sum(axis=0)
            curvature = np.diag(expected + PRECISION) - np.einsum("ij,ik->jk", weighted, probabilities)
            return expected - np.bincount(y, weights, K) + PRECISION * offsets, curvature

        return loss + PRECISION * float(np.square(offsets).sum()) / 2, derivatives

    return newton(objective, np.zeros(K))


def with_offsets(fitted: Fitted, data: Training) -> Fitted:
    """Both the mixture and its held-out scores get the offsets that suit those scores."""
    mixture = fitted.scorer
    assert isinstance(mixture, Mixture) and fitted.held_out is not None
    if not mixture.sharpness:
        return fitted
    logits = np.log(np.maximum(fitted.held_out.scores, 1e-300))
    offsets = fit_offsets(logits, data.y, data.row_weights())
    scores = softmax(logits + offsets)
    return fitted._replace(
        scorer=replace(mixture, intercept=mixture.intercept + offsets / mixture.sharpness),
        held_out=HeldOut.of(scores, data.y),
    )
