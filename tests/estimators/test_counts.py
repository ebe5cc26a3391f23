"""`counts=True`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rpe
from reference.cohorts import cohort
from rpe._models.contents import contents_of

LOGS, y = cohort(0, (25, 25), n_columns=40, shift=0)
X = np.random.default_rng(0).poisson(np.exp(LOGS)).astype(float)
DEPTHS = np.geomspace(0.01, 1000, len(X))[:, None]


def fit(X, **settings):
    return rpe.AutoRPEnsembleClassifier(counts=True, random_state=0, n_jobs=1, **settings).fit(X, y)


@pytest.fixture(scope="module")
def classifier():
    return fit(X, missing="fill")


def test_depth_plays_no_part_in_scoring(classifier):
    deep = X * DEPTHS
    for method in (classifier.predict_proba, classifier.typicality, lambda rows: classifier.explain(rows).values):
        assert_allclose(method(deep), method(X), atol=1e-6)
    assert_array_equal(deep, X * DEPTHS)
    assert classifier.oob_score_ > 0.85


@pytest.mark.large
def test_nor_in_fitting_even_where_it_gives_the_class_away(classifier):
    assert_allclose(fit(X * DEPTHS, missing="fill").predict_proba(X), classifier.predict_proba(X), atol=1e-6)


def test_sparse_and_dense_tables_give_one_model(classifier):
    table = sparse.csr_array(X)
    assert_array_equal(fit(table, missing="fill").predict_proba(table), classifier.predict_proba(X))
    assert_array_equal(table.toarray(), X)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_gaps_do_not_inflate_the_other_columns(classifier, container):
    def roots(rows):
        return sparse.csr_array(
            contents_of(classifier.model_).stage.run(container(rows), 1, fill=False).values
        ).toarray()

    halved = np.where(np.arange(40) % 2, np.nan, X)
    assert np.square(roots(halved)[:, ::2]).sum() == pytest.approx(np.square(roots(X)[:, ::2]).sum(), 0.05)


def test_a_row_without_reads_is_scored_and_is_not_typical(classifier):
    empty = np.array([np.zeros(40), np.full(40, np.nan)])
    assert np.isfinite(classifier.predict_proba(empty)).all() and (classifier.typicality(empty) < 0.05).all()


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, lambda X: pd.DataFrame(X).add_prefix("otu")])
def test_a_negative_value_is_refused_by_its_place(classifier, container):
    table = np.vstack([X[:1], X[:-1]])  # the copy is dropped later, and must not shift the row's number
    table[3, 5], table[7, 9] = np.nan, -2
    for use in (fit, classifier.model_.predict, classifier.model_.explain, classifier.model_.adapt):
        with pytest.raises(ValueError, match="-2 at row 7, column 9"):
            use(container(table))


def test_a_plot_refuses_it_too(classifier):
    with pytest.raises(ValueError, match="cannot be counts"):
        rpe.plot.vote_shares(classifier, -X, y)


def test_the_row_is_counted_from_the_top_of_a_long_table(classifier, monkeypatch):
    monkeypatch.setattr("rpe._models.stage.stage.CHUNK_VALUES", 400)
    with pytest.raises(ValueError, match="row 49, column 0"):
        classifier.predict(np.vstack([X[:49], -np.ones(40)]))
