import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.text import Text
from scipy import sparse
from sklearn.exceptions import NotFittedError

import rpe
from reference.estimators import each, ensemble, fresh
from reference.samples import blobs, bursts, planted

X, Y = blobs(120, 6)
MARKUP = np.array(["$x_$", "_hidden"])
V1 = Path(__file__).parent / "saving" / "saved" / "v1"


def widths(ax):
    ax.figure.canvas.draw()
    return [bar.get_width() for bar in ax.patches]


def explained(values, data, names=None, base=0.5):
    values = np.array(values, float)
    return rpe.Explanation(values, np.full((len(values), *values.shape[2:]), base), np.array(data, float), names)


def lines(ax):
    ax.figure.canvas.draw()
    return [np.array(line.get_data()) for line in ax.lines]


def texts(ax):
    ax.figure.canvas.draw()
    return {text.get_text() for text in ax.figure.findobj(Text)}


@pytest.mark.parametrize(("n_classes", "label"), [(2, None), (2, 1), (3, 2), (12, 5)])
def test_the_error_curve_meets_the_threshold_at_the_out_of_bag_error(n_classes, label):
    model, (_, ax) = ensemble("lda", voting="soft").fit(*blobs(240, 6, n_classes)), pyplot.subplots()
    assert rpe.plot.vote_shares(model, label=label, ax=ax) is ax
    curve, threshold = lines(ax)
    assert np.interp(threshold[0, 0], *curve) == pytest.approx(1 - model.oob_score_, abs=0.01)
    assert label is not None or threshold[0, 0] == pytest.approx(model.alpha_)


def test_without_out_of_bag_votes_rows_must_be_given():
    model = ensemble("lda", subsample=1.0).fit(X, Y)
    with pytest.raises(ValueError, match="needs both X and y"):
        rpe.plot.vote_shares(model)
    assert lines(rpe.plot.vote_shares(model, X, Y))[0][1].min() == pytest.approx(1 - model.score(X, Y))


@each(["lda", "knn", "axis-qda", "foreign", "breiman"])
def test_the_last_point_is_the_whole_models_error(estimator):
    new, truth = blobs(300, 6, seed=1)
    (curve,) = lines(rpe.plot.error_by_members(estimator.fit(X, Y), new, truth))
    assert curve[:, -1] == pytest.approx([estimator.n_estimators, 1 - estimator.score(new, truth)])
    assert curve[1].max() > curve[1, -1]


@pytest.mark.parametrize(
    ("projection", "d", "form"), [("haar", 2, np.array), ("axis", 1, sparse.csr_array), ("haar", 4, np.array)]
)
def test_selected_projections_separate_the_classes_better(projection, d, form):
    rows, y = planted(200, 40, gap=2)
    model = ensemble("lda", n_components=d, n_candidates=100, projection=projection).fit(rows, y)
    panels = rpe.plot.projections(model, form(rows), y).child_axes
    gaps = [abs(np.subtract(*(dots.get_offsets()[:, 0].mean() for dots in panel.collections))) for panel in panels]
    assert len(gaps) == 6 and np.mean(gaps[:3]) > 1.2 * np.mean(gaps[3:])


def test_names_are_shown_as_typed():
    frame, y = pd.DataFrame(X, columns=[*MARKUP.tolist(), *"abcd"]), MARKUP[Y]
    model = ensemble("qda").fit(frame, y)
    for ax in (rpe.plot.vote_shares(model), rpe.plot.projections(model, frame, y), rpe.plot.feature_importances(model)):
        assert set(MARKUP) <= texts(ax)


def test_bars_are_the_largest_importances_and_the_weights():
    model = fresh("auto").fit(X, Y)
    largest = sorted(model.feature_importances_)[:-4:-1]
    assert widths(rpe.plot.feature_importances(model, n_features=3)) == pytest.approx(largest)
    assert widths(rpe.plot.ensemble_weights(model)) == pytest.approx([entry["weight"] for entry in model.ensembles_])


def test_the_wrong_input_is_named():
    with pytest.raises(NotFittedError):
        rpe.plot.vote_shares(ensemble("lda"))
    with pytest.raises(ValueError, match="needs an AutoRPEnsembleClassifier, not RPEnsembleClassifier"):
        rpe.plot.ensemble_weights(ensemble("lda").fit(X, Y))
    with pytest.raises(ValueError, match="not fitted on the class 2"):
        rpe.plot.error_by_members(ensemble("lda").fit(X, Y), X, Y + 1)


def test_an_explanation_has_bars_for_its_largest_shares_and_the_rest():
    rows = explained([[0] * 4, [0.1, -3, 2, 0.3]], [[0] * 4, [1, 2.5, np.nan, 4]], ["a", *MARKUP.tolist(), "d"])
    ax = rpe.plot.explanation(rows, 1, n_features=2, classes=MARKUP)
    assert widths(ax) == pytest.approx([-3, 2, 0.4])
    assert {"$x_$ = 2.5", "_hidden = missing", "2 other features"} <= texts(ax)
    assert ax.get_title() == "Log odds of _hidden: -0.10\n(the mean training row: +0.50)"
    assert widths(rpe.plot.explanation(rows, -1, classes=[7, 8], label=7)) == pytest.approx([3, -2, -0.3, -0.1])


@pytest.mark.parametrize("label", [None, 1, 2, 3])
def test_an_explanations_bars_add_up_to_the_score_of_its_class(label):
    rows, y = blobs(90, 20, 3)
    model = fresh("auto").fit(rows, y + 1)
    why, scores = model.explain(rows[:3]), model.decision_function(rows[:3])[2]
    k = scores.argmax() if label is None else label - 1
    ax = rpe.plot.explanation(why, 2, classes=model.classes_, label=label)
    assert sum(widths(ax)) + why.base_values[2, k] == pytest.approx(scores[k])
    assert ax.get_title().startswith(f"Logit of {k + 1}: {scores[k]:+.2f}")


@pytest.mark.parametrize(
    ("names", "places"),
    [
        (None, [0, 1, 2]),
        (["900", "904.5", "910"], [900, 904.5, 910]),
        (["40", "30", "20"], [40, 30, 20]),
        (["3", "1", "2"], [0, 1, 2]),
        (["$x_$", "b", "c"], [0, 1, 2]),
    ],
)
def test_ordered_shares_lie_along_the_axis_with_the_row(names, places):
    ax = rpe.plot.explanation(explained([[1, -2, 3]], [[5, np.nan, 7]], names), ordered=True)
    up, down = (patch.get_data() for patch in ax.patches)
    assert (up.values.tolist(), down.values.tolist()) == ([1, 0, 3], [0, -2, 0])
    assert up.edges[1:-1] == pytest.approx(np.convolve(places, [0.5, 0.5], "valid"))
    np.testing.assert_array_equal(lines(ax.figure.axes[1])[0], [places, [5, np.nan, 7]])


@pytest.mark.parametrize("n_rows", [1, 3, 250])
@pytest.mark.parametrize("unit", [1, 1e200])
def test_the_form_follows_the_order_of_the_columns(n_rows, unit):
    rng = np.random.default_rng(0)
    walks = unit * rng.standard_normal((n_rows, 200)).cumsum(axis=1)
    walks[:, 5] = walks[0, 9] = np.nan
    for data, n_axes in ((walks, 2), (walks[:, rng.permutation(200)], 1)):
        assert len(rpe.plot.explanation(explained(np.ones_like(data), data)).figure.axes) == n_axes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"row": 1}, "one of the 1 explained rows"),
        ({"label": "a"}, "also pass classes"),
        ({"classes": ["a", "b", "c"]}, "3 labels, but the explanation is of 2"),
        ({"classes": ["a", "b"], "label": "c"}, "label must be one of"),
        ({"ordered": "yes"}, "ordered"),
    ],
)
def test_an_explanations_wrong_argument_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        rpe.plot.explanation(explained([[1, 2]], [[3, 4]]), **options)


@each(["lda", "auto"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_held_out_scores_are_log_odds_in_the_row_of_their_class(estimator, n_classes):
    rows, y = blobs(120, 6, n_classes)
    right, wrong = (dots.get_offsets() for dots in rpe.plot.held_out_scores(estimator.fit(rows, y)).collections)
    logs = np.log(estimator.oob_decision_function_)
    hit = logs.argmax(axis=1) == y
    assert len(right) / len(y) == pytest.approx(estimator.oob_score_)
    assert (right[:, 1].round() == y[hit]).all() and (wrong[:, 1].round() == y[~hit]).all()
    lead = np.diff(np.sort(logs[hit]))[:, -1]
    np.testing.assert_allclose(right[:, 0], lead * (2 * y[hit] - 1 if n_classes == 2 else 1))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_autos_error_curve_meets_one_half_at_its_error(n_classes):
    model, new = fresh("auto").fit(*blobs(120, 6, n_classes)), blobs(200, 6, n_classes, seed=1)
    for rows, score in (((), model.oob_score_), (new, model.score(*new))):
        curve, threshold = lines(rpe.plot.vote_shares(model, *rows, label=1))
        assert threshold[0, 0] == 0.5 and np.interp(0.5, *curve) == pytest.approx(1 - score)


@each(["auto", "auto-rows"])
def test_autos_members_are_added_strongest_first(estimator):
    rows, y = blobs(800, 6, gap=2)
    rare = (y == 0) | (np.arange(800) % 8 < 2)
    rows, y = rows[rare], y[rare]
    (curve,) = lines(rpe.plot.error_by_members(estimator.fit(rows[:200], y[:200]), rows[200:], y[200:]))
    assert curve[1, -1] == pytest.approx(1 - estimator.score(rows[200:], y[200:]))
    # Without the rows, the linear term of a view's Gaussian kernels counts as a member too.
    n_views = len({member["view"] for member in estimator.ensembles_})
    assert 0 <= curve[0, -1] - len(estimator.ensembles_) <= (0 if estimator.keep_rows else n_views)
    assert curve[1, 0] < 0.75 * y[200:].mean()  # one member alone does more than name the larger class


def test_autos_projections_are_those_of_an_ensemble_in_it():
    rows, y = planted(200, 100, gap=1.5)
    panels = rpe.plot.projections(fresh("auto").fit(rows, y), rows, y).child_axes
    gaps = [abs(np.subtract(*(dots.get_offsets()[:, 0].mean() for dots in panel.collections))) for panel in panels]
    assert np.mean(gaps[:3]) > 2 * np.mean(gaps[3:])
    rows, y = bursts(60, 0)
    with pytest.raises(ValueError, match="no projections to show"):
        rpe.plot.projections(fresh("auto").fit(rows, y), rows, y)


@each(["lda", "auto"])
def test_gaps_are_filled_as_the_model_fills_them(estimator):
    rows, y = planted(200, 100, gap=1.5)
    holes = np.where(np.random.default_rng(0).random(rows.shape) < 0.1, np.nan, rows)
    with pytest.raises(ValueError, match="holds NaN"):
        rpe.plot.error_by_members(estimator.set_params(missing="refuse").fit(rows, y), holes, y)
    error = 1 - estimator.set_params(missing="fill").fit(holes[:100], y[:100]).score(holes, y)
    assert lines(rpe.plot.error_by_members(estimator, holes, y))[0][1, -1] == pytest.approx(error)
    curve, threshold = lines(rpe.plot.vote_shares(estimator, holes, y))
    assert np.interp(threshold[0, 0], *curve) == pytest.approx(error, abs=0.02)
    panel = rpe.plot.projections(estimator, holes, y).child_axes[0]
    assert sum(np.isfinite(dots.get_offsets()).all(axis=1).sum() for dots in panel.collections) == 200


def test_a_lack_of_held_out_scores_is_named():
    old, rows = pickle.loads((V1 / "mixture-every-view.pickle").read_bytes()), blobs(30, 3, 3)[0]
    for plot in (rpe.plot.held_out_scores, rpe.plot.vote_shares):
        with pytest.raises(ValueError, match="no held-out scores.*saved without them"):
            plot(old)
    assert lines(rpe.plot.error_by_members(old, rows, old.predict(rows)))[0][1, -1] == 0
    assert len(rpe.plot.projections(old, rows, old.predict(rows)).child_axes) == 6
    with pytest.raises(ValueError, match="left no rows out"):
        rpe.plot.held_out_scores(ensemble("lda", subsample=1.0).fit(X, Y))
