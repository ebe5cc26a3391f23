"""Shapley values by their definition."""

from math import comb

import numpy as np


def shapley_values(function, rows, baseline):
    """An absent feature takes the baseline's value. `function` gives one number a row."""
    p = len(baseline)
    subsets = (np.arange(2**p)[:, None] >> np.arange(p)) & 1
    worth = function(np.where(subsets, rows[:, None], baseline).reshape(-1, p)).reshape(len(rows), -1)
    values = np.zeros(rows.shape)
    for j in range(p):
        without = np.flatnonzero(subsets[:, j] == 0)
        weights = [1 / (p * comb(p - 1, size)) for size in subsets[without].sum(axis=1)]
        values[:, j] = (worth[:, without + 2**j] - worth[:, without]) @ weights
    return values
