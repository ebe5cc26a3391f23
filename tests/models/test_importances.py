"""A mixture's importances, on a linear model whose contributions are known."""

from dataclasses import replace

import numpy as np
import pytest

import rpe
from reference.samples import blobs
from rpe._models.contents import contents_of
from rpe._models.mixture.parts import LinearPart
from rpe._models.mixture.views.columnwise import Raw


@pytest.fixture
def importances(small_mixture):
    """Under a model whose log odds rise with each of two columns alike."""
    part = LinearPart(view=Raw(), weight=1.0, coefficients=np.array([[0, 0], [0.1, 0.1]]), intercept=np.zeros(2))
    fitted = rpe.AutoRPEnsembleClassifier(random_state=0).fit(*blobs(20, 2))
    return replace(contents_of(fitted.model_).scorer, parts=(part,), mean=np.zeros(2), sharpness=1.0).importances_on


def test_a_column_that_pushes_rows_toward_the_wrong_class_has_no_importance(importances):
    y = np.arange(20) % 2
    assert importances(np.outer(y, [1.0, -1.0]), y) == pytest.approx([1, 0])


def test_every_class_counts_in_a_long_table_that_is_sorted_by_class(importances):
    y = np.arange(600) // 300
    assert importances(np.outer(y, [3.0, 1.0]), y) == pytest.approx([0.75, 0.25])
