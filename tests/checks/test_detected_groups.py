"""Replicates and overlapping windows that come without `groups` are held out together."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

import rpe
from reference.estimators import each
from reference.samples import replicated
from reference.studies import quick
from rpe._checks.links import Links, link_rows
from rpe._checks.review import review
from rpe._training.data import Training

pytestmark = pytest.mark.filterwarnings("ignore:Many rows")


def detected(X, y):
    return review(np.ascontiguousarray(X), np.unique(y), y, None, None).groups


def together(groups):
    return groups[:, None] == groups


def windows(n_recordings, length, step):
    X = sliding_window_view(np.random.default_rng(0).normal(size=(n_recordings, length)), 60, axis=1)[:, ::step]
    return X.reshape(-1, 60).copy(), np.repeat(np.arange(n_recordings), X.shape[1])


@pytest.mark.parametrize(("most", "noise"), [(2, 0.01), (5, 0.3), (15, 0.3)])
def test_subjects_are_recovered_whatever_their_sizes_order_and_copies(most, noise):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(60), rng.integers(1, most + 1, 60))
    X = rng.normal(size=(60, 100))[subject] + noise * rng.normal(size=(len(subject), 100))
    rows = rng.permutation(np.r_[: len(X), :10])
    assert_array_equal(together(detected(X[rows], subject[rows] % 2)), together(subject[rows]))


def test_replicates_without_a_wide_gap_are_recovered_and_single_rows_left_alone():
    rng, subject = np.random.default_rng(0), np.r_[np.arange(300) // 3, 100:104]
    X = rng.normal(size=(104, 256))[subject] + 0.8 * rng.normal(size=(304, 256))
    assert_array_equal(together(detected(X, subject % 2)), together(subject))


def test_repeated_runs_of_repeated_samples_are_one_subject():
    samples, y, subject = replicated(30, 2, gap=0)
    X = np.repeat(samples, 2, axis=0) + 1e-3 * np.random.default_rng(1).normal(size=(120, 30))
    assert_array_equal(together(detected(X, np.repeat(y, 2))), together(np.repeat(subject, 2)))


def test_a_small_class_that_is_one_tight_cluster_is_no_subject():
    X, y, _ = replicated(30, 3, gap=0)
    X = np.vstack([X, 3 + 0.1 * np.random.default_rng(1).normal(size=(6, 30))])
    found = review(X, np.arange(3), np.r_[y, [2] * 6], None, None)
    assert len(set(found.groups[90:])) > 1 and "had to be cut" not in found.messages[0]


def test_a_shared_start_or_rhythm_does_not_join_recordings():
    (X, recording), rng = windows(12, 400, 30), np.random.default_rng(1)
    X[::12, :14] = rng.normal(size=14)
    rhythms = np.array([np.roll(np.tile(X[0, 20:26], 10), shift) for shift in range(3)])
    recording = np.r_[recording, 12:15]
    assert_array_equal(together(detected(np.vstack([X, rhythms]), recording % 2)), together(recording))


def test_a_twin_of_another_class_is_in_the_group():
    X, y, subject = replicated(30, 3, gap=0)
    y[0] = 1 - y[0]
    assert_array_equal(together(detected(X, y)), together(subject))


def test_recordings_are_recovered_though_some_windows_start_with_a_gap():
    X, recording = windows(12, 400, 30)
    X[5::12, :10] = np.nan
    rows = np.random.default_rng(0).permutation(len(X))
    assert_array_equal(together(detected(X[rows], recording[rows] % 2)), together(recording[rows]))


def test_one_recording_for_each_class_is_cut_into_stretches():
    X, recording = windows(2, 1050, 10)
    found = review(X, np.arange(2), recording, None, None)
    assert "had to be cut" in found.messages[0]
    assert_array_equal(found.groups, np.arange(200) // 20)


def test_only_a_chain_through_most_of_a_class_is_cut_and_at_its_longest_links():
    y, one = np.arange(40) // 20, np.r_[:19, 20:33]
    lengths = np.where(one % 3 == 1, 2.0, 1.0)
    groups, were_cut = link_rows(Links(one, one + 1, lengths), y)
    assert were_cut and np.bincount(groups).tolist() == [2, *[3] * 6, 14, *[1] * 6]


@pytest.mark.parametrize("form", ["replicates", "rows", "channels"])
def test_noise_scores_at_chance(form):
    X, subject = replicated(60, 3, gap=0)[::2] if form == "replicates" else windows(40, 100, 4)
    if form != "replicates":  # a level by which each recording can be recognised
        X += 2 * np.random.default_rng(1).permutation(40)[subject, None]
    y = subject % 2
    classifier = rpe.AutoRPEnsembleClassifier(random_state=0)
    with pytest.warns(UserWarning, match=f"put in {subject.max() + 1} groups"):
        assert classifier.fit(X[:, None] if form == "channels" else X, y).oob_score_ < 0.72
    assert quick(KNeighborsClassifier(1), X, y).accuracy.value < 0.72


@each(["lda", "knn", "auto", "bagged", "purely-random"])
def test_it_is_as_if_the_groups_had_been_given(estimator):
    X, y, subject = replicated(30, 4)
    expected = clone(estimator).fit(X, y, groups=subject).predict_proba(X)
    with pytest.warns(UserWarning, match=r"put in 30 groups.*groups=range\(120\)"):
        assert_allclose(estimator.fit(X, y).predict_proba(X), expected, atol=1e-6)


def test_the_caller_can_say_that_rows_are_independent():
    X, y, _ = replicated(30, 4, gap=0)
    assert rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y, groups=range(120)).oob_score_ > 0.95


def test_detected_groups_lower_the_evidence_and_leave_the_class_shares():
    subject = np.r_[np.arange(80) // 4, 20:40]
    y, rng = (subject >= 20).astype(np.int64), np.random.default_rng(0)
    assert Training(None, y, np.ones(2), subject, groups_detected=True).evidence.tolist() == [0.4] * 100
    X = rng.normal(size=(40, 100))[subject] + 0.1 * rng.normal(size=(100, 100))
    classifier = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y)
    assert classifier.predict_proba(rng.normal(size=(200, 100)))[:, 1].mean() < 0.4


@pytest.mark.parametrize("noise", [0.3, 0.8])
def test_subtypes_that_are_taken_for_subjects_are_still_learnt(noise):
    rng, subtype = np.random.default_rng(1), np.arange(90) // 15
    X, new = rng.normal(size=(6, 50))[subtype] + noise * rng.normal(size=(2, 90, 50))
    y = subtype % 2
    assert (together(subtype) >= together(detected(X, y))).all()
    assert rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y).score(new, y) > 0.9
