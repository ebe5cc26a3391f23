"""Tables and labels are read once, as `fit` reads them."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import rpe
from reference.samples import replicated
from reference.studies import quick, shifted

X, y = shifted(distance=4)
FRAME = pd.DataFrame(X, [f"s{i}" for i in range(40)], list("abcde"))


def ensemble(**settings):
    return rpe.RPEnsembleClassifier(n_estimators=16, n_candidates=4, n_components=2, random_state=0, **settings)


def with_cell(value):
    frame = FRAME.astype(object if isinstance(value, str) else float)
    frame.iloc[37, 3] = value
    return frame


class Annotated(SimpleNamespace):
    """What the reader uses of AnnData."""

    var_names = tuple(FRAME.columns)


CONTAINERS = {
    "annotated": Annotated(X=X),
    "annotated and sparse": Annotated(X=sparse.csr_matrix(X)),
    "Arrow batch": pyarrow.RecordBatch.from_pandas(FRAME, preserve_index=False),
    "Arrow table": pyarrow.Table.from_pandas(FRAME, preserve_index=False),
    "list of series": [row for _, row in FRAME.iterrows()],
}


@pytest.mark.parametrize("model", [ensemble(), LogisticRegression(tol=1e-9)], ids=["rpe", "other"])
@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_keeps_its_names_and_directions(name, model):
    result, expected = quick(model, CONTAINERS[name], y), quick(model, FRAME, y)
    np.testing.assert_allclose(result.probabilities, expected.probabilities, atol=1e-5)
    assert dict(zip(result.features["feature"][:2], result.features["direction"])) == {"a": 0, "b": 1}


@pytest.mark.parametrize("model", [ensemble(), RidgeClassifier()], ids=["rpe", "other"])
def test_fractions_in_a_categorical_are_classes(model):
    result = quick(model, X, pd.Categorical(y + 0.5))
    assert result.recall == {label + 0.5: each for label, each in quick(model, X, y).recall.items()}


def test_class_weights_follow_fractional_labels():
    weighted = quick(LogisticRegression(class_weight={0.5: 1e-6, 1.5: 1}), X, pd.Categorical(y + 0.5))
    assert weighted.recall[0.5].value == 0


@pytest.mark.parametrize(
    "model",
    [
        ensemble(),
        make_pipeline(FunctionTransformer(), ensemble()),
        GridSearchCV(Pipeline([("last", DummyClassifier())]), {"last": [ensemble()]}, cv=2, error_score="raise"),
    ],
    ids=["alone", "pipeline", "search"],
)
def test_a_table_with_one_gap_is_evaluated(model):
    assert quick(model, with_cell(np.nan), y).accuracy.value > 0.8


def test_a_gap_beside_text_is_evaluated():
    encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
    table = with_cell(np.nan).assign(sex=["f", "f", "m", "m"] * 10)
    assert quick(make_pipeline(encoder, ensemble()), table, y).accuracy.value > 0.8


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.parametrize("value", [np.inf, np.nan, "n.d."])
def test_a_bad_cell_is_named_by_the_callers_row(value, in_pipeline):
    model = ensemble(missing="refuse")
    model = make_pipeline(FunctionTransformer(), model) if in_pipeline else model
    for cv in (np.arange(40) // 20, 1 - np.arange(40) // 20):  # first met in training, and first met in testing
        with pytest.raises(ValueError, match=r"row 37, column 3 \('d'\)"):
            quick(model, with_cell(value), y, cv=cv)


def test_a_bad_cell_in_a_column_that_is_not_used_does_no_harm():
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), ensemble())
    assert quick(model, with_cell(np.inf), y).accuracy == quick(model, FRAME, y).accuracy


def test_text_reaches_a_pipeline_as_it_is():
    texts = [f"{'fever' if label else 'well'} note{i}" for i, label in enumerate(y)]
    assert quick(make_pipeline(CountVectorizer(), MultinomialNB()), texts, y).accuracy.value == 1


@pytest.mark.parametrize("model", [ensemble(), RidgeClassifier()], ids=["rpe", "other"])
def test_replicates_get_one_warning_unless_they_are_grouped(model, recwarn):
    rows, labels, subjects = replicated(30, 4)
    quick(model, rows, labels, groups=subjects)
    assert not recwarn.list
    with pytest.warns(UserWarning, match="groups") as caught:
        quick(model, rows, labels, cv=4, n_permutations=1)
    assert [each.filename for each in caught] == [quick.__code__.co_filename]


@pytest.mark.parametrize("name", ["y", "groups", "batches", "cv"])
def test_labels_in_another_order_are_refused(name):
    with pytest.raises(ValueError, match=f"index of {name}"):
        rpe.evaluate(RidgeClassifier(), FRAME, **{"y": y, name: pd.Series(y, FRAME.index[::-1])})
