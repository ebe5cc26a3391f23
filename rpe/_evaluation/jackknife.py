"""The jackknife: how much a measure varies when each whole group is left out in turn.

A measure is computed as its *resamples*: an array whose first value is that of all entries, and whose others each leave
out one bundle of groups. They come from subtracting a bundle's share of each sum, so a large cohort is read only once.

With one fit and one test set, the groups are independent and the variance is the ordinary one. Cross-validated
predictions are not. Each group also trains the fits that test the others, so a chance likeness between two groups
counts twice. On noise, that doubles a linear classifier's variance. Also, the fit on all rows differs from the fits
that were tested: with unstable feature selection, a doubled variance covers under 90 % in simulation. So it is tripled.
"""

import numpy as np

from rpe._evaluation.held_out import Predictions

#: See above. With 2, intervals miss too often when feature selection is unstable. With more, all are needlessly wide.
VARIANCE_FACTOR = 3

#: With more groups than this, several are left out at a time. A higher limit is slower, and gives a steadier variance.
MOST_RESAMPLES = 200


class Jackknife:
    def __init__(self, held_out: Predictions) -> None:
        self.groups = np.unique(held_out.groups, return_inverse=True)[1]
        # A fixed shuffle, so that a pattern in the row order cannot line up with the bundles.
        self.bundles = np.random.default_rng(0).permutation(self.groups.max() + 1)[self.groups] % MOST_RESAMPLES
        self.weights = held_out.weights
        self.factor = 1 if held_out.has_one_fit else VARIANCE_FACTOR

    def by_bundle(self, values: np.ndarray) -> np.ndarray:
        """Each bundle's weighted sum of one value for each entry."""
        return np.bincount(self.bundles, self.weights * values)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """The resamples of a weighted sum."""
        shares = self.by_bundle(values)
        return shares.sum() - np.append(0, shares)

    def means(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """The resamples of a weighted mean, over all entries or `among` some. NaN where none is left."""
        among = np.ones(len(values), bool) if among is None else among
        return ratio(self.sums(values * among), self.sums(among))

    def variance(self, resamples: np.ndarray) -> float:
        """NaN if the measure needs one particular group."""
        return float(self.factor * (len(resamples) - 2) * resamples[1:].var())

    def n_groups(self, among: np.ndarray | bool = True) -> float:
        return effective_groups(self.groups, self.weights * among)

    def group_means(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, self.weights * values) / np.bincount(self.groups, self.weights)


def effective_groups(groups: np.ndarray, weights: np.ndarray) -> float:
    """Kish's count: the number of equal groups that would be as informative."""
    sizes = np.bincount(groups, weights)
    return float(sizes.sum() ** 2 / (sizes**2).sum()) if sizes.any() else 0.0


def ratio(above: np.ndarray, below: np.ndarray, least: float = 0) -> np.ndarray:
    """NaN unless `below` exceeds `least`."""
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > least)


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Between two measures, from their resamples. 0 if either does not vary."""
    first, second = first[1:] - first[1:].mean(), second[1:] - second[1:].mean()
    scale = np.sqrt((first @ first) * (second @ second))
    return float(np.clip(first @ second / scale, -1, 1)) if scale > 1e-24 else 0.0
