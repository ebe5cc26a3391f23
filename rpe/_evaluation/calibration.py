"""Whether one class's probabilities can be taken at face value: the calibration slope, and observed over expected."""

import numpy as np
from scipy.special import expit, logit

from rpe._evaluation.estimate import UNDEFINED, Estimate
from rpe._evaluation.intervals import for_difference, for_loss
from rpe._evaluation.jackknife import Jackknife, ratio

#: Probabilities are kept this far from 0 and 1, as in scikit-learn's log loss.
TINY = np.finfo(float).eps
#: Newton's method takes under ten steps, and a few dozen where the classes barely overlap.
MOST_STEPS = 100


def observed_over_expected(risks: np.ndarray, positive: np.ndarray, jackknife: Jackknife) -> Estimate:
    """The number of rows of the class, over the sum of its probabilities. The imagined group is of the class."""
    expected = jackknife.sums(risks)
    if expected[0] < TINY:
        return UNDEFINED
    ratios, n_groups = ratio(jackknife.sums(positive), expected, TINY), jackknife.n_groups()
    worst = jackknife.weights.sum() / expected[0]
    # Probabilities of 0 and 1 that were all right have no variance.
    variance = np.maximum(jackknife.variance(ratios), positive.any() * (worst / n_groups) ** 2)
    return for_loss(ratios[0], float(variance), n_groups, worst)


def slope(risks: np.ndarray, positive: np.ndarray, jackknife: Jackknife) -> Estimate:
    """The b of the logistic regression ``positive ~ a + b logit(risks)``.

    It is undefined unless the two classes' risks overlap. Each resample is one Newton step from the fit to all entries.
    """
    x = logit(risks.clip(TINY, 1 - TINY))
    if positive.all() or not positive.any():
        return UNDEFINED
    if min(x[positive].max() - x[~positive].min(), x[~positive].max() - x[positive].min()) < 1e-9:
        return UNDEFINED
    scale = x.std()
    x = (x - x.mean()) / scale
    a, b = _regress(x, positive, jackknife.weights)
    fitted = expit(a + b * x)
    g0, g1 = (jackknife.sums((positive - fitted) * x**power) for power in range(2))
    h0, h1, h2 = (jackknife.sums(fitted * (1 - fitted) * x**power) for power in range(3))
    slopes = (b + ratio(h0 * g1 - h1 * g0, h0 * h2 - h1**2, 1e-12 * h0[0] * h2[0])) / scale
    n_groups = min(jackknife.n_groups(positive), jackknife.n_groups(~positive))  # the rarer side sets the variance
    return for_difference(b / scale, jackknife.variance(slopes), n_groups, 0)


def _regress(x: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The intercept and slope of greatest likelihood, by Newton's method. A step that overshoots is halved."""
    design, signs = np.array([np.ones(len(x)), x]), np.where(positive, -1.0, 1.0)

    def loss(line: np.ndarray) -> float:
        return weights @ np.logaddexp(0, signs * (line @ design))

    line = np.array([logit(np.average(positive, weights=weights)), 0])
    least = loss(line)
    for _ in range(MOST_STEPS):
        fitted = expit(line @ design)
        gradient = design @ (weights * (positive - fitted))
        step = np.linalg.lstsq((design * (weights * fitted * (1 - fitted))) @ design.T, gradient, rcond=None)[0]
        if gradient @ step < 1e-10 * least:
            return line + step
        while (reached := loss(line + step)) > least:
            step /= 2
        line, least = line + step, reached
    return line
