"""Warnings about training data that flatters held-out scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

import rpe
from reference.estimators import ensemble
from reference.memory import peak_memory
from rpe._checks.review import review
from rpe._inputs.warning import DataWarning

SORTED = np.arange(60) // 30


def heard(X, y, groups=None):
    """Dense and sparse X must give the same."""
    tables = np.ascontiguousarray(X, float), sparse.csr_array(X, dtype=float)
    said = [" | ".join(review(each, np.array(list("abc"))[: y.max() + 1], y, groups, None).messages) for each in tables]
    assert said[0] == said[1]
    return said[0]


def noise(n=60, p=50, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p))


def with_gaps(X, rates, seed=1):
    return np.where(np.random.default_rng(seed).random(X.shape) < rates, np.nan, X)


def test_fit_names_the_columns_and_points_at_the_caller():
    X = pd.DataFrame(noise()).add_prefix("g").assign(number=np.arange(60))
    X.iloc[:25, 3] = np.nan
    with pytest.warns(DataWarning) as caught:
        ensemble("lda", n_estimators=8, n_candidates=2).fit(X, np.array(["case", "control"])[SORTED])
    gaps, counter = (str(each.message) for each in caught)
    assert "column 'g3' are commoner in class 'case' (83.3%) than in class 'control' (0.0%)" in gaps
    assert "Column 'number'" in counter
    assert {each.filename for each in caught} == {__file__}
    with pytest.warns(DataWarning, match="Column 'number'"):
        rpe.BreimanForestClassifier(2).fit(X.dropna(axis=1), SORTED)


@pytest.mark.parametrize("y", [SORTED, np.arange(60) % 3, (np.arange(60) < 6).astype(int)])
def test_more_gaps_in_the_rows_of_one_class(y):
    assert "Missing values are commoner in class 'b'" in heard(
        with_gaps(noise(p=500), 0.1 + 0.1 * (y == 1)[:, None]), y
    )


def test_gaps_at_random_seldom_warn_even_in_a_rare_class_or_many_columns():
    rng, y = np.random.default_rng(0), (np.arange(40) < 3).astype(int)
    tables = (with_gaps(noise(40, 300), rng.beta(1, 6, (40, 1)), seed) for seed in range(60))
    assert sum("Missing" in heard(X, y) for X in tables) <= 1


def test_a_slight_difference_in_gaps_does_not_warn_however_many_the_rows():
    X, y = noise(4000, 2), np.arange(4000) % 2
    assert not heard(with_gaps(X, np.outer(0.1 * y, [1, 0])), y)


def test_replicates_that_share_their_gaps_count_once_but_a_mixed_group_counts_whole():
    X, subject = noise(), np.arange(60) // 10
    X[:30, 0] = np.nan
    assert "Missing" in heard(X, SORTED)
    assert not heard(X, SORTED, subject)
    assert "Missing" in heard(X, SORTED, np.arange(60) % 2)


COUNTERS = {
    "from one": np.arange(1, 61),
    "down": -np.arange(60),
    "with skips": np.cumsum(np.random.default_rng(0).integers(1, 500, 60)),
    "of subjects": np.arange(60) // 3,
    "scaled": (np.arange(60) - 29.5) / 17.3,
}


@pytest.mark.parametrize("name", COUNTERS)
def test_a_counter_warns_only_if_the_sheet_is_sorted_by_class(name):
    X = np.column_stack([noise(), COUNTERS[name]])
    assert "Column 50 seems to count" in heard(X, SORTED)
    assert not heard(X, np.random.default_rng(0).permutation(SORTED))


def test_a_counter_after_a_shuffled_split():
    rows = np.random.default_rng(0).permutation(60)[:40]
    assert "Column 0 seems" in heard(np.column_stack([1001 + rows, noise(40)]), SORTED[rows])


def test_a_perfect_marker_is_no_counter():
    rng = np.random.default_rng(0)
    reads, ages = rng.permutation(60) * 50 + 5000 * SORTED, rng.integers(20, 50, 60) + 30 * SORTED
    assert not heard(np.column_stack([noise(), reads, ages, np.sort(rng.normal(size=60))]), SORTED)


def test_a_sorted_measurement_whose_values_the_classes_share_is_no_counter():
    ages, y = 20 + np.arange(60) // 4, SORTED.copy()
    assert "seems to count" in heard(np.column_stack([noise(), ages]), y)  # as plates, with one where the classes meet
    y[[26, 33]] = 1, 0
    assert not heard(np.column_stack([noise(), ages]), y)


@pytest.mark.parametrize("y", [SORTED, np.arange(60) % 3])
def test_a_copy_of_the_label_is_named_and_stays(y):
    X = np.column_stack([noise(), 7 - 2 * y, y == 1, with_gaps(1.0 * y, 0.1), np.ones(60), np.r_[1, y[1:]]])
    assert "Column 50, 51, 52 has one value in each class" in heard(X, y)
    with pytest.warns(DataWarning, match="copy of the label"):
        assert rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[:, :51], y).oob_score_ > 0.95


def test_a_column_that_matches_a_few_labels_by_chance_is_no_copy():
    X, y = np.random.default_rng(0).integers(2, size=(12, 20000)), np.arange(12) % 2
    assert (y[:, None] == X).all(axis=0).any() and not heard(X, y)


@pytest.mark.parametrize("steps", [np.arange(1000) // 990, np.arange(1000) ** 0.5])
def test_looking_for_pitfalls_copies_no_table_whose_columns_are_in_order(steps):
    X, y = np.outer(steps, 1 + np.arange(2000)), np.arange(1000) // 500
    assert peak_memory(lambda: review(X, np.arange(2), y, None, None, holds_rows_out=False)) < X.nbytes / 10


def windows(step, smooth=1):
    signals = sliding_window_view(noise(12, 399 + smooth), smooth, axis=1).mean(axis=2)
    X = sliding_window_view(signals, 60, axis=1)[:, ::step]
    recording = np.repeat(np.arange(12), X.shape[1])
    return X.reshape(-1, 60), recording


@pytest.mark.parametrize(
    "prepare",
    [
        lambda X: X,
        lambda X: ((X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True)).astype(np.float32),
        lambda X: np.rint(50 * X),
        lambda X: X * 1e300,
        lambda X: with_gaps(X, 0.005),
    ],
)
@pytest.mark.parametrize("smooth", [1, 10])
def test_overlapping_windows_in_any_order(prepare, smooth):
    X, recording = windows(30, smooth)
    rows = np.random.default_rng(0).permutation(len(X))[:120]
    X, recording = prepare(X[rows]), recording[rows]
    assert "groups=recording" in heard(X, recording % 2)
    assert not heard(X, recording % 2, recording)


def test_rows_that_only_look_alike_are_no_overlapping_windows():
    rng, (apart, recording) = np.random.default_rng(0), windows(60)
    assert not heard(apart, recording % 2)
    rhythm = np.array([np.roll(np.tile(noise(1, 8)[0], 10), i) * (1 + i) for i in range(60)])
    peaks = np.exp(-np.abs(np.arange(60) - rng.integers(30, size=(60, 1))) / 5) * rng.random((60, 1))
    same_start = np.column_stack([np.tile(noise(1, 20), (60, 1)), noise()])
    for X in (rhythm, peaks, same_start, rng.integers(2, size=(60, 4000))):
        assert "windows" not in heard(X, SORTED)


def test_replicates_are_found_through_many_gaps():
    subject = np.arange(90) // 3
    assert "near twin" in heard(with_gaps(5 + noise(30, 200)[subject] + 0.3 * noise(90, 200, 1), 0.4), subject % 2)
    assert not heard(with_gaps(5 + noise(90, 200), 0.4), subject % 2)


def test_a_very_sparse_table_has_no_twins():
    X = np.zeros((200, 2000))
    X[np.arange(2000) % 199 + 1, np.arange(2000)] = 1
    assert not heard(X, np.arange(200) % 2)
