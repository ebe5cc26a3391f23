"""Signals and spectra."""

import numpy as np
import pytest

import rpe
from reference.samples import bursts, planted
from rpe._auto.noise import are_smooth
from rpe._auto.order import looks_ordered, may_be_ordered
from rpe._auto.plan import plan_views
from rpe._auto.survey import take_survey
from rpe._training.data import Training

(X, Y), (X_NEW, Y_NEW) = bursts(40, 0), bursts(300, 1)


def auto(**options):
    return rpe.AutoRPEnsembleClassifier(random_state=0, **options)


def weight_on(model, word):
    return sum(each["weight"] for each in model.ensembles_ if word in each["view"])


def test_a_pattern_is_found_wherever_it_lies():
    judged, unordered = auto().fit(X, Y), auto(ordered=False).fit(X, Y)
    assert judged.score(X_NEW, Y_NEW) > 0.95 > unordered.score(X_NEW, Y_NEW) + 0.15
    assert (
        weight_on(judged, "convolutions") + weight_on(judged, "quantiles") > 0.9
        and weight_on(unordered, "convolutions") == 0
    )
    np.testing.assert_array_equal(judged.predict_proba(X_NEW), auto(ordered=True).fit(X, Y).predict_proba(X_NEW))


@pytest.mark.parametrize("rows", [X[:, np.random.default_rng(0).permutation(X.shape[1])], planted(40, 200)[0]])
def test_unordered_columns_pay_nothing(rows, monkeypatch):
    monkeypatch.delattr("rpe._auto.plan.plan_signals")
    monkeypatch.delattr("rpe._auto.plan.plan_maybe_ordered")
    np.testing.assert_array_equal(*(auto(ordered=each).fit(rows, Y).predict_proba(rows) for each in ("auto", False)))


def shapes_in_noise(n, seed):
    """White noise, in which one class has a triangle somewhere and the other a step."""
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    rows, shapes = rng.normal(size=(n, 300)), [3 - np.abs(np.linspace(-3, 3, 20)), np.repeat([2, -2], 10)]
    for row, label, start in zip(rows, y, rng.integers(280, size=n)):
        row[start : start + 20] = shapes[label]
    return rows, y


def test_held_out_scores_settle_whether_a_noisy_signal_is_ordered():
    rows, y = shapes_in_noise(20, 0)
    assert not looks_ordered(rows) and auto().fit(rows, y).score(*shapes_in_noise(100, 1)) > 0.9


def test_tables_that_are_not_signals_get_no_trial():
    rows, rng = shapes_in_noise(40, 0)[0], np.random.default_rng(0)
    assert may_be_ordered(rows)
    for table in (rows + rng.normal(size=300), rows * rng.lognormal(size=300), rows - rows.mean(axis=0)):
        assert not may_be_ordered(table)
    assert np.mean([may_be_ordered(rng.normal(size=(20, 100))) for _ in range(200)]) < 0.06


def test_a_narrow_peak_is_found_on_wandering_baselines():
    rng, axis, y = np.random.default_rng(0), np.linspace(0, 1, 150), np.arange(360) % 2
    waves = np.cos(np.pi * np.arange(1, 25)[:, None] * axis)
    rows = 30 * axis + rng.normal(size=(360, 24)) @ waves / 2 + 0.3 * y[:, None] * np.exp(-(((axis - 0.6) / 0.01) ** 2))
    rows += rng.normal(0, 0.02, rows.shape)
    model = auto().fit(rows[:30], y[:30])
    assert weight_on(model, "derivative") > 0.5 and model.score(rows[30:], y[30:]) > 0.9
    assert abs(model.feature_importances_.argmax() - 0.6 * 149) < 5


@pytest.mark.parametrize("p", [1, 2, 5, 9, 10])
def test_rows_shorter_than_a_filter(p):
    rows, y = planted(240, p, gap=4)
    assert auto(ordered=True).fit(rows[:40], y[:40]).score(rows[40:], y[40:]) > 0.9


@pytest.mark.parametrize("keep_rows", [True, False])
def test_with_groups_gaps_and_other_units(keep_rows, tmp_path):
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(40), 2)

    def spoiled(rows):
        return np.where(rng.random(rows.shape) < 0.03, np.nan, rows + rng.normal(0, 0.01, rows.shape)) * 1e-20 + 1e-15

    fitted, new = auto(keep_rows=keep_rows).fit(spoiled(X[subject]), Y[subject], groups=subject), spoiled(X_NEW)
    assert fitted.score(new, Y_NEW) > 0.9 and fitted.feature_importances_.sum() == pytest.approx(1)
    fitted.save(tmp_path / "model")
    model = rpe.load(tmp_path / "model")
    np.testing.assert_array_equal([model.predict_proba([row])[0] for row in new[:9]], fitted.predict_proba(new)[:9])


def test_a_bad_argument_is_named():
    with pytest.raises(ValueError, match="ordered, unless 'auto', must be True or False"):
        auto(ordered="yes").fit(X, Y)


def smooth_spectra(n, seed):
    """One of some broad bands tells the class well, and a very faint ripple tells it exactly."""
    rng, y, axis = np.random.default_rng(seed), np.arange(n) % 2, np.linspace(0, 1, 300)
    bands = np.exp(-(((axis - np.linspace(0.1, 0.9, 6)[:, None]) / 0.1) ** 2))
    heights = [1, 3, 2, 5, 1, 2] + 0.1 * rng.normal(size=(n, 6)) + 0.4 * np.outer(y, np.eye(6)[2])
    return heights @ bands + 1e-4 * (np.outer(y, np.sin(250 * axis)) + 0.1 * rng.normal(size=(n, 300))), y


def test_a_model_of_smooth_spectra_bears_a_little_noise_and_notices_it():
    model, (rows, y) = auto().fit(*smooth_spectra(60, 0)), smooth_spectra(200, 1)
    noisy = rows + 0.005 * rows.std(axis=1).mean() * np.random.default_rng(2).normal(size=rows.shape)
    assert model.score(rows, y) > 0.93 and model.score(noisy, y) > 0.93
    assert np.abs(model.predict_proba(noisy) - model.predict_proba(rows)).mean() < 0.02
    assert np.mean(model.typicality(noisy) < 0.05) > 0.95 > 0.15 > np.mean(model.typicality(rows) < 0.05)


def test_faint_variation_on_a_large_curve_is_not_taken_for_smoothness():
    curve = 1e4 * np.sin(np.linspace(0, 3, X.shape[1]))
    assert are_smooth(smooth_spectra(60, 0)[0]) and not are_smooth(
        curve + np.random.default_rng(0).normal(size=X.shape)
    )


def test_smooth_spectra_get_no_view_that_the_noise_would_drown():
    rows, y = smooth_spectra(60, 0)
    _, survey = take_survey(Training(rows, y, np.ones(2)), None, 0)
    names = {plan.name for plan in plan_views(survey)}
    assert {"raw", "first derivative over 21"} <= names and "second derivative over 7" not in names
