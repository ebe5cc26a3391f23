"""Keeps the means that one model stores from differing by a single subject.

A model holds several means of the training rows, some of a sample and some weighted for replicates. If two of them
treated all the subjects alike but one, their difference would be that subject.
"""

import numpy as np

#: Fewer subjects cannot be hidden: their mean is one of them, or gives either away to the other.
LEAST_SUBJECTS = 3
#: A sample leaves out at least this many rows, or none.
LEAST_LEFT_OUT = 5
#: With more different numbers of replicates than this, a model has too few means to cancel all but one.
MOST_SIZES = 4
#: A subject is weighted as another only if their numbers of replicates are within this factor. Beyond it, a large
#: subject would pull the means toward itself.
MOST_RATIO = 3


def sample_size(n_rows: int, most: int) -> int:
    return most if n_rows >= most + LEAST_LEFT_OUT else n_rows


def stand_out(sizes: np.ndarray) -> np.ndarray:
    """For the subjects' numbers of rows: a mask of those whose number too few others share."""
    distinct, place, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    is_rare = counts < LEAST_SUBJECTS
    return is_rare[place] & (len(distinct) <= MOST_SIZES and not is_rare.all())


def sizes_for_weights(sizes: np.ndarray) -> np.ndarray:
    """A subject that stands out is given the nearest usual number of rows."""
    if not (is_odd := stand_out(sizes)).any():
        return sizes
    usual = np.unique(sizes[~is_odd])
    ratios = np.maximum(sizes[:, None] / usual, usual / sizes[:, None])
    return np.where(ratios.min(axis=1) <= MOST_RATIO, usual[ratios.argmin(axis=1)], sizes)
