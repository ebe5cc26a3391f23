"""A row counter and a stored index are named, and have no effect."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import rpe
from reference.estimators import each
from reference.studies import quick
from rpe._preprocess.model import Stage

pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
pytestmark = pytest.mark.filterwarnings("ignore:Column", "ignore:X does not have valid")

Y = np.arange(80) // 40
NOISE = pd.DataFrame(np.random.default_rng(0).random((80, 6))).add_prefix("g")
SHEET = NOISE.assign(g2=np.arange(1, 81))
FORMS = {
    "pandas": lambda frame: frame,
    "arrow": pa.table,
    "batch": pa.RecordBatch.from_pandas,
    "polars": pl.from_pandas,
    "sparse frame": lambda frame: frame.astype(pd.SparseDtype(float, 0)),
    "array": np.array,
    "list": lambda frame: frame.to_numpy().tolist(),
    "sparse": lambda frame: sparse.csr_array(frame.to_numpy()),
}


def auto(**settings):
    return rpe.AutoRPEnsembleClassifier(random_state=0, **settings)


@each(["lda", "axis-knn", "foreign", "auto", "bagged", "purely-random"])
def test_a_counter_has_no_effect_on_any_classifier(estimator):
    expected = estimator.fit(SHEET.assign(g2=0), Y).predict_proba(SHEET.assign(g2=0))
    with pytest.warns(UserWarning, match="Column 'g2' seems to count.*ignored"):
        estimator.fit(SHEET, Y)
    assert_array_equal(pickle.loads(pickle.dumps(estimator)).predict_proba(SHEET), expected)
    assert SHEET["g2"].tolist() == list(range(1, 81))


@pytest.mark.parametrize("settings", [{"missing": "refuse"}, {"counts": True}, {"max_features": 2}], ids=str)
def test_it_may_later_hold_anything(settings):
    classifier = pickle.loads(pickle.dumps(auto(**settings).fit(SHEET.assign(g0=SHEET["g0"] + Y), Y)))
    assert classifier.feature_importances_[2] == 0 and not classifier.explain(SHEET).values[:, 2].any()
    for method in (classifier.predict_proba, classifier.typicality):
        expected = method(SHEET)
        for value in (-1e9, np.nan, np.inf):
            for form in FORMS.values():
                assert_array_equal(method(form(SHEET.assign(g2=value))).round(5), expected.round(5))
        assert_array_equal(method(SHEET.assign(g2="S81")), expected)


def test_a_panel_ignores_a_counter_that_it_had_to_take():
    stage = Stage(4, None, (), np.array([1]))
    assert stage.of_panel(np.array([1, 3])).ignored.tolist() == [0] and stage.of_panel(np.array([0])).ignored is None


def test_it_stays_ignored_in_a_saved_and_adapted_model(tmp_path):
    auto().fit(SHEET.assign(g0=SHEET["g0"] + Y), Y).save(tmp_path / "model.rpe")
    model, later = rpe.load(tmp_path / "model.rpe"), SHEET.assign(g2=SHEET["g2"] ** 2)
    assert_array_equal(model.adapt(later, Y).predict_proba(later), model.adapt(SHEET, Y).predict_proba(SHEET))
    state = model.__getstate__()
    (fields,) = (each for each in (state, *state.values()) if isinstance(each, dict) and "ignored" in each)
    fields["ignored"] = np.array([6])
    with pytest.raises(ValueError, match="ignored"):
        rpe.Model.__new__(rpe.Model).__setstate__(state)


def test_a_counter_does_not_hide_copies():
    X = pd.concat([NOISE[:40]] * 2).sort_index().reset_index(drop=True).assign(g2=np.arange(80))
    scores = auto().fit(X, Y).oob_decision_function_
    assert_array_equal(scores[::2], scores[1::2])


def test_the_only_column_is_kept():
    with pytest.warns(UserWarning, match="no other column"):
        assert auto().fit(SHEET[["g2"]], Y).oob_score_ > 0.9


@pytest.mark.parametrize("form", FORMS)
def test_evaluate_hides_it_from_any_estimator(form):
    X = FORMS[form](SHEET)
    for estimator in (DecisionTreeClassifier(), rpe.RPEnsembleClassifier(n_estimators=8, n_components=2)):
        with pytest.warns(UserWarning, match="seems to count") as caught:
            assert quick(estimator, X, Y).accuracy.value < 0.7
        assert len(caught) == 1


def test_evaluate_finds_it_among_text():
    X = SHEET[["g0", "g2"]].assign(g0=["a", "b"] * 40)
    encode = make_column_transformer((OneHotEncoder(), ["g0"]), remainder="passthrough")
    assert quick(make_pipeline(encode, DecisionTreeClassifier()), X, Y).accuracy.value < 0.7


@pytest.mark.parametrize(
    ("index", "form"),
    [
        (pd.Index(np.arange(80) ** 2), pa.table),
        (pd.Index([f"s{i}" for i in range(80)], name="sample"), pa.table),
        (pd.MultiIndex.from_arrays([Y, np.arange(80)]), lambda frame: pl.from_arrow(pa.table(frame))),
        (pd.Index(np.arange(80) ** 2), lambda frame: pa.table(frame).to_pandas(ignore_metadata=True)),
    ],
)
def test_a_stored_index_is_no_feature(index, form):
    X, expected = form(NOISE.set_axis(index)), auto().fit(NOISE, Y).predict_proba(NOISE)
    with pytest.warns(UserWarning, match="'(__index_level_0__|sample)'.* holds the index"):
        classifier = auto().fit(X, Y)
    assert classifier.feature_names_in_.tolist() == list(NOISE)
    for table in (X, NOISE):
        assert_array_equal(classifier.predict_proba(table), expected)
    tree = DecisionTreeClassifier()
    assert quick(tree, X, Y).accuracy == quick(tree, NOISE, Y).accuracy


def test_a_model_that_has_an_index_among_its_features_still_reads_it():
    X = pa.table(NOISE.set_axis(pd.Index(np.arange(80) % 7, name="dose")))
    classifier = auto().fit(X.replace_schema_metadata(), Y)
    assert classifier.n_features_in_ == 7 and classifier.predict(X).shape == (80,)
    assert classifier.predict(X.append_column("__index_level_1__", [Y])).shape == (80,)


def test_align_does_not_miss_a_counter():
    model = auto(missing="refuse").fit(SHEET, Y).model_
    with warnings.catch_warnings(action="error"):
        aligned = model.align(SHEET.drop(columns="g2"))
    assert_array_equal(model.predict_proba(aligned), model.predict_proba(SHEET))
