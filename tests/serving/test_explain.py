"""Explanations add up, and agree with Shapley values."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import rpe
from reference.estimators import each, ensemble, fresh
from reference.samples import blobs, bursts, planted
from reference.shapley import shapley_values
from rpe._auto.parts.part import LinearPart

EXPLAINING = each(["lda", "qda", "knn", "axis-qda", "axis-knn", "auto", "auto-rows"])


def assert_adds_up(estimator, rows):
    explanation = estimator.explain(rows)
    total = explanation.base_values + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, estimator.decision_function(rows), atol=1e-8)
    return explanation


@EXPLAINING
@pytest.mark.parametrize("n_classes", [2, 4])
def test_shares_add_up_and_one_row_is_as_the_batch(estimator, n_classes, tmp_path):
    (X, y), new = blobs(80, 40, n_classes, gap=3), blobs(130, 40, n_classes, seed=1)[0]
    X[3, 5] = new[0, 1] = np.nan
    new[1], new[2], new[3] = 1e300, 0, np.nan
    explanation = assert_adds_up(estimator.fit(X, y), new)
    assert explanation.values.shape == (130, 40, n_classes)[: 2 + (n_classes > 2)]
    np.testing.assert_array_equal(explanation.data, new)
    estimator.save(tmp_path / "model")
    model = rpe.load(tmp_path / "model")
    np.testing.assert_array_equal([model.explain([row]).values[0] for row in new[:8]], explanation.values[:8])
    np.testing.assert_array_equal(model.explain(sparse.csr_array(new[4:30])).values, explanation.values[4:30])
    assert model.explain(new[:0]).values.shape[0] == 0


@each(["auto", "auto-rows"])
def test_a_signal_is_explained_by_where_its_pattern_lies(estimator):
    (X, y), (new, truth, places) = bursts(60, 0), bursts(40, 1, with_places=True)
    explanation = assert_adds_up(estimator.fit(X, y), new)
    np.testing.assert_array_equal(estimator.explain(new[5:6]).values[0], explanation.values[5])
    toward_truth = explanation.values * np.where(truth, 1, -1)[:, None]
    assert (np.abs(toward_truth.argmax(axis=1) - places) < 15).mean() > 0.7


@pytest.mark.parametrize("keep_rows", [True, False])
def test_linear_parts_give_the_exact_shapley_values(keep_rows, monkeypatch):
    plans = rpe._auto.plan

    def linear_only(survey):
        return [plans.fixed(view, survey.kernels()) for view in (plans.Raw(), plans.Standardised())]

    monkeypatch.setattr("rpe._auto.mixture.plan_views", linear_only)
    X, y = planted(100, 6)
    X *= [1, 2, 3, 1, 1, 5]
    model = rpe.AutoRPEnsembleClassifier(keep_rows=keep_rows, random_state=0).fit(X, y)
    exact = shapley_values(model.decision_function, X[:10], X.mean(axis=0))
    np.testing.assert_allclose(model.explain(X[:10]).values, exact, atol=1e-10)
    assert np.abs(exact).max() > 1


def test_a_linear_part_on_a_few_columns_gives_the_others_nothing():
    X, y = planted(60, 400, 15)
    mixture = fresh("auto").fit(X, y).model_._contents.scorer
    part = next(part for part in mixture.parts if isinstance(part, LinearPart) and part.columns is not None)
    values = replace(mixture, parts=(part,)).attribute(X, 1)
    assert set(np.flatnonzero(values.any(axis=(0, 1)))) == set(part.columns)


@pytest.mark.parametrize(
    ("model", "least"),
    [(fresh("auto"), 0.97), (fresh("auto-rows"), 0.97)]
    + [
        (ensemble(base, n_estimators=200, n_components=3), least)
        for base, least in [("lda", 0.9), ("qda", 0.9), ("knn", 0.85)]
    ],
)
def test_the_whole_model_is_near_brute_force_shapley_values(model, least):
    (X, y), new = blobs(150, 7, gap=1.5), blobs(20, 7, seed=1, gap=1.5)[0]
    values = model.fit(X, y).explain(new).values
    assert (
        np.corrcoef(values.ravel(), shapley_values(model.decision_function, new, X.mean(axis=0)).ravel())[0, 1] > least
    )


@each(["qda", "auto"])
def test_the_mean_row_and_a_constant_column_have_no_share(estimator):
    X, y = blobs(60, 6)
    frame = pd.DataFrame(X, columns=list("abcdef")).assign(c=3.0)
    explanation = estimator.fit(frame, y).explain(pd.concat([frame.mean().to_frame().T, frame]))
    assert np.abs(explanation.values[0]).max() < 1e-9 and not explanation.values[:, 2].any()
    assert explanation.feature_names == list("abcdef")
    assert list(vars(pickle.loads(pickle.dumps(explanation)))) == ["values", "base_values", "data", "feature_names"]


def test_too_large_a_result_is_refused_before_any_work(monkeypatch):
    model = ensemble("lda").fit(*blobs(40, 50)).model_
    monkeypatch.setattr("rpe._limits.allowed_memory", lambda: 8e9)
    with pytest.raises(MemoryError, match="Explain fewer rows"):
        model.explain(np.broadcast_to(np.nan, (10**8, 50)))


def test_other_models_say_what_they_lack():
    X, y = blobs(40, 3)
    old = Path(__file__).parents[1] / "saving" / "saved" / "v1"
    for model, method, message in [
        (fresh("breiman").fit(X, y).model_, "explain", "kind is forest"),
        (fresh("foreign").fit(X, y).model_, "explain", "compiled base"),
        (fresh("lda").fit(X, y).model_, "typicality", "Only AutoRPEnsembleClassifier"),
        (rpe.load(old / "ensemble-lda.rpe"), "explain", "without the training mean.*Fit it again"),
        (rpe.load(old / "mixture.rpe"), "explain", "format 1.*Fit it again"),
        (rpe.load(old / "mixture.rpe"), "typicality", "format 1.*Fit it again"),
    ]:
        with pytest.raises(ValueError, match=message):
            getattr(model, method)(X)


@pytest.mark.parametrize("kind", [rpe.AutoRPEnsembleClassifier, rpe.RPEnsembleClassifier])
def test_an_unfitted_classifier_says_so(kind):
    with pytest.raises(NotFittedError):
        kind().explain([[0.0]])
