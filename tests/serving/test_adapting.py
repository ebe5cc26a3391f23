"""`Model.adapt`, on models that were fitted without batches."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import rpe
from reference.cohorts import cohort
from rpe._preprocess.batches.matching import Batch, Target, match
from rpe._scoring import moments
from rpe._serving.contents import contents_of

NAMES = np.array(["ill", "well"])
X, y = cohort(0, (40, 20), shift=0)
NEW, TRUTH = cohort(1, (100, 50))


def fit(X, y, **settings):
    return rpe.AutoRPEnsembleClassifier(random_state=0, n_jobs=1, **settings).fit(X, y).model_


@pytest.fixture(scope="module")
def model():
    return fit(X, NAMES[y], missing="fill")


@pytest.mark.parametrize("gaps", [0, 0.3])
def test_moments_are_numpys_in_any_chunks(gaps, monkeypatch):
    rng = np.random.default_rng(0)
    table = rng.normal(5, 2, (50, 6)) * [1, 1e-9, 1e9, 1, 1, 0] + [0, 0, 0, 0, 0, 0.1]
    table[rng.random(table.shape) < gaps] = np.nan
    monkeypatch.setattr(moments, "CHUNK_VALUES", 18)
    found = moments.moments_of(table, np.arange(50))
    assert_array_equal(found.counts, np.isfinite(table).sum(axis=0))
    assert_allclose(found.mean, np.nanmean(table, axis=0))
    assert_allclose(found.deviation[:5], np.nanstd(table, axis=0)[:5])
    assert found.deviation[5] == 0
    assert_array_equal(found.least, np.nanmin(table, axis=0))
    assert_array_equal(found.n_least, (table == found.least).sum(axis=0))
    assert_array_equal(found, moments.moments_of(sparse.csr_array(table), np.arange(50)))


def correction_of(rows):
    """Toward standard normal columns."""
    zeros = np.zeros(rows.shape[1])
    batch = Batch(moments.moments_of(rows, np.arange(len(rows))), rows[:48], 1 / len(rows))
    return match(batch, Target(zeros, zeros + 1, zeros + np.nan))[0]


NOISE = np.random.default_rng(0).normal(size=(60, 200))


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_one_column_in_other_units_is_restored_and_no_other_is_touched(factor):
    scale = correction_of(NOISE[:20] * np.append(factor, np.ones(199))).scale
    assert scale[0] * factor == pytest.approx(1, rel=0.3) and (scale[1:] == 1).all()


def test_one_shifted_column_is_corrected_alone():
    correction = correction_of(NOISE + np.append(2, np.zeros(199)))
    assert np.flatnonzero(correction.origin != correction.destination).tolist() == [0]


def test_the_spreads_of_a_shifted_batch_are_shrunk_toward_their_common_one():
    assert_allclose(correction_of(2 * NOISE[:15] + 3).scale, 0.5, rtol=0.1)
    gains = np.geomspace(0.5, 2, 200)
    assert np.abs(np.log(correction_of(gains * NOISE + 3).scale * gains)).mean() < 0.09


def test_a_ripple_is_seen_in_smooth_rows_whose_levels_differ_far_more():
    smooth = NOISE[:, :1] + 0.001 * NOISE
    assert correction_of(smooth).changes_nothing
    assert not correction_of(smooth + 0.01 * np.sin(np.arange(200))).changes_nothing


def test_the_mix_must_be_stated(model):
    with pytest.raises(ValueError, match="class_shares='training'"):
        model.adapt(NEW)
    assert_array_equal(
        model.adapt(class_shares=[0.1, 0.9]).adapt(class_shares="training").predict_proba(X), model.predict_proba(X)
    )


def test_a_batch_like_the_training_rows_changes_nothing(model):
    alike = cohort(2, (40, 20), shift=0)[0]
    assert_array_equal(
        model.adapt(NEW, NAMES[TRUTH]).adapt(alike, class_shares="training").predict_proba(X), model.predict_proba(X)
    )


@pytest.mark.parametrize("failed", [0 * NEW[:2] - 50, 1000 * NEW[:1]])
def test_failed_reference_rows_are_named_and_change_nothing(model, failed):
    rows, labels = NEW[::4], NAMES[TRUTH[::4]]
    with pytest.warns(UserWarning, match="left out: 38"):
        spoilt = model.adapt(np.vstack([rows, failed]), np.append(labels, ["well"] * len(failed)))
    assert_allclose(spoilt.predict_proba(NEW), model.adapt(rows, labels).predict_proba(NEW), atol=0.02)


def test_one_wild_value_does_not_cost_its_column(model):
    rows = NEW.copy()
    rows[3, 0] += 40
    ratio = [contents_of(model.adapt(each, NAMES[TRUTH])).stage.steps[0].scale[0] for each in (rows, NEW)]
    assert ratio[0] / ratio[1] == pytest.approx(1, abs=0.1)


def test_repeats_of_a_pool_are_refused_and_smaller_units_are_not():
    rows = NOISE + np.linspace(5, 9, 200)
    plain = fit(rows[:30], np.arange(30) % 2)
    with pytest.raises(ValueError, match="different samples"):
        plain.adapt(rows.mean(axis=0) + 0.15 * NOISE[:12], class_shares="training")
    assert (plain.adapt(0.15 * rows[30:], class_shares="training").typicality(0.15 * rows[30:]) < 0.05).mean() < 0.3


def test_shares_of_classes_that_are_dates():
    dated = fit(X, np.array(["2020-01-01", "2021-01-01"], "M8[D]")[y])
    by_date = dated.adapt(class_shares=dict(zip(dated.classes_, [0.1, 0.9])))
    assert_array_equal(by_date.predict_proba(X), dated.adapt(class_shares=[0.1, 0.9]).predict_proba(X))


def abundances(seed, sizes):
    logs, labels = cohort(seed, sizes, n_columns=60, shift=0)
    return np.random.default_rng(seed).poisson(0.5 * np.exp(logs)).astype(float), labels


@pytest.mark.parametrize("floor", [0, -5])
def test_absent_stays_absent_unless_the_batch_has_another_zero(floor):
    (train, labels), (new, truth) = abundances(0, (40, 40)), abundances(1, (100, 100))
    stretched, plain = new * np.geomspace(6, 1.5, 60) + floor, fit(train + floor, labels)
    adapted = plain.adapt(stretched, class_shares="training")
    corrected = contents_of(adapted).stage.run(stretched, 1).values
    assert_array_equal(corrected == floor, new == 0)
    assert_allclose(corrected.mean(axis=0) - floor, train.mean(axis=0), rtol=0.15)
    assert (adapted.predict(stretched) == truth).mean() > 0.85
    raised = contents_of(plain.adapt(new + 100, class_shares="training")).stage.run(new + 100, 1).values
    assert_allclose(raised.mean(axis=0), train.mean(axis=0) + floor)


@pytest.mark.large
def test_a_table_of_zeros_and_ones_is_left_as_it_is():
    (train, labels), new = abundances(0, (20, 20)), abundances(1, (5, 15))[0] > 0
    plain = fit(train > 0, labels)
    assert_array_equal(plain.adapt(new, class_shares="training").predict_proba(new), plain.predict_proba(new))


@pytest.mark.parametrize("kind", ["values that tie", "rows of one size"])
@pytest.mark.large
def test_what_rescaling_undoes_does_not_make_rows_atypical(kind):
    rng = np.random.default_rng(0)
    if kind == "values that tie":
        rows = rng.binomial(3, 0.8, (200, 200)).astype(float)
    else:
        rows = rng.normal(size=(200, 60))
        rows = (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
    new = 1.5 * rows[100:]
    adapted = fit(rows[:100], np.arange(100) % 2).adapt(new[:40], class_shares="training")
    assert (adapted.typicality(new) < 0.05).mean() < 0.15 and adapted.typicality(0 * new[:1]) < 0.05


@pytest.mark.large
def test_a_batch_that_no_shift_and_scale_can_mend_earns_a_warning():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(120, 2)) @ rng.normal(size=(2, 30)) + np.tile(X, (2, 1)) / 4
    with pytest.warns(UserWarning, match="Even after adapting"):
        fit(logs[:60], y).adapt(np.exp(logs[60:]), class_shares="training")


def test_it_undoes_a_batch_and_leaves_the_original_alone(model):
    before, adapted = model.predict_proba(NEW), model.adapt(NEW, class_shares="training")
    assert (adapted.predict(NEW) == NAMES[TRUTH]).mean() > 0.9
    assert (model.typicality(NEW) < 0.05).mean() > 0.9 and (adapted.typicality(NEW) < 0.05).mean() < 0.1
    assert adapted.predict_set(NEW)[np.arange(150), TRUTH].mean() > 0.8
    assert_array_equal(model.predict_proba(NEW), before)
    assert_array_equal(adapted.predict_proba(NEW[:1]), adapted.predict_proba(NEW)[:1])


@pytest.mark.parametrize("labels", [None, NAMES[TRUTH]])
def test_the_batchs_levels_and_unit_play_no_part(model, labels):
    other, one = 1000 * NEW + np.arange(30), model.adapt(5 * NEW, labels, class_shares="training")
    two = one.adapt(other, labels, class_shares="training")  # which replaces the first correction
    assert_allclose(two.predict_proba(other), one.predict_proba(5 * NEW), atol=1e-5)
    assert_allclose(two.explain(other[:3]).values, one.explain(5 * NEW[:3]).values, atol=1e-4)
    assert_array_equal(two.explain(other[:3]).data, other[:3])


def test_labels_or_shares_rescue_a_lopsided_reference(model):
    def bias(adapted):
        return abs(
            (adapted.decision_function(NEW) - model.adapt(NEW, class_shares="training").decision_function(NEW)).mean()
        )

    few, shares = np.arange(98, 128), {"ill": 2 / 30, "well": 28 / 30}
    blind, labelled = model.adapt(NEW[few], class_shares="training"), model.adapt(NEW[few], NAMES[TRUTH[few]])
    assert bias(labelled) < bias(blind) / 3
    told = model.adapt(NEW[few], class_shares=shares)
    assert_allclose(told.predict_proba(NEW), labelled.adapt(class_shares=shares).predict_proba(NEW))


def test_controls_alone_do_not_overshoot_where_the_class_means_are_mostly_noise():
    design = {"n_columns": 1500, "shift": 0}
    (train, labels), (new, truth) = cohort(0, **design), cohort(1, (100, 100), **design)
    train[labels == 1] += 0.15 * (-1) ** np.arange(1500)
    new[truth == 1] += 0.15 * (-1) ** np.arange(1500)
    wide = fit(train, labels)
    moved = wide.adapt(new[:100], truth[:100]).decision_function(new) - wide.decision_function(new)
    assert abs(moved.mean()) < 0.3 * wide.decision_function(new).std()


@pytest.mark.parametrize("shares", [{"well": 0.95, "ill": 0.05}, [0.05, 0.95], pd.Series({"well": 0.95, "ill": 0.05})])
def test_class_shares_follow_bayes_rule_and_leave_the_sets(model, shares):
    rows = np.where(np.arange(30) < 5, np.nan, X[::6] + 0.1)
    adapted = model.adapt(class_shares=[0.5, 0.5]).adapt(class_shares=shares)
    expected = model.predict_proba(rows) * [0.05 / (2 / 3), 0.95 / (1 / 3)]
    assert_allclose(adapted.predict_proba(rows), expected / expected.sum(axis=1, keepdims=True))
    assert_array_equal(adapted.predict_set(rows), model.predict_set(rows))
    explanation = adapted.explain(rows)
    assert_allclose(explanation.base_values + explanation.values.sum(axis=1), adapted.decision_function(rows))


def test_class_shares_start_from_the_weighted_classes():
    balanced = fit(X, y, class_weight="balanced")
    assert_allclose(balanced.adapt(class_shares=[0.5, 0.5]).predict_proba(NEW), balanced.predict_proba(NEW))


def test_a_column_that_the_reference_lacks_is_a_gap_from_then_on(model):
    lacking = np.where(np.arange(30) < 2, np.nan, NEW)
    adapted = model.adapt(lacking, class_shares="training")
    assert_array_equal(adapted.predict_proba(NEW), adapted.predict_proba(lacking))
    assert (adapted.predict(NEW) == NAMES[TRUTH]).mean() > 0.85


@pytest.mark.large
def test_a_wide_sparse_table_is_described_only_where_it_is_read():
    def widened(rows):
        return sparse.hstack([sparse.csr_array((len(rows), 5000)), sparse.csr_array(rows)], format="csr")

    wide = fit(widened(X), y)
    assert wide.__getstate__()["population"]["summary"]["mean"].shape == (30,)
    assert (wide.adapt(widened(NEW), class_shares="training").predict(widened(NEW)) == TRUTH).mean() > 0.9


@pytest.mark.large
def test_it_needs_neither_the_training_rows_nor_scipy(tmp_path):
    bare = fit(X, y, keep_rows=False)
    bare.save(tmp_path / "model.rpe", metadata="mine")
    np.savez(tmp_path / "new.npz", X=NEW, y=TRUTH)
    script = (
        "import sys; sys.modules.update(scipy=None, sklearn=None, pandas=None); import numpy, rpe\n"
        "rpe.load('model.rpe').adapt(**numpy.load('new.npz'), class_shares=[0.2, 0.8]).save('adapted.rpe')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    loaded, adapted = rpe.load(tmp_path / "adapted.rpe"), bare.adapt(NEW, TRUTH, class_shares=[0.2, 0.8])
    assert loaded.metadata["user"] == "mine"
    for each in (loaded, pickle.loads(pickle.dumps(adapted)), adapted.as_estimator()):
        assert_array_equal(each.predict_proba(NEW), adapted.predict_proba(NEW))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "needs reference rows"),
        ({"X": NEW[:2], "class_shares": "training"}, "at least 3"),
        ({"X": NEW[:0], "class_shares": "training"}, "at least 3"),
        ({"X": NEW[[0] * 12], "class_shares": "training"}, "hardly vary"),
        ({"X": NEW[:, 1:], "class_shares": "training"}, "29 features"),
        ({"y": ["ill"]}, "needs them too"),
        ({"X": NEW[:3], "y": ["ill"] * 4}, "3 rows and y has 4"),
        ({"X": NEW[:3], "y": ["ill", "sick", "well"]}, "unknown label 'sick'"),
        ({"X": NEW[:3], "y": ["ill", None, "well"]}, "row 1"),
        ({"class_shares": {"ill": 0.5, "sick": 0.5}}, "unknown label 'sick'"),
        ({"class_shares": {"ill": 1.0}}, "none for 'well'"),
        ({"class_shares": [0.5, 0.6]}, "sum to 1.1"),
        ({"class_shares": [5, 95]}, "as 0.05"),
        ({"class_shares": [-0.1, 1.1]}, "above 0"),
        ({"class_shares": [0, 1]}, "above 0"),
        ({"class_shares": [np.nan, 1]}, "above 0"),
        ({"class_shares": 0.05}, "one share for each"),
    ],
)
def test_what_cannot_be_adapted_to_is_refused(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.adapt(**arguments)


def test_other_classifiers_say_that_they_cannot_be_adapted():
    with pytest.raises(ValueError, match="Only AutoRPEnsembleClassifier's model has adapt"):
        rpe.BaggedNeighborClassifier().fit(X, y).model_.adapt(NEW, class_shares="training")


def test_few_unlabelled_rows_earn_a_warning_and_labels_in_another_order_are_refused(model):
    with pytest.warns(UserWarning, match="Only 5 reference rows") as caught:
        model.adapt(NEW[:5], class_shares="training")
    rows = pd.DataFrame(NEW[:5], index=list("abcde"))
    with pytest.raises(ValueError, match="index of y"):
        model.adapt(rows, pd.Series("ill", index=list("edcba")))
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda state: state["steps"].pop(), "makes gaps that no step fills"),
        (lambda state: state["steps"].insert(0, {"kind": "unknown batch"}), "follows the batch's"),
        (
            lambda state: (
                state["steps"].insert(0, {"kind": "proportions"}) or state["steps"].insert(0, {"kind": "proportions"})
            ),
            "before the proportions",
        ),
        (lambda state: state["population"].update(class_shares=np.array([0.0, 1.0])), "holds a zero"),
        (lambda state: state["population"].update(priors=np.array([0.5, 0.6])), "does not sum to 1"),
    ],
)
def test_a_damaged_state_is_refused(model, damage, message):
    state = model.adapt(np.where(np.arange(30) < 2, np.nan, NEW), class_shares="training").__getstate__()
    damage(state)
    with pytest.raises(ValueError, match=message):
        rpe.Model.__new__(rpe.Model).__setstate__(state)


def test_the_warning_of_few_rows_allows_for_class_shares(model):
    with pytest.warns(UserWarning, match="mixed as in class_shares"):
        model.adapt(NEW[:5], class_shares=np.full(len(model.classes_), 1 / len(model.classes_)))


def test_the_mean_of_a_mix_of_classes_is_that_of_their_means(model):
    summary, mix = contents_of(model).population.summary, np.array([0.1, 0.9])
    offset, deviation = summary.of_mix(mix)
    means, variances = (np.array([each(X[y == k], axis=0) for k in (0, 1)]) for each in (np.mean, np.var))
    assert_allclose(summary.mean + offset, mix @ means, atol=1e-5)
    expected = np.sqrt(mix @ (variances + (means - mix @ means) ** 2))
    assert (deviation / expected)[:4].mean() == pytest.approx(1, abs=0.08)  # in the columns that differ by class


def test_a_blank_row_is_still_blank_after_the_correction(model):
    adapted, rows = model.adapt(NEW, NAMES[TRUTH]), np.vstack([0 * NEW[0], NEW[1] / 1000, 1000 * NEW[2]])
    assert_allclose(adapted.predict_proba(rows), [[2 / 3, 1 / 3]] * 3)
