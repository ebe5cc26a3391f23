"""Classifying windows of several channels and unequal lengths."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, GroupKFold

import rpe
from reference.windows import gestures, padded
from rpe._auto.plan import plan_views
from rpe._auto.views.filters import draw_convolutions

(WINDOWS, Y), (NEW, Y_NEW) = gestures(30, 0, (30, 60), 3), gestures(60, 1, (25, 90), 3)


def auto(**options):
    return rpe.AutoRPEnsembleClassifier(**{"random_state": 0, "n_jobs": 1} | options)


def accuracy_on(make, n_train=24, n_new=60):
    rng, y = np.random.default_rng(0), np.arange(n_train + n_new) % 2
    windows = [make(rng, label) for label in y]
    return auto().fit(windows[:n_train], y[:n_train]).score(windows[n_train:], y[n_train:])


@pytest.fixture(scope="module")
def fitted():
    return auto(missing="fill").fit(WINDOWS, Y)


def test_a_burst_is_found_in_its_channel_at_any_length(fitted):
    assert fitted.score(NEW, Y_NEW) > 0.9
    importances = fitted.feature_importances_
    assert importances.shape == (3, int(np.median([window.shape[1] for window in WINDOWS])))
    assert importances.sum() == pytest.approx(1) and importances[1].sum() > 0.6


def test_a_saved_model_scores_each_window_as_it_would_alone(fitted, tmp_path):
    fitted.save(tmp_path / "model")
    model, windows = rpe.load(tmp_path / "model"), [*NEW[:6], NEW[0][:, :22], np.tile(NEW[0], 4)[:, :90]]
    for method in ("predict_proba", "typicality"):
        alone = [getattr(model, method)([window])[0] for window in windows]
        np.testing.assert_array_equal(alone, getattr(fitted, method)(padded(windows)))


def test_units_and_threads_do_not_matter(fitted, many_cores):
    def converted(windows):
        return [window * [[1e-150], [1.8], [1e150]] + [[0], [32], [0]] for window in windows]

    other = auto(missing="fill", n_jobs=3).fit(converted(WINDOWS), Y)
    np.testing.assert_allclose(other.predict_proba(converted(NEW)), fitted.predict_proba(NEW), atol=1e-4)


def tremors(n, seed, n_channels=2):
    y, X = np.arange(n) % 2, np.random.default_rng(seed).normal(size=(n, n_channels, 48))
    X[1::2, -1] += 1.5 * np.sin(0.9 * np.arange(48) + np.arange(n // 2)[:, None])
    return X, y


@pytest.mark.parametrize("wild", [200, -1e12, 1.7e308])
def test_one_wild_value_gives_the_model_of_the_value_between_its_neighbours(wild):
    (X, y), new = tremors(24, 0), tremors(10, 1)[0]
    X[3, 1, 10] = (X[3, 1, 9] + X[3, 1, 11]) / 2
    expected = auto().fit(X, y).predict_proba(new)
    X[3, 1, 10] = wild
    with pytest.warns(UserWarning, match="window 3, channel 1, step 10"):
        np.testing.assert_allclose(auto().fit(X, y).predict_proba(new), expected, atol=1e-6)
    assert X[3, 1, 10] == wild


@pytest.mark.parametrize("where", [np.s_[2:4, -1, 10], np.s_[3]])
def test_a_few_wild_values_or_a_wild_window_do_not_hide_the_signal(where, tmp_path):
    (X, y), new = tremors(40, 0), tremors(100, 1)
    X[where] = 1e12 * np.sign(X[where])
    model = auto().fit(X, y)
    model.save(tmp_path / "model")
    assert model.score(*new) > 0.95
    np.testing.assert_array_equal(rpe.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_a_wild_row_does_not_set_the_gains_of_the_convolutions():
    rows = tremors(20, 0, 1)[0][:, 0]
    expected = draw_convolutions(rows[1:], 0, n_packs=1, smoothed=False).gains
    rows[0, 5] = 1e20
    np.testing.assert_array_equal(draw_convolutions(rows, 0, n_packs=1, smoothed=False).gains, expected)


def test_a_rare_class_may_be_known_by_a_huge_spike():
    X, y = tremors(120, 0)[0], (np.arange(120) % 25 == 0).astype(int)
    X[y == 1, 0, 20] = 1e4
    assert auto().fit(X[:100], y[:100]).score(X[100:], y[100:]) == 1


def test_length_can_be_the_signal():
    def ramp(rng, label):  # resampled, the two classes are the same
        return rng.normal(size=(2, 1)) * np.linspace(0, 1, rng.integers(20, 30) + 12 * label)

    assert accuracy_on(ramp) > 0.95


@pytest.mark.parametrize("kept", ["at their own rate", "summaries"])
def test_a_frequency_survives_unequal_lengths(kept, monkeypatch):
    def plan(survey):
        return [view_plan for view_plan in plan_views(survey) if kept in view_plan.name]

    monkeypatch.setattr("rpe._auto.mixture.plan_views", plan)

    def tone(rng, label):
        steps = np.arange(rng.integers(40, 200))
        return np.sin(steps * (0.8 + 0.15 * label) + rng.uniform(0, 7))[None] + rng.normal(0, 0.4, len(steps))

    assert accuracy_on(tone) > 0.95


def test_how_two_channels_move_together_can_be_the_signal():
    def pair(rng, label):
        return rng.normal(size=40) * np.array([[1], [2 * label - 1]]) + rng.normal(0, 0.7, (2, 40))

    assert accuracy_on(pair) > 0.95


def test_a_signal_is_found_under_noise_that_the_channels_share():
    def pair(rng, label):
        return 3 * rng.normal(size=40) + np.outer([0, 1], np.sin(np.arange(40) * (0.8 + label) + rng.uniform(0, 7)))

    assert accuracy_on(pair) > 0.9


def test_one_loud_channel_is_found_among_many():
    def many(rng, label):
        return rng.normal(size=(60, 24)) * np.where(np.arange(60) == 41, 1 + 1.5 * label, 1)[:, None]

    assert accuracy_on(many) > 0.9


def test_short_gaps_cost_little_and_long_ones_lower_the_confidence(fitted):
    X, rng = padded(NEW), np.random.default_rng(0)
    assert fitted.score(np.where(rng.random(X.shape) < 0.1, np.nan, X), Y_NEW) > 0.85
    X[:, 1] = np.nan
    assert fitted.predict_proba(X).max(axis=1).mean() < fitted.predict_proba(NEW).max(axis=1).mean() - 0.2


def test_an_empty_window_gets_the_class_priors(fitted):
    for empty in (np.empty((3, 0)), np.full((3, 5), np.nan)):
        np.testing.assert_allclose(fitted.predict_proba([empty]), 1 / 3, atol=1e-6)
        assert fitted.typicality([empty])[0] < 0.05 and not fitted.explain([empty]).values.any()


def test_one_short_gap_in_training_makes_a_model_that_fills():
    X = padded(WINDOWS[:12])
    X[0, 0, 5] = np.nan
    model = auto(ordered=False).fit(X, Y[:12])
    assert model.predict(X).shape == (12,) and not [each for each in model.ensembles_ if "conv" in each["view"]]


def test_explanations_have_the_shape_of_the_windows_and_add_up(fitted):
    X = np.pad(padded(NEW[:4]), ((0, 0), (0, 0), (0, 2)), constant_values=np.nan)
    X[1, 0, 2:20] = np.nan
    explanation = fitted.explain(X)
    np.testing.assert_array_equal(explanation.data, X)
    assert explanation.values.shape == (*X.shape, 3) and not explanation.values[0, :, NEW[0].shape[1] :].any()
    np.testing.assert_allclose(
        explanation.base_values + explanation.values.sum(axis=(1, 2)), fitted.decision_function(X)
    )
    sizes, burst = np.abs(explanation.values[0]).sum(axis=2), np.abs(X[0, 1] - 5) > 1e-3
    assert sizes[1, burst].mean() > 3 * sizes[1, : NEW[0].shape[1]][~burst[: NEW[0].shape[1]]].mean()


def test_the_plots_draw_each_channel(fitted):
    explanation = fitted.explain([NEW[0], np.empty((3, 0))])
    for row in (0, 1):
        panels = rpe.plot.explanation(explanation, row).child_axes
        assert [panel.get_ylabel().split("\n")[0] for panel in panels] == ["channel 2", "channel 1", "channel 0"]
    (panel,) = rpe.plot.explanation(explanation, n_features=1).child_axes
    assert "channel 1" in panel.get_ylabel() and "2 other channels" in panel.get_xlabel()
    assert rpe.plot.feature_importances(fitted).get_yticklabels()[0].get_text() == "channel 1"
    assert rpe.plot.error_by_members(fitted, NEW[:9], Y_NEW[:9]).lines[0].get_ydata()[-1] < 0.3


def test_without_rows_and_with_groups_and_class_weights():
    model = auto(keep_rows=False, class_weight={0: 2}).fit(WINDOWS, Y, groups=np.arange(30) % 15)
    assert model.score(NEW, Y_NEW) > 0.85 and model.feature_importances_.sum(axis=1).argmax() == 1
    assert "rows" not in model.model_.__getstate__()["rule"]


def test_a_model_of_windows_adapts_to_class_shares_alone(fitted):
    shifted = fitted.model_.adapt(class_shares={0: 0.8, 1: 0.1, 2: 0.1})
    assert (shifted.predict_proba(NEW[:5])[:, 0] > fitted.predict_proba(NEW[:5])[:, 0]).all()
    with pytest.raises(ValueError, match="model of windows cannot be adapted"):
        fitted.model_.adapt(NEW)


@pytest.mark.parametrize("form", [list, pytest.param(padded, marks=pytest.mark.large)])
def test_evaluate_ranks_the_channels(form):
    windows, y = gestures(24, 0, (20, 24))
    windows[0][0, 3] = np.nan  # a fold that trains without it must fill it too
    result = rpe.evaluate(auto(), form(windows), y, groups=np.arange(24) % 12, cv=2, n_repeats=1, random_state=0)
    assert result.accuracy.value > 0.8 and result.features["feature"][0] == 1


@pytest.mark.large
@pytest.mark.parametrize("form", [list, padded])
def test_a_search(form):
    search, groups = GridSearchCV(auto(), {"ordered": [False, True]}, cv=GroupKFold(3)), np.arange(30) // 3
    assert search.fit(form(WINDOWS), Y, groups=groups).best_params_ == {"ordered": True}
    assert rpe.evaluate(search, form(WINDOWS), Y, groups=groups, cv=2, n_repeats=1).features["feature"][0] == 1


@pytest.mark.parametrize("shape", [(1, 1), (2, 1), (2, 2), (1, 5), (2, 9)])
def test_windows_shorter_than_a_filter(shape):
    y = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, *shape)) + 5 * y[:, None, None]
    assert auto().fit(X[:12], y[:12]).score(X[12:], y[12:]) > 0.9
