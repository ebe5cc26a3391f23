"""How many independent groups an interval rests on.

Without any error the jackknife sees no spread, so the interval's lower end shows that number alone.
"""

import numpy as np
import pytest
from scipy import stats
from sklearn.naive_bayes import GaussianNB

from reference.studies import quick


def perfect_study(y, groups=None):
    X = 30.0 * y[:, None] + np.random.default_rng(0).standard_normal((len(y), 2))
    return quick(GaussianNB(), X, y, groups=groups)


def lower_end(n):
    """Of Wilson's interval for n successes in n trials, with Student's t since the spread is estimated."""
    return n / (n + stats.t.ppf(0.975, n - 1) ** 2)


def test_equal_groups_count_once_each():
    groups = np.repeat(np.arange(12), 4)
    assert perfect_study(groups % 2, groups).accuracy.low == pytest.approx(lower_end(12))


def test_unequal_groups_count_for_fewer_by_kishs_formula():
    sizes = np.array([30, 30] + [3] * 10)
    groups = np.repeat(np.arange(12), sizes)
    kish = sizes.sum() ** 2 / (sizes**2).sum()  # 4.3
    assert perfect_study(groups % 2, groups).accuracy.low == pytest.approx(lower_end(kish))


def test_the_area_rests_mostly_on_the_rarer_class():
    y = (np.arange(66) < 6).astype(int)
    n_trials = 2 * (6 - 1)  # two for each group of the rarer class after the first
    student = stats.t.ppf(0.975, 2 * stats.hmean([6, 60]) - 1)
    assert perfect_study(y).auc.low == pytest.approx(n_trials / (n_trials + student**2))
