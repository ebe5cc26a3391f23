"""The published choice of alpha: the weights that make the fewest errors on given votes."""

from typing import Any

import numpy as np

from rpe._inputs.containers import as_array
from rpe._inputs.labels import as_labels, factorize

#: Three classes are solved exactly up to this many rows. The time grows as their square, and the gain falls.
EXACT_ROWS = 2000
#: No class outweighs another by more than exp(REACH).
REACH = 30.0


def _best_interval(points: np.ndarray, changes: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """The widest interval (a, b] within [low, high] that minimises the sum of the changes at points below it."""
    points, position = np.unique(np.append(points[points < high], high), return_inverse=True)
    steps = np.bincount(position[:-1], changes, len(points))
    totals = np.concatenate([[0], np.cumsum(steps[:-1])])
    best = np.concatenate([[False], totals <= totals.min() + 1e-12 * np.abs(changes).sum(), [False]])
    starts, stops = np.flatnonzero(best[1:] & ~best[:-1]), np.flatnonzero(best[:-1] & ~best[1:])
    edges = np.concatenate([[low], points])
    widest = np.argmax(edges[stops] - edges[starts])
    return float(edges[starts[widest]]), float(edges[stops[widest]])


def best_threshold(shares: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The middle of the best interval for "class 0 when its share is at least alpha"."""
    changes = np.where(y == 0, weights, -weights)
    low, high = _best_interval(shares, changes[shares < 1], 0, 1)
    middle = (low + high) / 2
    return middle if middle > low else high


def _error(logs: np.ndarray, y: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> float:
    return float(weights[(logs + offsets).argmax(axis=1) != y].sum())


def _best_offset(logs: np.ndarray, y: np.ndarray, weights: np.ndarray, offsets: np.ndarray, k: int) -> np.ndarray:
    """`offsets` with class k's log weight at its best, given the others."""
    others = logs + offsets
    others[:, k] = -np.inf
    points = others.max(axis=1) - logs[:, k]  # class k takes the row above this
    changes = weights * ((others.argmax(axis=1) == y).astype(float) - (y == k))
    movable = (np.abs(points) < REACH) & (changes != 0)
    rest = np.delete(offsets, k).mean()
    bounds = np.append(points[movable], rest)
    result = offsets.copy()
    result[k] = np.mean(_best_interval(points[movable], changes[movable], bounds.min() - 1, bounds.max() + 1))
    return result


def _three_class_starts(logs: np.ndarray, y: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The error is constant on cells bounded by lines in three directions. A scan along each side of every
    line in two of the directions passes through every cell."""
    starts = []
    for fixed, free in ((1, 2), (2, 1)):
        for gap in np.unique(logs[:, 0] - logs[:, fixed]):
            for side in (-1e-9, 1e-9) if abs(gap) < REACH else ():
                starts.append(_best_offset(logs, y, weights, np.eye(3)[fixed] * (gap + side), free))
    return starts


def best_weights(shares: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """alpha_1 ... alpha_K. `weights` has one entry a row."""
    K = shares.shape[1]
    if K == 2:
        threshold = best_threshold(shares[:, 0], y, weights)
        return np.array([1 - threshold, threshold])
    logs, starts = np.log(np.maximum(shares, 1e-300)), [np.zeros(K)]
    if K == 3 and len(y) <= EXACT_ROWS:
        starts += _three_class_starts(logs, y, weights)
    offsets = min(starts, key=lambda start: (_error(logs, y, weights, start), np.abs(start).sum()))
    error, improved = _error(logs, y, weights, offsets), True
    while improved:
        improved = False
        for k in range(K):
            trial = _best_offset(logs, y, weights, offsets, k)
            trial_error = _error(logs, y, weights, trial)
            # An equal error moves a weight only to take it off the edge where the exact scan left it.
            if trial_error < error or (trial_error == error and offsets[k] != 0):
                offsets, error, improved = trial, trial_error, improved or trial_error < error
    alpha = np.exp(offsets - offsets.max())
    return alpha / alpha.sum()


def estimate_alpha(vote_shares: Any, y: Any, *, priors: Any = None) -> Any:
    """The voting threshold or class weights that make the fewest errors on the given votes.

    Parameters
    ----------
    vote_shares : array of shape (n,) or (n, K)
        The share of members that voted for the first of two classes, or for each of K. Classes are in
        sorted order.
    y : array of shape (n,)
        The true labels. Every class must occur.
    priors : array of shape (K,), optional
        The class probabilities to weigh errors by. By default, the shares in `y`.

    Returns
    -------
    alpha : float or ndarray of shape (K,)
        For one column, the middle of the widest best interval for the rule "first class when its share is at
        least alpha". For K columns, weights that sum to 1 for the rule "first class that maximises
        alpha_r * share_r". The minimum is exact for two classes, and for three up to 2,000 rows. Beyond that,
        no change to any one weight can improve it.

    Examples
    --------
    >>> import rpe
    >>> round(rpe.estimate_alpha([0.12, 0.21, 0.0, 0.09], ["a", "a", "b", "b"]), 3)
    0.105
    """
    shares, labels = np.asarray(as_array(vote_shares), float), as_labels(y)
    if labels.ndim != 1 or shares.ndim not in (1, 2) or len(shares) != len(labels):
        raise ValueError(
            f"vote_shares must have one row for each label; the shapes are {shares.shape} and {labels.shape}."
        )
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError("vote_shares must lie from 0 to 1, with no NaN.")
    _, codes = factorize(labels, "y")
    counts = np.bincount(codes)
    K = 2 if shares.ndim == 1 else shares.shape[1]
    if len(counts) != K or K < 2:
        raise ValueError(f"vote_shares is for {K} classes and y holds {len(counts)}; both need the same two or more.")
    priors = counts if priors is None else np.asarray(priors, float)
    if priors.shape != (K,) or not (np.isfinite(priors).all() and priors.min() >= 0 and priors.sum() > 0):
        raise ValueError(f"priors must be {K} numbers that are not negative and not all zero.")
    weights = (priors / counts)[codes]
    return best_threshold(shares, codes, weights) if shares.ndim == 1 else best_weights(shares, codes, weights)
