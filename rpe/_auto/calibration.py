"""Turns a mixture's scores into probabilities, by Platt's scaling of its held-out scores.

A logit is the log prior, plus an offset, plus one slope times the centred score. Only that last term is evidence, and
only it is shrunk where the study is weak or small. The offsets then make the mean held-out probability of each class
equal its prior, so the less there is to go by, the nearer every row's probabilities are to the class shares.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rpe._auto.model import Mixture
from rpe._core.common.algebra import matmul
from rpe._training.calibration import TYPICAL_WEIGHT, allowance_for_few, log_loss, newton
from rpe._training.data import Training

#: The precision of a normal prior on each offset. It decides only where classes are separable, or have a row or two.
OFFSET_PRECISION = 0.5
#: Scores that explain this much deviance keep half of their slope: on pure noise, one study in twenty does so well.
#: None keep less than LEAST_TRUST. Less would have a weak but real model always name the largest class.
LUCKY_DEVIANCE, LEAST_TRUST = 4.0, 0.4


def _log_shares(y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(np.bincount(y, weights) / weights.sum(), 1e-300))


def fit_logistic(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, slope: float | None = None
) -> tuple[float, np.ndarray]:
    """The slope, unless it is given, and the intercepts of softmax(slope * scores + intercepts).

    The logarithm of the slope has a standard normal prior about that of TYPICAL_WEIGHT, so the slope is positive, and
    separable scores do not give certainty.
    """
    K, log_shares, indicators = scores.shape[1], _log_shares(y, weights), np.eye(scores.shape[1])[y]
    precision = np.append(np.full(K, OFFSET_PRECISION), 1.0)

    def slope_at(point: np.ndarray) -> float:
        return float(TYPICAL_WEIGHT * np.exp(point[K])) if slope is None else slope

    def objective(point: np.ndarray) -> tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]:
        evidence = slope_at(point) * scores
        loss, probabilities = log_loss(evidence + log_shares + point[:K], indicators, weights)

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            expected, residuals = probabilities * weights[:, None], (probabilities - indicators) * weights[:, None]
            gradient, curvature = precision * point, np.diag(precision)
            gradient[:K] += residuals.sum(axis=0)
            curvature[:K, :K] += np.diag(expected.sum(axis=0)) - matmul(expected.T, probabilities)
            if slope is None:
                centred = evidence - (probabilities * evidence).sum(axis=1, keepdims=True)
                gradient[K] += (pull := (residuals * evidence).sum())
                curvature[K, :K] = curvature[:K, K] = (expected * centred).sum(axis=0)
                curvature[K, K] += (expected * centred * centred).sum() + max(pull, 0)
            return gradient, curvature

        return loss + float((precision * point * point).sum()) / 2, derivatives

    point = newton(objective, np.zeros(K + 1))
    return slope_at(point), log_shares + point[:K]


def _trusted_slope(scores: np.ndarray, data: Training) -> float:
    """Class weights change a logistic model's intercepts alone, so they stay out of this. They would only add noise."""
    slope, intercepts = fit_logistic(scores, data.y, data.evidence)
    loss, _ = log_loss(slope * scores + intercepts, np.eye(data.n_classes)[data.y], data.evidence)
    guessing = -(data.evidence * _log_shares(data.y, data.evidence)[data.y]).sum()
    # Only the differences within a batch are evidence.
    within = 1.0 if data.batches is None else data.contrast() / replace(data, batches=None).contrast()
    deviance = max(2 * (guessing - loss), 0) * within
    trust = max(deviance / (deviance + LUCKY_DEVIANCE), LEAST_TRUST)
    return float(slope * trust * allowance_for_few(data.evidence.sum(), data.n_classes))


def calibrate(mixture: Mixture, held_out: np.ndarray, data: Training) -> tuple[Mixture, np.ndarray]:
    """From a mixture of sharpness 1 and its held-out scores: the mixture that gives logits, and the held-out logits."""
    weights = data.row_weights()
    centre = np.average(held_out, axis=0, weights=weights)
    scores = held_out - centre
    slope, intercepts = fit_logistic(scores, data.y, weights, _trusted_slope(scores, data))
    calibrated = replace(mixture, sharpness=slope, intercept=mixture.intercept - centre + intercepts / slope)
    return calibrated, slope * scores + intercepts
