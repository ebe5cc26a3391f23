"""`fit(X, y, batches=...)`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_validate

import rpe
from reference.cohorts import cohort, cohorts
from rpe._auto.batches import score_other_batches
from rpe._auto.members.learner import Sample, Task, Weight
from rpe._auto.members.regression import FoldedFit, fit_folded
from rpe._auto.members.sparse_ridge import SparseRidgeLearner
from rpe._auto.rows import KeptColumns, StoredRows
from rpe._auto.survey import Survey
from rpe._auto.views.standardised import Standardised
from rpe._checks.batches import check_mixes, encode_batches
from rpe._preprocess.batches.fit import correct_batches
from rpe._training.contrasts import class_contrasts
from rpe._training.data import Training
from rpe._training.runner import Runner
from rpe._training.splits import MOST_FOLDS, batch_splits, deal_folds

X, y, BATCHES = cohorts(3, sizes=(15, 15), n_columns=12)
NEW, TRUTH = cohort(9, (100, 100), n_columns=12)


def fit(X, y, batches, groups=None, **settings):
    classifier = rpe.AutoRPEnsembleClassifier(random_state=0, n_jobs=1, **settings)
    return classifier.fit(X, y, groups=groups, batches=batches)


@pytest.fixture(scope="module")
def classifier():
    return fit(X, y, np.array(["Oslo", "Lima", "Pune"])[BATCHES])


def test_held_out_scores_are_those_of_a_new_batch(classifier):
    accuracy = (classifier.model_.adapt(NEW, class_shares="training").predict(NEW) == TRUTH).mean()
    assert accuracy > 0.9 and classifier.oob_score_ == pytest.approx(accuracy, abs=0.06)


@pytest.mark.parametrize(
    "method", ["predict", "predict_proba", "decision_function", "predict_set", "typicality", "explain"]
)
def test_it_refuses_to_score_until_it_is_adapted(classifier, method):
    for each in (pickle.loads(pickle.dumps(classifier)), classifier.model_.adapt(class_shares=[0.1, 0.9])):
        with pytest.raises(ValueError, match=r"fitted with batches.*model\.adapt\(X_batch.*rpe\.evaluate"):
            getattr(each, method)(X)


@pytest.mark.filterwarnings("ignore:Many rows have a near twin")
def test_a_signal_that_no_two_batches_share_earns_no_score_and_no_confidence():
    """Rows that were held out within the batches would be classed almost perfectly."""
    labels, batches = np.arange(120) % 2, np.arange(120) // 40
    rows = np.random.default_rng(0).normal(size=(360, 16))
    rows += 3 * (np.arange(16) // 4 == np.minimum(np.arange(360)[:, None] // 40, 3)) * (np.arange(360)[:, None] % 2)
    classifier = fit(rows[:120], labels, batches)
    assert roc_auc_score(labels, classifier.oob_decision_function_[:, 1]) < 0.75
    adapted = classifier.model_.adapt(rows[120:], class_shares="training")
    assert adapted.predict_proba(rows[120:]).max(axis=1).mean() < 0.68
    assert adapted.predict_set(rows[120:])[np.arange(240), np.arange(240) % 2].mean() > 0.75


def corrected_rows(X, batches):
    return correct_batches(Training(X, 0 * batches, np.ones(1), batches=batches)).X


def test_batches_are_corrected_to_one_mean_and_about_one_spread():
    corrected = corrected_rows(X, BATCHES)
    for batch in range(3):
        assert_allclose(corrected[batch == BATCHES].mean(axis=0), X.mean(axis=0), atol=0.05)
        assert corrected[batch == BATCHES].std(axis=0).mean() == pytest.approx(corrected.std(axis=0).mean(), 0.05)
    assert_array_equal(corrected_rows(sparse.csr_array(X), BATCHES).toarray(), corrected)


def test_a_table_of_counts_keeps_its_zeros_and_stays_sparse():
    batches = np.arange(300) % 3
    counts = np.random.default_rng(0).poisson(0.7, (300, 20)) * (1.0 + batches[:, None] * np.linspace(0, 4, 20))
    corrected = corrected_rows(sparse.csr_array(counts), batches)
    assert corrected.nnz == np.count_nonzero(counts)
    assert_array_equal(corrected.toarray(), corrected_rows(counts, batches))
    ratios = corrected[batches == 0].mean(axis=0) / corrected[batches == 2].mean(axis=0)
    assert np.abs(np.log(ratios)).mean() < 0.15  # from 1.5, and 0.45 with one scale for all columns
    raised = corrected_rows(counts + 50 * (batches[:, None] == 1), batches)  # one batch has another zero
    assert_allclose(raised[batches == 0].mean(axis=0), raised[batches == 1].mean(axis=0), rtol=0.02)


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
    right = classifier.model_.adapt(new, class_shares="training").predict(new) == truth
    assert min(right[truth == 0].mean(), right[truth == 1].mean()) > 0.85


def test_a_class_that_only_one_batch_has_is_learnt_there():
    (first, one), (second, two) = cohort(0, (15, 15), 12), cohort(1, (15, 15, 10), 12)
    held_out = fit(np.vstack([first, second]), np.r_[one, two], [0] * 30 + [1] * 40).oob_decision_function_
    assert (held_out[30:].argmax(axis=1) == two).mean() > 0.8


def test_batches_that_differ_by_chance_are_left_alone():
    rng = np.random.default_rng(0)
    smooth, skewed = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 200)).cumsum(axis=1), rng.lognormal(size=(60, 200))
    for rows in (smooth, skewed):
        assert_array_equal(corrected_rows(rows, np.arange(60) % 3), rows)


def test_batches_that_play_no_part_give_the_plain_model_unless_they_are_centred_or_lopsided():
    rows, labels = cohort(0, (30, 30), n_columns=100, shift=0)
    batches, lopsided = np.arange(60) % 3, (np.arange(60) + 10) // 24
    adapted = fit(rows, labels, batches).model_.adapt(rows, labels)
    plain = fit(rows, labels, None).model_.adapt(rows, labels)
    assert_array_equal(adapted.predict_proba(rows), plain.predict_proba(rows))
    noise = np.random.default_rng(0).normal(size=(60, 100))
    centred = noise - np.array([noise[each::3].mean(axis=0) for each in batches])
    kept = [
        correct_batches(Training(X, labels, np.ones(2), batches=each)).batches is not None
        for X, each in ((noise, batches), (centred, batches), (noise, lopsided))
    ]
    assert kept == [False, True, True]


def test_one_failed_row_moves_no_other():
    failed = np.vstack([X, 1000 * X[:1]])
    assert_allclose(corrected_rows(failed, np.append(BATCHES, 0))[:-1], corrected_rows(X, BATCHES), atol=0.05)


def study_in_batches(counts, n_columns, seed=0):
    """Noise, with a shift for each batch, for counts[batch][class]."""
    batches, labels = np.divmod(np.repeat(np.arange(np.size(counts)), np.ravel(counts)), len(counts[0]))
    rng = np.random.default_rng(seed)
    return (
        rng.normal(size=(len(labels), n_columns)) + 2 * rng.normal(size=(len(counts), n_columns))[batches],
        labels,
        batches,
    )


@pytest.mark.parametrize("learner", ["kernel", "sparse ridge", "ensemble", "kernel of a large study"])
def test_every_learner_sees_only_differences_within_a_batch(learner):
    """Column 0 is higher in cases within each batch, and lower overall. Column 1 differs only between batches."""
    rows, labels, batches = study_in_batches([[90, 30], [30, 90]], 40)
    rows[:, 0] += 1.5 * labels - 8 * batches - rows[batches == 0, 0].mean()
    rows[:, 1] += 8 * batches
    data, view = Training(rows, labels, np.ones(2), batches=batches), Standardised()
    survey = Survey(data.group_counts, 40, ordered=False, aligned=False, mostly_zeros=False)
    (chosen,) = {
        "sparse ridge": [SparseRidgeLearner()],
        "ensemble": survey.ensemble("lda", "axis", d=2, n_blocks=32, n_candidates=32),
    }.get(learner, survey.kernels())
    if "large" in learner:
        folded = FoldedFit(chosen.regressions(Sample(view, rows, np.arange(240), data)), rows.__getitem__, data, 0)
        fit_folded([folded], 1)
        (members,) = folded.member_sets()
    else:
        members = chosen.fit(Task(view, data, np.arange(240), 0, Runner(1)))
    stored = StoredRows(rows, labels, KeptColumns(None, 1.0))
    part = members.part([Weight(len(each.held_out) - 1, 1.0) for each in members.members], stored)
    probes = rows.mean(axis=0) + np.vstack([np.zeros(40), np.eye(40)[:2]])
    at_mean, of_first, of_second = part.class_scores(probes)[:, 1]
    assert of_first - at_mean > 2 * abs(of_second - at_mean)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "counts", [[[20, 4], [4, 20]], [[12, 12], [12, 0], [0, 12]], [[2, 2]] * 12], ids=["lopsided", "one class", "tiny"]
)
def test_noise_in_batches_is_at_chance_within_them(counts, small_mixture):
    """In a wide table, the other rows of a centred batch would give a held-out row away."""
    areas = []
    for seed in range(6):
        rows, labels, batches = study_in_batches(counts, 300, seed)
        risks = fit(rows, labels, batches).oob_decision_function_[:, 1]
        pairs = (batches[:, None] == batches) & (labels[:, None] > labels)
        areas.append([(risks[:, None] > risks)[pairs].mean(), roc_auc_score(labels, risks)])
    assert np.abs(np.mean(areas, axis=0) - 0.5).max() < 0.13


def test_many_batches_are_held_out_whole_unless_a_subject_lies_in_two():
    labels, batches = np.arange(60) % 2, np.arange(60) // 4
    folds = deal_folds(Training(None, labels, np.ones(2), batches=batches), 0)
    assert np.ptp(folds.reshape(15, 4), axis=1).max() == 0
    folds = deal_folds(Training(None, labels, np.ones(2), groups=np.arange(60) % 30, batches=batches), 0)
    assert_array_equal(folds[:30], folds[30:])


def test_class_contrasts_are_those_of_least_squares():
    rows, labels, batches = study_in_batches([[9, 3, 2], [2, 8, 0], [0, 4, 7]], 3)
    expected = np.linalg.lstsq(np.hstack([np.eye(3)[labels], np.eye(3)[batches]]), rows, rcond=None)[0][:3]
    within = rows - np.array([rows[batches == each].mean(axis=0) for each in batches])
    sizes = Training(None, labels, np.ones(3), batches=batches).cell_sizes(np.ones(len(labels)))
    found = class_contrasts(sizes, np.eye(3)[labels].T @ within)
    assert_allclose(found, expected - expected[labels].mean(axis=0), atol=1e-5)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lopsided_training_batches_give_the_whole_effect_to_a_new_one():
    (rows, labels, batches), (new, truth, _) = (
        study_in_batches([[50, 6], [6, 50]], 10),
        study_in_batches([[150, 150]], 10, 1),
    )
    rows[:, :2], new[:, :2] = rows[:, :2] + 2 * labels[:, None], new[:, :2] + 2 * truth[:, None]
    classifier = fit(rows, labels, batches)
    adapted = classifier.model_.adapt(new[truth == 1], truth[truth == 1])
    right = adapted.predict(new) == truth
    assert min(right[truth == 0].mean(), right[truth == 1].mean(), classifier.oob_score_) > 0.82
    assert (adapted.typicality(new) < 0.05).mean() < 0.2


def mixes(counts):
    _, labels, batches = study_in_batches(counts, 1)
    check_mixes(encode_batches(batches, len(labels)), np.array(["a", "b"]), labels)


@pytest.mark.filterwarnings("error")
def test_batches_that_leave_little_to_learn_from():
    mixes([[40, 10], [10, 40], [2, 3]])
    with pytest.warns(UserWarning, match="just 36% of the contrast"):
        mixes([[45, 5], [5, 45]])
    with pytest.raises(ValueError, match="cannot be told apart"):
        mixes([[20, 0], [0, 20]])


def test_scikit_learns_cross_validation_points_to_evaluate():
    with pytest.raises(ValueError, match=r"rpe\.evaluate"):
        cross_validate(rpe.AutoRPEnsembleClassifier(), X, y, cv=2, params={"batches": BATCHES})


def test_empty_sparse_columns_are_passed_over():
    table = sparse.hstack([sparse.csr_array((90, 10**7)), sparse.csr_array(X)], format="csr")
    assert_array_equal(corrected_rows(table, BATCHES)[:, 10**7 :].toarray(), corrected_rows(X, BATCHES))


def test_one_batch_and_an_index_in_another_order():
    ids = [f"s{i}" for i in range(30)]
    with pytest.raises(ValueError, match="index of batches"):
        fit(pd.DataFrame(X[:30], index=ids), y[:30], pd.Series("Oslo", index=ids[::-1]))
    with pytest.warns(UserWarning, match="only one batch") as caught:
        classifier = fit(pd.DataFrame(X[:30], index=ids), y[:30], pd.Series("Oslo", index=ids))
    assert [each.filename for each in caught] == [__file__]
    assert (classifier.model_.adapt(NEW, class_shares="training").predict(NEW) == TRUTH).mean() > 0.85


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


def test_a_subject_in_two_batches_is_left_out_of_the_fit_that_scores_either(monkeypatch):
    rows, fits = np.arange(200), []
    subjects = np.where(rows >= 180, rows - 100, rows)
    data = Training(np.zeros((200, 1)), rows % 2, np.ones(2), subjects, batches=rows // 100)
    monkeypatch.setattr(
        "rpe._auto.batches.refitted_scores", lambda _, train, held, *rest: fits.append((train, held)) or 0
    )
    score_other_batches(data, np.zeros((200, 2)), None, None)
    assert [(len(train), len(np.intersect1d(subjects[train], subjects[held]))) for train, held in fits] == [(80, 0)] * 2


@pytest.mark.parametrize(("n_wide", "differ"), [(1, False), (20, True)])
def test_one_wide_column_among_thousands_does_not_make_batches_differ(n_wide, differ):
    rows, batches = np.random.default_rng(0).normal(size=(60, 2000)), np.arange(60) // 20
    rows[:20, :n_wide] = 200 * (rows[:20, :n_wide] - rows[:20, :n_wide].mean(axis=0))
    corrected = correct_batches(Training(rows, np.arange(60) % 2, np.ones(2), batches=batches))
    assert (corrected.batches is not None) == differ
