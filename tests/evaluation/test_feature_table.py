"""The rules behind the columns `top` and `direction`."""

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

from reference.studies import shifted
from rpe._evaluation.features import Usage, summarise, usage_of


@pytest.mark.parametrize(("n_features", "n_top"), [(5, 1), (45, 5), (500, 20)])
def test_the_top_is_the_best_tenth_and_at_most_twenty(n_features, n_top):
    X, y = shifted(n_features=n_features)
    assert usage_of(RidgeClassifier().fit(X, y), X, y).top.sum() == n_top


def test_a_direction_needs_a_majority_of_the_fits_that_used_the_column():
    usages = [Usage(None, np.ones(3, bool), np.array(each)) for each in ([0, 1, -1], [1, -1, -1])]
    assert summarise(usages, None, np.array(["ill", "well"]))["direction"].tolist() == [None, "well", None]
