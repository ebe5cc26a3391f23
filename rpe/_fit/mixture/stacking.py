"""Weighs ensembles by their scores on rows that they did not see.

Non-negative least squares on a hundred rows trusts the luckiest ensemble too much. So the weights are the mean
of many such fits, each to a random third of the ensembles with the rows reweighted at random.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from rpe._core.common import algebra
from rpe._fit.splits import deal_folds

N_FITS, SHARE_OF_ENSEMBLES = 60, 1 / 3
#: Pulls the weights together with the force of about this many rows.
RIDGE_ROWS = 3
#: An ensemble with less than this share of the weight is dropped.
LEAST_SHARE = 0.015
#: The most rows times classes that weights are fitted to.
MOST_VALUES = 20_000
N_FOLDS = 5


class Stack(NamedTuple):
    """Scores are intercept + the sum over ensembles e of factors[e] * the scores of e's variant choices[e]."""

    choices: list[int]
    weights: np.ndarray  # comparable between ensembles: each applies to scores scaled to be probabilities
    factors: np.ndarray
    intercept: np.ndarray

    def apply(self, families: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
        scores = np.tile(self.intercept, (len(rows), 1))
        for family, choice, factor in zip(families, self.choices, self.factors):
            scores += factor * family[choice, rows]
        return scores


def _mean_weights(
    scores: np.ndarray, target: np.ndarray, row_weights: np.ndarray, ridge: float, seed: int
) -> np.ndarray:
    """For scores[ensemble, row, class]."""
    rng, (m, n, _) = np.random.default_rng(seed), scores.shape
    size, total = max(1, round(m * SHARE_OF_ENSEMBLES)), np.zeros(m)
    for fit in range(N_FITS):
        if fit % 3 == 0:  # three fits share out one shuffle, so that every ensemble has as many chances
            order = rng.permutation(m)
        chosen = order[(fit % 3 * size + np.arange(size)) % m]
        weighted = scores[chosen] * (row_weights * rng.exponential(size=n))[:, None]
        factor = algebra.cholesky(np.einsum("aik,bik->ab", weighted, scores[chosen], order="C") + ridge * np.eye(size))
        if factor is not None:
            free = algebra.solve(factor, np.einsum("aik,ik->a", weighted, target)[:, None])
            total[chosen] += nnls(factor.T, (factor * free).sum(axis=0), maxiter=100 * size)[0]
    kept = np.where(total >= LEAST_SHARE * total.sum(), total, 0)
    return kept * (total.sum() / kept.sum() / N_FITS) if kept.any() else kept


def fit_stack(families: list[np.ndarray], Y: np.ndarray, row_weights: np.ndarray, rows: np.ndarray, seed: int) -> Stack:
    """From `rows` of each ensemble's held-out scores[variant, row, class]. Of its variants, the best is used."""
    rows = rows[: max(MOST_VALUES // Y.shape[1], 400)]
    weights = np.maximum(row_weights[rows], 1e-12)
    weights = weights / weights.mean()
    priors = np.average(Y[rows], axis=0, weights=weights)
    target = Y[rows] - priors
    if not families:
        return Stack([], np.zeros(0), np.zeros(0), priors)
    choices, centres, slopes, gains, scaled = [], [], [], [], []
    for family in families:
        centre = np.average(family[:, rows], axis=1, weights=weights)
        centred = family[:, rows] - centre[:, None]
        along = np.maximum(np.einsum("vik,ik,i->v", centred, target, weights), 0)
        slope = along / (np.einsum("vik,vik,i->v", centred, centred, weights) + 1e-9)
        best = int((slope * along).argmax())
        choices.append(best)
        centres.append(centre[best])
        slopes.append(slope[best])
        gains.append(slope[best] * along[best])
        scaled.append(slope[best] * centred[best])
    least_loss = max(np.einsum("ik,ik,i->", target, target, weights) - max(gains), 0) / len(rows)
    found = _mean_weights(np.array(scaled), target, weights, RIDGE_ROWS * least_loss + 1e-6, seed)
    factors = found * slopes
    return Stack(choices, found, factors, priors - (factors[:, None] * centres).sum(axis=0))


def cross_validated_scores(
    families: list[np.ndarray], Y: np.ndarray, row_weights: np.ndarray, order: np.ndarray, seed: int
) -> np.ndarray:
    """Each row's scores under a stack that was chosen and weighted without it. `order` is a shuffle of the rows."""
    folds = deal_folds(Y.argmax(axis=1), order, N_FOLDS)
    scores = np.empty(Y.shape)
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        scores[held] = fit_stack(families, Y, row_weights, order[folds[order] != fold], seed).apply(families, held)
    return scores
