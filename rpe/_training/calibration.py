"""Fits the probabilities softmax(w_r * v_r) to vote shares v by penalised maximum likelihood."""

from collections.abc import Callable

import numpy as np

from rpe._core.common import algebra

#: Normal priors on log w. Its mean is near log(TYPICAL_WEIGHT), which keeps separable votes from giving
#: certainty. Each class stays within about 2 / K of that mean, since many classes have few rows each.
TYPICAL_WEIGHT, MEAN_SPREAD, LEAST_CLASS_SPREAD = 5.0, 1.0, 0.1
#: With this many groups beyond one for each class, logits are halved. More is safer on a tiny study of noise, and makes
#: a tiny study with clear classes timid.
FEW_GROUPS = 6

#: point -> (value, a function that gives the gradient and a positive definite curvature there)
Objective = Callable[[np.ndarray], tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]]


def newton(objective: Objective, point: np.ndarray) -> np.ndarray:
    """Damped Newton steps. SciPy's minimisers call BLAS, whose results depend on its thread count."""
    value, derivatives = objective(point)
    for _ in range(50):
        gradient, curvature = derivatives()
        factor = algebra.cholesky(np.ascontiguousarray(curvature))
        step = gradient if factor is None else algebra.solve(factor, gradient[:, None])[:, 0]
        if (gradient * step).sum() < 1e-7:
            break
        step = step / max(1, np.abs(step).max())
        for _ in range(20):
            trial_value, derivatives = objective(point - step)
            if trial_value < value:
                break
            step = step / 2
        else:
            break
        point, value = point - step, trial_value
    return point


def log_loss(logits: np.ndarray, targets: np.ndarray, row_weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The weighted sum of losses, and the probabilities. `targets` are class indicators, or probabilities."""
    logits = logits - logits.max(axis=1, keepdims=True)
    powers = np.exp(logits)
    totals = powers.sum(axis=1)
    return float((row_weights * (np.log(totals) - (logits * targets).sum(axis=1))).sum()), powers / totals[:, None]


def fit_weights(
    shares: np.ndarray, targets: np.ndarray, row_weights: np.ndarray, alpha: np.ndarray | None, trust: float = 1.0
) -> np.ndarray:
    """The weights w. Given `alpha`, they are a multiple of it. A row of weight 1 counts as one observation.

    `trust` scales the weights that are expected before any row is seen.
    """
    K = shares.shape[1]
    base = trust * TYPICAL_WEIGHT * (np.ones(K) if alpha is None else K * alpha)
    if not row_weights.any():
        return base
    precision = np.full((1, 1), MEAN_SPREAD**-2)
    if alpha is None:
        precision = precision / K**2 + (np.eye(K) - 1 / K) / max(2 / K, LEAST_CLASS_SPREAD) ** 2

    def objective(logs: np.ndarray) -> tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]:
        logits = shares * (base * np.exp(logs))
        loss, probabilities = log_loss(logits, targets, row_weights)
        pull = (precision * logs).sum(axis=1)

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            expected, weighted = probabilities * logits, row_weights[:, None] * logits
            gradient = ((probabilities - targets) * weighted).sum(axis=0)
            curvature = np.diag((expected * weighted).sum(axis=0))
            curvature -= np.einsum("ij,ik->jk", expected * row_weights[:, None], expected)
            if alpha is not None:
                gradient, curvature = gradient.sum(keepdims=True), curvature.sum(keepdims=True)
            return gradient + pull, curvature + np.diag(np.maximum(gradient, 0)) + precision

        return loss + (pull * logs).sum() / 2, derivatives

    return base * np.exp(newton(objective, np.zeros(len(precision))))


def allowance_for_few(evidence: float, n_classes: int) -> float:
    """The factor on the evidence for so few independent rows that they could look separable by luck."""
    spare = evidence - n_classes + 1
    return spare**3 / (spare**3 + (FEW_GROUPS + 1) ** 3)
