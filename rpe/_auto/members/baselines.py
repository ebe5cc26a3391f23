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


class Baselines:
    """For rows with the class indicators Y, in which the rows of a group are adjacent."""

    def __init__(self, Y: np.ndarray, weights: np.ndarray, group_sizes: np.ndarray) -> None:
        sizes, n_classes = np.repeat(group_sizes, group_sizes), Y.shape[1]
        keys = np.rint(STRATA_PER_OCTAVE * np.log2(sizes)).astype(np.int64) * n_classes + Y.argmax(axis=1)
        distinct, strata = np.unique(keys, return_inverse=True)
        self.targets = np.eye(len(distinct))[strata]
        self.starts = edges(group_sizes)
        self._class_of = None if np.array_equal(distinct, range(n_classes)) else np.eye(n_classes)[distinct % n_classes]
        by_group = np.add.reduceat(weights[:, None] * self.targets, self.starts[:-1])
        self._left = np.repeat(1 - by_group / by_group.sum(axis=0), group_sizes, axis=0)
        self._once_a_group = 1 / (sizes * len(group_sizes))

    def by_class(self, by_stratum: np.ndarray) -> np.ndarray:
        """Sums the last axis."""
        return by_stratum if self._class_of is None else np.einsum("...s,sk->...k", by_stratum, self._class_of)

    def _without_own_group(self, proportions: np.ndarray) -> np.ndarray:
        left = self._left * np.maximum(proportions, 1e-9)[..., None, :]
        left /= np.maximum(np.einsum("...s->...", left), 1e-300)[..., None]
        return left

    def _mean(self, by_row: np.ndarray) -> np.ndarray:
        return np.einsum("i,...is->...s", self._once_a_group, by_row)

    def centre(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each whole fit's baseline [fit, class] and its held-out scores [fit, row, class].

        `predicted` holds the held-out predicted targets of several fits, with NaN where a group could not be left out.
        """
        mean = self._mean(predicted.clip(-1, 2))  # one wild row must not move it
        proportions = 2 * mean - self._mean(self._without_own_group(mean))  # allows for the groups that were left out
        scores, untested = predicted - self._without_own_group(proportions), np.isnan(mean).any(axis=1)
        proportions[untested], scores[untested] = self._mean(self.targets), 0
        return self.by_class(proportions), self.by_class(scores)
