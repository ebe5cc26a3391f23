"""What a ridge fit predicts for a row that tells it nothing: the class proportions, as that fit sees them.

Leaving a group out lowers the proportion of its class, so a held-out prediction is measured from the baseline without
the group. If that baseline falls by more than the fit's own does, the difference gives the held-out label away. The
weighted mean of the labels is such a baseline, because a fit that nearly interpolates pays no heed to weights: it
counts rows, or groups if their rows are alike. So the proportions are read from the fit. It predicts the indicators of
*strata*, rows of one class in groups of about one size, and a stratum's mean held-out prediction is its proportion.
"""

import numpy as np

from rpe._training.splits import edges

#: Strata for each doubling of a group's size. More follow uneven groups better, and give the fit more to predict.
STRATA_PER_OCTAVE = 2
#: The prior variance of a batch's intercept, in units of the kernel's. Far more would cost the solution digits.
FREE = 1e3


def with_intercepts(kernel: np.ndarray, unit: float, batches: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Ridge regression with this kernel learns only from differences within a batch."""
    codes = np.unique(batches, return_inverse=True)[1]
    return kernel + (codes[:, None] == codes) * (FREE * unit / shares[codes])


class Shares:
    """The baseline of one batch's rows, whose strata are `targets`. The rows of a group are adjacent."""

    def __init__(self, targets: np.ndarray, weights: np.ndarray, group_sizes: np.ndarray) -> None:
        by_group = np.add.reduceat(weights[:, None] * targets, edges(group_sizes)[:-1])
        totals = by_group.sum(axis=0)
        self._left = np.repeat((totals > 0) - by_group / np.where(totals > 0, totals, 1), group_sizes, axis=0)
        self._once_a_group = 1 / (np.repeat(group_sizes, group_sizes) * len(group_sizes))
        self._targets, self.n_groups = targets, len(group_sizes)

    def _without_own_group(self, proportions: np.ndarray) -> np.ndarray:
        left = self._left * np.maximum(proportions, 1e-9)[..., None, :]
        left /= np.maximum(np.einsum("...s->...", left), 1e-300)[..., None]
        return left

    def _mean(self, by_row: np.ndarray) -> np.ndarray:
        return np.einsum("i,...is->...s", self._once_a_group, by_row)

    def centre(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = self._mean(predicted.clip(-1, 2))  # one wild row must not move it
        proportions = 2 * mean - self._mean(self._without_own_group(mean))  # allows for the groups that were left out
        scores = predicted - self._without_own_group(proportions)
        untested = np.isnan(mean).any(axis=1) | (self.n_groups == 1)
        proportions[untested], scores[untested] = self._mean(self._targets), 0
        return proportions, scores


class Baselines:
    """For rows with the class indicators Y, in which the rows of a group are adjacent. Each batch has its own."""

    def __init__(
        self, Y: np.ndarray, weights: np.ndarray, group_sizes: np.ndarray, batches: np.ndarray | None = None
    ) -> None:
        sizes, n_classes = np.repeat(group_sizes, group_sizes), Y.shape[1]
        keys = np.rint(STRATA_PER_OCTAVE * np.log2(sizes)).astype(np.int64) * n_classes + Y.argmax(axis=1)
        distinct, strata = np.unique(keys, return_inverse=True)
        self.targets, self.starts, self._batches = np.eye(len(distinct))[strata], edges(group_sizes), batches
        self._class_of = None if np.array_equal(distinct, range(n_classes)) else np.eye(n_classes)[distinct % n_classes]
        groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
        self._rows = [slice(None)] if batches is None else [batches == each for each in np.unique(batches)]
        self._shares = [
            Shares(self.targets[rows], weights[rows], np.unique(groups[rows], return_counts=True)[1])
            for rows in self._rows
        ]
        n_groups = np.array([each.n_groups for each in self._shares])
        self._weights = n_groups / n_groups.sum()

    def with_intercepts(self, kernel: np.ndarray, unit: float) -> np.ndarray:
        """The kernel under which each batch has a free intercept. Their mean, weighted by size, is zero."""
        return kernel if self._batches is None else with_intercepts(kernel, unit, self._batches, self._weights)

    def by_class(self, by_stratum: np.ndarray) -> np.ndarray:
        """Sums the last axis."""
        return by_stratum if self._class_of is None else np.einsum("...s,sk->...k", by_stratum, self._class_of)

    def centre(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each whole fit's baseline [fit, class] and its held-out scores [fit, row, class].

        `predicted` holds the held-out predicted targets of several fits, with NaN where a group could not be left out.
        """
        baseline, scores = np.zeros(predicted.shape[::2]), np.empty_like(predicted)
        for rows, shares, weight in zip(self._rows, self._shares, self._weights):
            own, scores[:, rows] = shares.centre(predicted[:, rows])
            baseline += weight * own
        return self.by_class(baseline), self.by_class(scores)
