"""`Model.drift`. The simulations use the training rows' summary alone, which is far quicker to fit than a model."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import rpe
from reference.estimators import fresh
from reference.reads import reads
from reference.samples import blobs, planted, replicated
from reference.windows import gestures
from rpe._inputs.warning import DataWarning
from rpe._serving.contents import contents_of
from rpe._training.data import Training
from rpe._uncertainty.drift.fit import fit_baseline
from rpe._uncertainty.drift.measures import measure
from rpe._uncertainty.drift.sample import Subjects, squared_covariances, summarise
from rpe._uncertainty.typicality.fit_profile import fit_profile

X, Y = blobs(100, 12)
NEW = blobs(100, 12, seed=1)[0]
NAMES = list("abcdefghijkl")


@cache
def auto():
    return fresh("auto").fit(pd.DataFrame(X, columns=NAMES), Y).model_


def baseline_of(rows, groups=None):
    y = np.arange(rows.shape[0]) % 2
    return fit_baseline(Training(rows, y, np.ones(2), groups), fit_profile(rows, y))


def p_value(baseline, rows, groups=None):
    return baseline.compare(baseline.values(rows), groups).p_value


POPULATIONS = {
    "independent": lambda rng, n: rng.normal(size=(n, 200)),
    "one factor": lambda rng, n: rng.normal(size=(n, 1)) + 0.2 * rng.normal(size=(n, 50)),
    "skewed": lambda rng, n: np.exp(rng.normal(size=(n, 1)) + rng.normal(size=(n, 50))),
    "rare": lambda rng, n: (rng.random((n, 200)) < 0.02) * 1.0,
    "gaps": lambda rng, n: np.where(rng.random((n, 20)) < 0.2 * rng.random((n, 1)), np.nan, rng.normal(size=(n, 20))),
}


@pytest.mark.parametrize("name", POPULATIONS)
def test_false_alarms_are_at_most_the_level(name):
    rng, draw, found = np.random.default_rng(0), POPULATIONS[name], []
    for n in (15, 60) * 20:
        baseline = baseline_of(draw(rng, n))
        found += [p_value(baseline, draw(rng, m)) for m in (4, 20, 80)]
    assert np.mean(np.array(found) < 0.05) <= 0.06 and np.mean(np.array(found) < 0.01) <= 0.02


@pytest.mark.parametrize("given", [True, False])
def test_replicates_count_once(given):
    """In training, and among the new rows, whether or not their groups are given."""
    found = []
    for seed in range(30):
        (old, _, subjects), (new, _, others) = replicated(20, 5, seed=seed), replicated(8, 6, seed=100 + seed)
        found.append(p_value(baseline_of(old, subjects), new, others if given else None))
    assert np.mean(np.array(found) < 0.05) <= 0.07
    assert p_value(baseline_of(old, subjects), new + 1.5, others if given else None) < 0.01


def test_groups_allow_for_replicates_that_are_too_loose_to_be_found():
    old, _, subjects = replicated(200, 1, p=100, noise=3)
    new, _, others = replicated(4, 50, p=100, noise=3, seed=1)
    assert p_value(baseline_of(old, subjects), new) < 0.01 < p_value(baseline_of(old, subjects), new, others)


def test_slight_shifts_of_many_columns_and_a_large_shift_of_one_are_both_found():
    old, new = np.random.default_rng(0).normal(size=(2, 100, 1000))
    baseline = baseline_of(old)
    slight = baseline.compare(new + 0.14, None)
    assert slight.p_value < 0.01 and slight.p_values.min() > 0.05
    assert p_value(baseline, new + 1.5 * (np.arange(1000) == 7)) < 0.001 < 0.1 < p_value(baseline, new)


def test_a_rare_value_in_a_small_batch_is_no_drift():
    """That three rows share one of 1,000 values of 5 % happens in one batch in nine. The normal tail says never."""
    rows = (np.random.default_rng(0).random((303, 1000)) < 0.05) * 1.0
    rows[300:, 0] = 1
    assert p_value(baseline_of(rows[:300]), rows[300:], np.arange(3)) > 0.05


def test_the_summary_equals_the_textbook_one():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(150), np.arange(150) % 3 + 1)
    values = rng.normal(size=(150, 1))[groups] / 2 + rng.normal(size=(300, 300)) / 2
    centre, scale, subjects = np.zeros(300), np.ones(300), Subjects.of(groups, are_certain=True)
    found = summarise(values, centre, scale, subjects)
    by_subject = pd.DataFrame(values.clip(-2.5, 2.5)).groupby(groups).mean()
    np.testing.assert_allclose([found.means[0], found.variances[0]], [by_subject.mean(), by_subject.var()], atol=1e-5)
    levels = measure(values, centre, scale)[:, :1].astype(float)
    total = squared_covariances(np.arange(300), levels, subjects, found.variances)
    assert found.size == pytest.approx(150) and total == pytest.approx(
        np.square(by_subject.corr()).sum().sum(), rel=0.15
    )


@pytest.mark.parametrize(
    ("change", "sign", "alter"),
    [
        ("level", -1, lambda column: column - 2),
        ("level", 1, lambda column: column + 4),
        ("spread", 1, lambda column: 4 * column - 3 * column.mean()),
        ("spread", -1, lambda column: 0 * column + column.mean()),
        ("gaps", 1, lambda column: np.where(np.arange(100) % 2, np.nan, column)),
    ],
)
def test_the_column_that_moved_comes_first(change, sign, alter):
    frame = pd.DataFrame(NEW, columns=NAMES)
    assert auto().drift(frame).p_value > 0.1
    found = auto().drift(frame.assign(e=alter(frame["e"])))
    table = pd.DataFrame(json.loads(json.dumps(found.columns, allow_nan=False)))
    assert found.p_value < 0.001 and sorted(table["feature"]) == NAMES
    assert (table["feature"][0], table["change"][0], np.sign(table["shift"][0])) == ("e", change, sign)
    assert table["p_value"][0] < 0.001 and table["p_value"][1:].min() > 0.1


@pytest.mark.parametrize("factor", [0, 1e-3, 1e3, 1e300, np.nan])
def test_a_batch_that_is_blank_or_in_other_units(factor):
    assert auto().drift(factor * NEW[:20]).p_value < 0.01


def test_rounding_in_a_constant_column_is_no_drift():
    old, new = (np.column_stack([rows, np.full(100, 0.1)]) for rows in (X, NEW))
    baseline = baseline_of(old)
    assert (
        p_value(baseline, new.astype(np.float32).astype(float)) > 0.1 > p_value(baseline, new + (np.arange(13) == 12))
    )


@pytest.mark.usefixtures("small_mixture")
@pytest.mark.parametrize("lengths", [(30, 30), (25, 40)])
def test_a_sensor_that_is_the_other_way_round(lengths):
    """Every channel has a mean of zero and is symmetric, so only its link with the others changes."""

    def linked(seed):
        windows, y = gestures(40, seed, lengths)
        return [(each - each.mean(axis=1, keepdims=True)) * [[1e-3], [1e3], [1]] for each in windows], y

    (old, y), (new, _) = linked(0), linked(1)
    old, new = ([each + each[1] for each in windows] for windows in (old, new))
    model = fresh("auto").fit(old, y).model_
    found = model.drift([each * [[1], [-1], [1]] for each in new])
    assert found.p_value < 0.001 < 0.05 < model.drift(new).p_value
    assert found.columns["feature"][0] == 1 and "correlation" in found.columns["change"][0]


def test_an_adapted_model_compares_after_the_correction_and_allows_for_its_noise():
    found = []
    for seed in range(2, 22):
        rows, y = blobs(212, 12, seed=seed)
        found.append(auto().adapt(rows[:12] + 3, y[:12]).drift(rows[12:] + 3).p_value)
    assert np.mean(np.array(found) < 0.05) <= 0.1 and auto().drift(rows + 3).p_value < 1e-6
    assert auto().adapt(rows[:60] + 3, y[:60]).drift(rows + 4).p_value < 0.01


@pytest.mark.usefixtures("small_mixture")
def test_deeper_counts_are_no_drift():
    model = fresh("auto").set_params(counts=True).fit(reads(0, np.full(40, 2000), 40), np.arange(40) % 2).model_
    deeper = reads(1, np.full(40, 20000), 40)
    assert model.drift(deeper).p_value > 0.05 > model.drift(deeper * (1 + 3 * (np.arange(40) == 30))).p_value


def test_a_wide_sparse_table_names_its_own_columns(monkeypatch):
    monkeypatch.setattr("rpe._uncertainty.typicality.fit_profile.MOST_WATCHED", 50)
    old, new = (np.pad(np.maximum(rows, 0), ((0, 0), (300, 0))) for rows in (X, NEW))
    model = fresh("auto").fit(sparse.csr_array(old), Y).model_
    assert model.drift(sparse.csr_array(new)).p_value == model.drift(new).p_value > 0.05
    new[:, 305] = 0
    assert model.drift(sparse.csr_array(new)).columns["feature"][0] == 305


def test_an_estimator_with_a_panel_takes_the_whole_table():
    (old, y), (new, _) = planted(60, 40, gap=3), planted(60, 40, gap=3, seed=1)
    classifier = fresh("auto").set_params(max_features=3).fit(old[:, ::-1], y)
    new[:, 1] += 5
    assert classifier.drift(new[:, ::-1]).columns["feature"][0] == 38
    spoilt = sparse.csr_array(np.vstack([old[0, ::-1], np.full(40, np.inf)]))
    assert (classifier.assess(spoilt).status == "unreadable").tolist() == [False, True]
    result = classifier.assess([*new[:2, ::-1], ["text"] * 40])
    np.testing.assert_array_equal(result.probabilities, [*classifier.predict_proba(new[:2, ::-1]), [np.nan] * 2])


def test_unreadable_rows_are_left_out_with_their_groups():
    groups = np.arange(100) // 2
    with pytest.warns(DataWarning, match="1 unreadable row"):
        found = auto().drift([None, *NEW + 0.3], groups=[0, *groups])
    assert found.p_value == auto().drift(NEW + 0.3, groups=groups).p_value < 1


def test_many_rows_are_sampled_throughout():
    rows = blobs(3000, 12, seed=2)[0]
    assert auto().drift(rows).p_value > 0.05 > auto().drift(rows + (np.arange(3000) > 1000)[:, None]).p_value


def test_it_is_the_same_after_saving(tmp_path):
    auto().save(tmp_path / "model")
    assert vars(rpe.load(tmp_path / "model").drift(NEW + 0.2)) == vars(auto().drift(NEW + 0.2))
    saved, exact = contents_of(auto()).baseline, baseline_of(X)
    assert p_value(saved, NEW + 0.3) == pytest.approx(p_value(replace(saved, training=exact.training), NEW + 0.3), 0.01)


def test_what_cannot_be_tested_is_refused():
    with pytest.raises(ValueError, match="at least 3 readable rows, and X has 2"):
        auto().drift(NEW[:2])
    with pytest.raises(ValueError, match="at least 3 readable groups"):
        auto().drift(NEW, groups=np.arange(100) % 2)
    with pytest.raises(ValueError, match="Only AutoRPEnsembleClassifier's model has drift"):
        fresh("lda").fit(X, Y).model_.drift(NEW)
    with pytest.raises(ValueError, match="saved without what drift needs. Fit it again"):
        rpe.load(Path(__file__).parents[1] / "saving" / "saved" / "v3" / "mixture.rpe").drift(NEW[:, :3])
