"""`fit(X, y, batches=...)`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score

import rpe
from reference.cohorts import cohort, cohorts
from rpe._checks.batches import encode_batches, warn_of_batches
from rpe._preprocess.batches.fit import correct_batches
from rpe._training.splits import MOST_FOLDS, batch_splits

X, y, BATCHES = cohorts(3, sizes=(15, 15), n_columns=12)
NEW, TRUTH = cohort(9, (100, 100), n_columns=12)


def fit(X, y, batches, groups=None, **settings):
    classifier = rpe.AutoRPEnsembleClassifier(random_state=0, n_jobs=1, **settings)
    return classifier.fit(X, y, groups=groups, batches=batches)


@pytest.fixture(scope="module")
def classifier():
    return fit(X, y, np.array(["Oslo", "Lima", "Pune"])[BATCHES])


def test_held_out_scores_are_those_of_a_new_batch(classifier):
    accuracy = (classifier.model_.adapt(NEW).predict(NEW) == TRUTH).mean()
    assert accuracy > 0.9 and classifier.oob_score_ == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "decision_function", "predict_set", "typicality", "explain"]
)
def test_it_refuses_to_score_until_it_is_adapted(classifier, method):
    for each in (pickle.loads(pickle.dumps(classifier)), classifier.model_.adapt(class_shares=[0.1, 0.9])):
        with pytest.raises(ValueError, match=r"fitted with batches.*model\.adapt\(X_batch\)"):
            getattr(each, method)(X)


@pytest.mark.filterwarnings("ignore:Many rows have a near twin")
def test_a_signal_that_no_two_batches_share_earns_no_score_and_no_confidence():
    """Rows that were held out within the batches would be classed almost perfectly."""
    labels, batches = np.arange(90) % 2, np.arange(90) // 30
    rows = np.random.default_rng(0).normal(size=(120, 16))
    rows += 3 * (np.arange(16) // 4 == np.arange(120)[:, None] // 30) * (np.arange(120)[:, None] % 2)
    classifier = fit(rows[:90], labels, batches)
    assert roc_auc_score(labels, classifier.oob_decision_function_[:, 1]) < 0.75
    adapted = classifier.model_.adapt(rows[90:])
    assert adapted.predict_proba(rows[90:]).max(axis=1).mean() < 0.68
    assert adapted.predict_set(rows[90:])[np.arange(30), labels[:30]].mean() > 0.75


def corrected_rows(X, batches):
    return correct_batches(X, batches, np.arange(len(batches)))


def test_batches_are_corrected_to_one_mean_and_about_one_spread():
    corrected = corrected_rows(X, BATCHES)
    for batch in range(3):
        assert_allclose(corrected[batch == BATCHES].mean(axis=0), X.mean(axis=0))
        assert corrected[batch == BATCHES].std(axis=0).mean() == pytest.approx(corrected.std(axis=0).mean(), 0.03)
    assert_array_equal(corrected_rows(sparse.csr_array(X), BATCHES), corrected)


def test_a_table_of_counts_keeps_its_zeros_and_stays_sparse():
    batches = np.arange(300) % 3
    counts = np.random.default_rng(0).poisson(0.7, (300, 20)) * (1.0 + batches[:, None] * np.linspace(0, 4, 20))
    corrected = corrected_rows(sparse.csr_array(counts), batches)
    assert corrected.nnz == np.count_nonzero(counts)
    assert_array_equal(corrected.toarray(), corrected_rows(counts, batches))
    ratios = corrected[batches == 0].mean(axis=0) / corrected[batches == 2].mean(axis=0)
    assert np.abs(np.log(ratios)).mean() < 0.15  # from 1.5, and 0.45 with one scale for all columns
    raised = corrected_rows(counts + 50 * (batches[:, None] == 1), batches)  # one batch has another zero
    assert_allclose(raised[batches == 0].mean(axis=0), raised[batches == 1].mean(axis=0))


@pytest.mark.parametrize(
    ("batches", "groups", "n_splits"),
    [
        (np.arange(60) // 20, np.arange(60), 3),
        (np.arange(60) // 5, np.arange(60), MOST_FOLDS),
        (np.arange(60) // 20, np.arange(1, 61) // 2, 3),  # two subjects straddle batches
        (np.arange(60) // 20, np.arange(60) % 20, 9),  # each is measured on every instrument
    ],
)
def test_a_split_shares_no_batch_and_no_group(batches, groups, n_splits):
    splits = list(batch_splits(batches, groups, groups % 2))
    assert len(splits) == n_splits and sorted(np.concatenate([held for _, held in splits])) == list(range(60))
    for train, held in splits:
        assert len(train) >= 24
        assert not np.isin(batches[train], batches[held]).any() and not np.isin(groups[train], groups[held]).any()


@pytest.mark.large
def test_with_groups_copies_gaps_and_class_weights():
    rows, labels, batches = cohorts(2, sizes=(24, 8), n_columns=12, signal=2)
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    rows[batches == 0, 11] = np.nan  # one study did not measure this
    again = np.r_[0, 0:64]
    classifier = fit(rows[again], labels[again], batches[again], again // 2, class_weight="balanced")
    assert classifier.oob_decision_function_.shape == (65, 2)
    new, truth = cohort(9, (90, 30), n_columns=12, signal=2)
    right = classifier.model_.adapt(new).predict(new) == truth
    assert min(right[truth == 0].mean(), right[truth == 1].mean()) > 0.85


@pytest.mark.large
def test_a_class_that_only_one_batch_has_keeps_its_prior_when_that_is_held_out():
    (first, one), (second, two) = cohort(0, (15, 15), 12), cohort(1, (15, 15, 10), 12)
    with pytest.warns(UserWarning, match="class 2 is 25% of batch 1 and 0% of batch 0"):
        held_out = fit(np.vstack([first, second]), np.r_[one, two], [0] * 30 + [1] * 40).oob_decision_function_
    assert_allclose(held_out[30:, 2], 1 / 7, atol=0.05)
    assert (held_out[30:60].argmax(axis=1) == two[:30]).mean() > 0.85


def warn(counts, rows_per_group=None):
    """For counts[batch][class] of subjects."""
    batches, labels = np.divmod(np.repeat(np.arange(np.size(counts)), np.ravel(counts)), len(counts[0]))
    rows = np.repeat(np.arange(len(labels)), rows_per_group or 1)
    warn_of_batches(
        encode_batches(batches[rows], len(rows)), np.array(["a", "b"]), labels[rows], rows_per_group and rows
    )


@pytest.mark.parametrize(
    ("counts", "rows_per_group", "message"),
    [
        ([[40, 10], [10, 40]], None, "Batch and class go together"),
        ([[20, 0], [0, 20]], None, "100% of batch 0 and 0% of batch 1"),
        ([[20, 20], [2, 3]], None, "Batch 1 is too small: fewer than 10 rows"),
        ([[20, 20], [2, 3]], 4, "fewer than 10 groups"),
        ([[20, 20]], None, "only one batch"),
    ],
)
def test_harmful_batches_earn_one_warning(counts, rows_per_group, message):
    with pytest.warns(UserWarning, match=message) as caught:
        warn(counts, rows_per_group)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("counts", "rows_per_group"), [([[400, 600], [600, 400]], None), ([[7, 3], [3, 7]], 10)])
def test_slight_or_chance_differences_in_class_shares_earn_none(counts, rows_per_group):
    warn(counts, rows_per_group)


def test_one_batch_and_an_index_in_another_order():
    ids = [f"s{i}" for i in range(30)]
    with pytest.raises(ValueError, match="index of batches"):
        fit(pd.DataFrame(X[:30], index=ids), y[:30], pd.Series("Oslo", index=ids[::-1]))
    with pytest.warns(UserWarning, match="only one batch") as caught:
        classifier = fit(pd.DataFrame(X[:30], index=ids), y[:30], pd.Series("Oslo", index=ids))
    assert [each.filename for each in caught] == [__file__]
    assert (classifier.model_.adapt(NEW).predict(NEW) == TRUTH).mean() > 0.85


@pytest.mark.parametrize(
    ("batches", "message"),
    [
        (BATCHES[1:], "90 rows and batches has 89"),
        ([None, *BATCHES[1:]], "batches contains None at row 0"),
        (np.arange(90), "use groups"),
    ],
)
def test_bad_batches_are_refused(batches, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y, batches)
