import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import DataConversionWarning

import rpe
from rpe._inputs.labels import factorize

Y = np.arange(12) % 2
X = Y[:, None] + np.linspace(0, 0.1, 12)[:, None]


def fitted(y):
    return rpe.BaggedNeighborClassifier(1).fit(X, y)


def with_gap(pair, gap):
    return [gap if row == 5 else pair[k] for row, k in enumerate(Y)]


TEXT, NUMBERS = with_gap("ab", None), with_gap([1, 2], None)
MISSING = [
    *(
        wrap(with_gap(pair, gap))
        for pair in ("ab", [1, 2], [False, True])
        for gap in (None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT"), np.ma.masked)
        for wrap in (list, lambda labels: np.fromiter(labels, object))
    ),
    *(wrap(labels) for labels in (TEXT, NUMBERS) for wrap in (pd.array, pd.Categorical, pl.Series, pa.array)),
    pl.Series(TEXT, dtype=pl.Categorical),
    pa.chunked_array([pa.array(TEXT).dictionary_encode()]),
    list(pa.array(TEXT)),
    np.ma.masked_array(Y, np.arange(12) == 5),
    np.ma.masked_array(Y.astype(str), np.arange(12) == 5),
    np.array(with_gap(["2020", "2021"], "NaT"), "M8[Y]"),
]


@pytest.mark.parametrize("y", MISSING)
def test_a_missing_label_is_named(y):
    for call in (fitted, lambda y: fitted(Y).score(X, y), lambda y: rpe.estimate_alpha(Y / 2, y)):
        with pytest.raises(ValueError, match=r"y contains .* at row 5\."):
            call(y)


@pytest.mark.parametrize(
    "y",
    [
        [[label] for label in with_gap("ab", np.nan)],
        [(label,) for label in with_gap("ab", np.nan)],
        pd.DataFrame({"y": TEXT}),
        pa.table({"y": pa.array(TEXT).dictionary_encode()}),
    ],
)
def test_a_missing_label_in_one_column(y):
    with pytest.warns(DataConversionWarning), pytest.raises(ValueError, match="at row 5"):
        fitted(y)


@pytest.mark.parametrize("pair", [["nan", "None"], ["", "NA"], ["007", "7"]])
def test_text_stays_text(pair):
    classes = fitted([pair[k] for k in Y]).classes_
    assert classes.tolist() == sorted(pair) and classes.dtype.kind == "U"


def test_a_list_of_text_and_numbers_is_text_unless_labels_would_merge():
    assert fitted([("a", 1)[k] for k in Y]).predict(X[:2]).tolist() == ["a", "1"]
    with pytest.raises(ValueError, match="1 at row 1, among labels that are text"):
        fitted([("1", 1)[k] for k in Y])


@pytest.mark.parametrize("wrap", [pd.Categorical, lambda y: pa.array(y).dictionary_encode()])
def test_categorical_floats_are_classes(wrap, tmp_path):
    doses = np.array([0.5, 2.5])[Y]
    fit = fitted(wrap(doses))
    assert fit.score(X, wrap(doses)) == 1 and fit.score(X, doses[::-1]) == 0
    fit.save(tmp_path / "model.rpe")
    assert rpe.load(tmp_path / "model.rpe").predict(X).tolist() == doses.tolist()
    with pytest.raises(ValueError, match="continuous"):
        fitted(doses)


@pytest.mark.parametrize("y", [pd.cut(Y, 2), pd.Categorical([("a", 1)[k] for k in Y])])
def test_classes_that_a_file_cannot_hold(y, tmp_path):
    fit = pickle.loads(pickle.dumps(fitted(y)))
    assert fit.predict(X).tolist() == list(y) and fit.score(X, y) == 1
    with pytest.raises(ValueError, match="Labels such as .* cannot be saved"):
        fit.save(tmp_path / "model.rpe")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "values",
    [
        ["7", 7, "007"],
        [0.5, 0.25, 3],
        [2**63 + 1, 2**63, -1],
        [("a", 1), ("a", 2), ("b", 1)],
        [("a", 1), "a", 1.5],
        [datetime.date(2020, 1, day) for day in (3, 1, 2)],
    ],
)
def test_any_hashable_labels_are_numbered(values):
    for labels in (values * 2, pd.Series(values * 2, dtype=object)):
        distinct, codes = factorize(labels, "groups")
        assert len(distinct) == 3 and codes.dtype == np.int64 and distinct[codes].tolist() == values * 2


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([("a", 1), ("a", np.nan)], "groups contains .* at row 1"),
        ([1, {}], "groups holds {} at row 1"),
        (np.eye(2), r"groups .* \(2, 2\)"),
        ("subject", "groups .* str"),
    ],
)
def test_messages_name_the_argument(labels, message):
    with pytest.raises(ValueError, match=message):
        factorize(labels, "groups")
