"""A mixture's importances, on a linear model whose contributions are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

import rpe
from reference.samples import blobs
from rpe._auto.parts.part import LinearPart
from rpe._auto.views.raw import Raw
from rpe._scoring.identical import evened, identical_columns
from rpe._serving.contents import contents_of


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


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_only_equal_columns_are_evened(container):
    X = np.array([[1.0, -1, 1, 0, 0, 1, -1], [0, 0, -0.0, 0, 0, 0, 0], [2, 2, 2, 0, 0, 2, 2]])
    assert evened(np.array([6.0, 1, 0, 0, 0, 3, 4]), identical_columns(container(X))).tolist() == [
        3,
        2.5,
        3,
        0,
        0,
        3,
        2.5,
    ]


@pytest.mark.parametrize(
    "classifier",
    [rpe.AutoRPEnsembleClassifier(), rpe.AutoRPEnsembleClassifier(keep_rows=True), rpe.RPEnsembleClassifier()],
)
def test_identical_columns_are_equally_important(classifier):
    X, y = np.random.default_rng(0).normal(size=(60, 40)), np.arange(60) % 2
    X[:, [0, 7, 11]] = (X[:, 0] + 2 * y)[:, None]
    importances = classifier.set_params(random_state=0, n_jobs=1).fit(X, y).feature_importances_
    assert importances[0] == importances[7] == importances[11] == importances.max()
    assert importances.sum() == pytest.approx(1)
