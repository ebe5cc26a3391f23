"""Average precision: the area under one class's precision-recall curve.

All folds are ranked together. Within a fold there may be only one or two rows of a rare class, and the average
precision of so few is far above chance even for random scores.
"""

import numpy as np

from rpe._evaluation.jackknife import Jackknife

#: A weight that is left by subtraction may be rounding error.
NO_WEIGHT = 1e-9


def average_precision(scores: np.ndarray, positive: np.ndarray, jackknife: Jackknife) -> np.ndarray:
    """Its resamples. The thresholds are the positives' scores, from the highest down."""
    thresholds = np.unique(-scores[positive])
    first_called = np.searchsorted(thresholds, -scores)
    weights = jackknife.weights, jackknife.weights * positive

    def at_each_threshold(entries: np.ndarray) -> np.ndarray:
        """The weight that it adds to those that are called, and to the positives among them."""
        return np.array([np.bincount(first_called[entries], w[entries], len(thresholds) + 1)[:-1] for w in weights])

    def area(added: np.ndarray) -> float:
        called, found = added.cumsum(axis=1)
        if not len(found) or found[-1] < NO_WEIGHT:
            return np.nan
        return min((added[1] * found / np.maximum(called, NO_WEIGHT)).sum() / found[-1], 1)

    order = np.argsort(jackknife.bundles, kind="stable")
    whole, bundles = at_each_threshold(order), np.split(order, np.bincount(jackknife.bundles).cumsum()[:-1])
    return np.array([area(whole), *(area(whole - at_each_threshold(entries)) for entries in bundles)])
