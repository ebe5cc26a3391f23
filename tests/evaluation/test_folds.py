"""Groups stay whole, and folds that cannot work are explained."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import rpe
from reference.samples import replicated
from reference.studies import quick, shifted
from rpe._evaluation.folds import make_folds
from rpe._evaluation.inputs import read_inputs

X, y = shifted()
ROWS = np.arange(40)


@pytest.mark.parametrize("mixed", [False, True])
def test_each_repeat_tests_every_row_once_and_keeps_groups_whole(mixed):
    groups = np.repeat(np.arange(20), np.arange(20) % 4 + 1)
    labels = (np.arange(50) if mixed else groups) % 2
    folds = make_folds(read_inputs(GaussianNB(), groups[:, None], labels, groups), 5, 2, np.random.default_rng(0))
    for repeat in (folds[:5], folds[5:]):
        assert sorted(np.concatenate([fold.test for fold in repeat])) == list(range(50))
    for train, test, _ in folds:
        assert not set(groups[train]) & set(groups[test]) and set(labels[test]) == {0, 1}
    assert len({tuple(fold.test) for fold in folds}) > 5


def test_replicates_with_random_labels_score_at_chance_with_or_without_groups():
    groups = np.repeat(ROWS, 4)
    rows = shifted(distance=0)[0][groups] + 0.01 * shifted(160, seed=1)[0]
    with pytest.warns(UserWarning, match="groups"):
        assert quick(KNeighborsClassifier(1), rows, y[groups]).accuracy.low < 0.5
    assert quick(KNeighborsClassifier(1), rows, y[groups], groups=groups).accuracy.low < 0.5


@pytest.mark.filterwarnings("ignore:Many rows")
def test_the_callers_splits_keep_detected_groups_apart():
    rows, labels, subject = replicated(30, 8, gap=0)
    inputs, rng = read_inputs(GaussianNB(), rows, labels, None), np.random.default_rng(0)
    with pytest.warns(UserWarning, match="moved whole"):
        folds = make_folds(inputs, KFold(3, shuffle=True), 1, rng)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(240))
    for train, test, _ in folds:
        assert not set(subject[train]) & set(subject[test]) and len(train) + len(test) == 240
    # A split that cuts few groups keeps its test rows.
    ((train, test, _),) = make_folds(inputs, [(np.arange(163), np.arange(163, 240))], 1, rng)
    assert (train.tolist(), test.tolist()) == (list(range(160)), list(range(163, 240)))


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True)], ids=str)
def test_the_seed_gives_the_same_folds_to_every_estimator(cv):
    first, second = (quick(model, X, y, cv=cv)._held_out.rows for model in (GaussianNB(), DummyClassifier()))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("label", [str, float, lambda g: ("cage", g), lambda g: g if g % 2 else str(g), pd.Timestamp])
def test_groups_may_have_any_label(label):
    groups = (ROWS // 4).tolist()
    np.testing.assert_array_equal(read_inputs(GaussianNB(), X, y, [label(each) for each in groups]).groups, groups)


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT])
def test_a_missing_group_is_refused_by_row(gap):
    with pytest.raises(ValueError, match="at row 39"):
        quick(GaussianNB(), X, y, groups=["a"] * 39 + [gap])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ROWS[:5]}, "groups has 5"),
        ({"groups": y}, "only one group"),
        ({"groups": ROWS % 7, "cv": KFold(2)}, "another row of its group"),
        ({"cv": GroupKFold(2)}, "groups"),
        ({"cv": [(ROWS, ROWS[:9])]}, "both trains and tests on row 0"),
        ({"cv": ROWS[:9] % 3}, "each of the 40 rows, but it has 9"),
        ({"cv": [ROWS[:20], ROWS[20:]]}, r"entry 0 is not a \(train, test\) pair"),
        ({"cv": [[0, 1], [2, 3]]}, "entry 0 is not a"),
        ({"cv": [0, 1] * 19 + [1, None]}, "cv contains None at row 39"),
        ({"cv": iter([])}, "no splits"),
        ({"cv": np.array(3)}, "cv must be"),
        ({"cv": [(ROWS[::2], ROWS[1::2])]}, "fewer than two classes"),
        ({"cv": [(ROWS[:20], ROWS[20::2])]}, r"never tests on \[1\]"),
        ({"groups": ROWS // 10, "cv": [(ROWS[10:], ROWS[:10])]}, "tests on only one group"),
    ],
)
def test_unusable_folds_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        quick(GaussianNB(), X, y, **options)


def test_copies_of_a_test_row_are_dropped_from_a_callers_training_rows():
    study = replace(read_inputs(GaussianNB(), X, y, None), groups=ROWS % 30)
    (fold,) = make_folds(study, [(ROWS >= 10, ROWS < 10)], 1, np.random.default_rng(0))
    np.testing.assert_array_equal(fold.train, ROWS[10:30])


def test_too_few_groups_give_fewer_folds():
    with pytest.warns(UserWarning, match="Using 3 folds, not 5"):
        assert "by 3 fits" in str(quick(GaussianNB(), X, y, groups=ROWS % 6, cv=5))


@pytest.mark.filterwarnings("error")
def test_a_class_rarer_than_the_folds_is_tested_whichever_label_it_has():
    first, second = (quick(DummyClassifier(), X, labels, cv=5) for labels in (ROWS < 2, ROWS >= 2))
    assert first.confusion[1].sum() == second.confusion[0].sum() == 2
    assert first.auc.value == second.auc.value == 0.5


@pytest.mark.parametrize("model", [GaussianNB(), RidgeClassifier()], ids=str)
def test_a_class_absent_from_training_counts_as_missed(model):
    rows, labels = shifted(distance=6)[0], np.where(ROWS < 4, -1, y)
    with pytest.warns(UserWarning, match=r"test on \[-1\] with no such row"):
        result = rpe.evaluate(model, rows, labels, cv=KFold(2))
    assert result.recall[-1].value == 0 and result.recall[1].value > 0.8
    assert result.probabilities is None or not result.probabilities[:4, 0].any()


@pytest.mark.parametrize("container", [np.array, list, pd.Series, lambda folds: folds.astype(float)])
def test_a_fold_number_for_each_row_means_what_it_does_in_scikit_learn(container):
    folds = ROWS // 10 - 1
    expected = quick(GaussianNB(), X, y, cv=PredefinedSplit(folds)).probabilities
    np.testing.assert_array_equal(quick(GaussianNB(), X, y, cv=container(folds)).probabilities, expected)
