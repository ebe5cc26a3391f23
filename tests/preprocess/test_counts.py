"""`counts=True`."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import rpe
from reference.cohorts import cohort
from reference.reads import reads
from rpe._serving.contents import contents_of

LOGS, y = cohort(0, (25, 25), n_columns=40, shift=0)
X = np.random.default_rng(0).poisson(np.exp(LOGS)).astype(float)
DEPTHS = np.geomspace(0.01, 1000, len(X))[:, None]


def fit(X, y=y, **settings):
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
    adapt = partial(classifier.model_.adapt, class_shares="training")
    for use in (fit, classifier.model_.predict, classifier.model_.explain, adapt):
        with pytest.raises(ValueError, match="-2 at row 7, column 9"):
            use(container(table))


def test_a_plot_refuses_it_too(classifier):
    with pytest.raises(ValueError, match="cannot be counts"):
        rpe.plot.vote_shares(classifier, -X, y)


def test_the_row_is_counted_from_the_top_of_a_long_table(classifier, monkeypatch):
    monkeypatch.setattr("rpe._preprocess.model.CHUNK_VALUES", 400)
    with pytest.raises(ValueError, match="row 49, column 0"):
        classifier.predict(np.vstack([X[:49], -np.ones(40)]))


def test_nor_do_gaps_part_sparse_from_dense():
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    table = sparse.csr_array(holes)
    assert_array_equal(fit(table).predict_proba(table), fit(holes).predict_proba(holes))


FORMS = {
    "counts": np.array,
    "sparse": sparse.csr_array,
    "rounded percentages": lambda X: (100 * X / X.sum(axis=1, keepdims=True)).round(4),
    "no singletons": lambda X: X * (X > 1),
}
LABELS = np.arange(600) % 2


@pytest.mark.parametrize(
    ("form", "ratio"), [("counts", 2), ("sparse", 20), ("rounded percentages", 5), ("no singletons", 8)]
)
def test_a_class_that_was_sequenced_deeper_is_not_learnt(form, ratio):
    table = FORMS[form](reads(0, np.where(LABELS, 1500 * ratio, 1500)))
    with pytest.warns(UserWarning, match="sequenced deeper .* rarefied"):
        classifier = fit(table[:120], LABELS[:120])
    assert classifier.oob_score_ < 0.62
    assert roc_auc_score(LABELS[120:], classifier.predict_proba(table[120:])[:, 1]) == pytest.approx(0.5, abs=0.1)
    assert np.mean(classifier.typicality(FORMS[form](reads(1, np.full(200, 50_000)))) < 0.05) < 0.12


@pytest.mark.large
def test_nor_in_evaluate_where_the_depths_overlap():
    table = reads(0, np.where(LABELS, 4000, 1000)[:200], spread=0.8)
    with pytest.warns(UserWarning, match="sequenced deeper"):
        result = rpe.evaluate(rpe.AutoRPEnsembleClassifier(counts=True), table, LABELS[:200], random_state=0)
    assert result.auc.value == pytest.approx(0.5, abs=0.1)


def test_a_real_difference_survives_uneven_depths_and_a_failed_sample():
    table = reads(0, np.where(LABELS, 15_000, 1500))
    table[LABELS == 1, -10:] *= 2
    table[0] = np.arange(300) == 5
    with pytest.warns(UserWarning, match="sequenced deeper"):
        assert fit(table[:80], LABELS[:80]).score(table[80:], LABELS[80:]) > 0.95


def test_rows_that_are_not_reads_are_refused_only_if_their_zeros_show_uneven_depths():
    lengths = np.random.default_rng(0).uniform(1, 3, 300)
    with pytest.raises(ValueError, match="Pass the raw counts"):
        fit(reads(0, np.where(y, 6000, 1500)) / lengths)
    assert contents_of(fit(reads(0, np.full(50, 1500)) / lengths).model_).stage.steps[0].depth is None
    fit((reads(0, np.full(50, 1500)) + np.where(y, 0.1, 1)[:, None]) / lengths)  # no zeros


@pytest.mark.parametrize("counts", [True, np.True_, False])
def test_tags(counts):
    tags = get_tags(rpe.AutoRPEnsembleClassifier(counts=counts))
    assert tags.input_tags.positive_only is tags.classifier_tags.poor_score is bool(counts)


@pytest.mark.large
@pytest.mark.filterwarnings("ignore:Class .* rows or fewer")
def test_scikit_learn_checks(small_mixture):
    ignore_the_tag = ["check_class_weight_classifiers", "check_decision_proba_consistency"]
    reasons = dict.fromkeys(ignore_the_tag, "It passes negative values in spite of positive_only.")
    check_estimator(rpe.AutoRPEnsembleClassifier(counts=True), expected_failed_checks=reasons, on_skip=None)
