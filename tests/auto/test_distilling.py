"""A mixture without its rows scores nearly as it did with them."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import rpe
from reference.samples import blobs
from rpe._auto.distilling import Likeness, without_rows
from rpe._auto.landmarks import draw_landmarks, draw_strangers
from rpe._auto.members.kernel import Kernels
from rpe._auto.model import Mixture
from rpe._auto.parts.kernel import KernelRidge, LandmarkKernels
from rpe._auto.parts.part import LinearPart
from rpe._auto.rows import KeptColumns, StoredRows, index_landmarks
from rpe._auto.views.filters import draw_convolutions
from rpe._auto.views.standardised import Standardised
from rpe._scoring.scaling import Scaling


def exact_and_distilled(X, y, widths, view=None):
    """Kernel ridge regressions whose gammas are in units of the median squared distance. 0 is the linear kernel."""
    view, kept, Y = view or Standardised(), KeptColumns(None, 1.0), np.eye(2)[y] - 0.5
    rows, ones = StoredRows(X, y, kept), np.ones(len(widths))
    Z = KernelRidge(view, ones, ones, ones, ones, rows).index()[0].rows()
    distances = cdist(Z, Z, "sqeuclidean")
    gammas = np.array(widths) / np.median(distances)
    kernels = [np.exp(-gamma * distances) if gamma else Z @ Z.T for gamma in gammas]
    centring = np.eye(len(y)) - 1 / len(y)
    duals = [np.linalg.solve(centring @ K @ centring + 0.1 * K[0, 0] * np.eye(len(y)), centring @ Y).T for K in kernels]
    intercepts = np.array([(Y - K @ dual.T).mean(axis=0) for K, dual in zip(kernels, duals)])
    part = KernelRidge(view, gammas, np.arange(1.0, 1 + len(widths)), np.array(duals).copy(), intercepts, rows)
    shape = {"n_features": X.shape[1], "n_classes": 2}
    mixture = Mixture(
        **shape, kept=kept, parts=(part,), intercept=np.zeros(2), sharpness=1.0, rows=rows, mean=rows.mean
    )
    return mixture, without_rows(mixture, np.arange(len(y)), seed=0, n_threads=1)


def difference(exact, distilled, X):
    """In units of the exact scores' spread."""
    scores = exact.scores(X, 1)
    return np.sqrt(np.square(distilled.scores(X, 1) - scores).mean() / scores.var(axis=0).mean())


def test_a_linear_kernel_is_one_vector_whatever_the_columns_offsets():
    X, y = blobs(80, 30)
    exact, distilled = exact_and_distilled(X[:40] + 1e6, y[:40], [0])
    assert list(map(type, distilled.parts)) == [LinearPart] and difference(exact, distilled, X[40:] + 1e6) < 1e-5


def test_landmarks_follow_a_curved_boundary():
    X = np.random.default_rng(0).normal(size=(600, 4))
    exact, distilled = exact_and_distilled(X[:100], (X[:100, 0] * X[:100, 1] > 0) * 1, [0, 1, 3])
    assert list(map(type, distilled.parts)) == [LandmarkKernels, LinearPart] and distilled.rows is None
    assert difference(exact, distilled, X[100:]) < 0.12


@pytest.mark.parametrize("n_columns", [60, 2000])
def test_the_linear_term_serves_what_the_landmarks_do_not_span(n_columns):
    X, y = blobs(300, n_columns, gap=3)
    assert difference(*exact_and_distilled(X[:100], y[:100], [0.25, 1]), X[100:]) < 0.15


def test_convolutions_are_distilled_too():
    X, y = blobs(80, 50, gap=3)
    exact, distilled = exact_and_distilled(X[:40], y[:40], [0.25], draw_convolutions(X, 0, n_packs=8, smoothed=False))
    assert distilled.rows is None and difference(exact, distilled, X[40:]) < 0.25


@pytest.mark.usefixtures("small_mixture")
def test_the_members_and_held_out_scores_do_not_depend_on_keeping_the_rows():
    default, kept = (
        rpe.AutoRPEnsembleClassifier(keep_rows=k, random_state=0).fit(*blobs(40, 8)) for k in (False, True)
    )
    assert default.ensembles_ == kept.ensembles_
    np.testing.assert_array_equal(default.oob_decision_function_, kept.oob_decision_function_)


def test_among_many_independent_columns_new_rows_score_neither_higher_nor_lower():
    y = np.arange(300) % 2
    X = np.random.default_rng(0).normal(size=(300, 2000)) + 0.05 * y[:, None]
    assert difference(*exact_and_distilled(X[:100], y[:100], [1]), X[100:]) < 0.05


def test_a_wide_view_gets_the_likeness_that_a_narrow_one_would(monkeypatch):
    X, y = blobs(140, 60, gap=3)
    _, by_rows = exact_and_distilled(X[:40], y[:40], [1])
    monkeypatch.setattr(Likeness, "_dual_step", Likeness._step)
    assert difference(exact_and_distilled(X[:40], y[:40], [1])[1], by_rows, X[40:]) < 1e-5


def test_a_likeness_varies_as_much_on_new_rows_as_its_kernel():
    ratios = []
    for seed in range(4):
        X, y = blobs(1100, 20, seed=seed)
        exact, distilled = exact_and_distilled(X[:100], y[:100], [2])
        ratios.append(distilled.scores(X[100:], 1).std() / exact.scores(X[100:], 1).std())
    assert np.mean(ratios) == pytest.approx(1, abs=0.08)


def test_a_likeness_has_its_kernels_mean_on_new_rows():
    X, y = blobs(600, 300, 4)
    exact, distilled = exact_and_distilled(X[:100], (y[:100] == 0) * 1, [4])
    scores = exact.scores(X[100:], 1)[:, 1]
    assert distilled.scores(X[100:], 1)[:, 1].mean() == pytest.approx(scores.mean(), abs=0.1 * scores.std())


@pytest.mark.parametrize("kind", [0, 1], ids=["exact", "distilled"])
def test_the_slopes_of_a_sum_of_outputs_allow_for_the_limit_on_scores(kind):
    X, y = blobs(46, 5)
    far, toward = 30 * X[40:], np.tile([-1.0, 1], (6, 1))
    for part in exact_and_distilled(X[:40], y[:40], [0, 1])[kind].parts:
        np.testing.assert_allclose(part.slopes(far, X[:1], toward), part.slopes(far, X[:1]), atol=1e-12)


@pytest.mark.parametrize(("p", "replicates", "within"), [(150, 10, 1), (150, 10, 0.3), (500, 5, 1)])
def test_a_class_with_more_replicates_does_not_tilt_the_likeness(p, replicates, within):
    rng, y, tilts = np.random.default_rng(0), np.arange(50) // 25, []
    groups = np.repeat(np.arange(50), np.where(y, replicates, 1))

    def measure(subjects):
        means = rng.normal(size=(50, p)) + 1.2 * np.outer(y, np.arange(p) < 6)
        return means[subjects] + within * rng.normal(size=(len(subjects), p))

    for seed in range(3):
        X, new = measure(groups), measure(np.arange(50))
        like, exact = (
            rpe.AutoRPEnsembleClassifier(keep_rows=each, random_state=seed).fit(X, y[groups], groups=groups)
            for each in (False, True)
        )
        tilts.append((like.predict_proba(new) - exact.predict_proba(new))[:, 1].mean())
    assert abs(np.mean(tilts)) < 0.04


@pytest.mark.parametrize(("n_axes", "count"), [(5, 400), (300, 128)])
def test_a_wide_view_of_many_rows_gets_more_copies_only_if_they_vary_along_few_axes(n_axes, count):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, n_axes)) @ rng.normal(size=(n_axes, 300))
    assert len(draw_landmarks(rows, list(np.arange(600).reshape(-1, 5)), np.arange(600), 0)) == count


def test_blends_of_light_rows_get_fewer_strangers():
    strangers = draw_strangers(np.repeat([3.0, 1.0], 5), [np.arange(5), np.arange(5, 10)], 0)
    assert strangers[:, :5].sum(axis=1).mean() == pytest.approx(0.75)


def test_replicates_are_not_taken_for_near_neighbours():
    rng, groups = np.random.default_rng(0), np.arange(60) // 3
    rows = rng.normal(size=(20, 500))[groups] + 0.1 * rng.normal(size=(60, 500))
    kernels = Kernels(index_landmarks(rows, Scaling.identity(500)))
    grouped, alone = (Likeness(rows, each, kernels, rows[:4], np.eye(60)).follows for each in (groups, np.arange(60)))
    assert grouped < 0.1 and alone == 1
