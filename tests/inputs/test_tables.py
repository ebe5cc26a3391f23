"""X in every container, through an estimator and through its loaded model."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import rpe
from reference.estimators import ensemble
from reference.samples import blobs
from rpe._inputs.table import chunks, open_table, read_training

X, Y = blobs(30, 4, gap=3)
NAMES = list("abcd")
FRAME = pd.DataFrame(X, columns=NAMES)

pytestmark = pytest.mark.filterwarnings("ignore:X .* feature names", "ignore::PendingDeprecationWarning")


def small():
    return ensemble("lda", n_estimators=8, n_candidates=2, n_components=2, missing="refuse")


def named(names, rows=X):
    return pd.DataFrame(rows, columns=pd.Index(names, dtype=object))


class Annotated:
    """What rpe reads of an AnnData."""

    shape = property(lambda self: self.X.shape)
    var_names = property(lambda self: pd.Index(NAMES))

    def __init__(self, values):
        self.X = values


def by_column(rows):
    return {name: column.tolist() for name, column in zip(NAMES, rows.T)}


#: These hold any object in a cell.
LOOSE = {
    "objects": lambda rows: rows.astype(object),
    "lists": lambda rows: rows.tolist(),
    "tuples": lambda rows: tuple(map(tuple, rows.tolist())),
    "pandas": lambda rows: pd.DataFrame(by_column(rows)),
    "pandas objects": lambda rows: pd.DataFrame(rows, columns=NAMES, dtype=object),
    "series": lambda rows: [pd.Series(row, NAMES) for row in rows],
}
CONTAINERS = LOOSE | {
    "fortran": np.asfortranarray,
    "float32": np.float32,
    "matrix": np.asmatrix,
    "masked": lambda rows: np.ma.masked_array(np.nan_to_num(rows, posinf=np.inf), np.isnan(rows)),
    "masked rows": lambda rows: list(CONTAINERS["masked"](rows)),
    "nullable": lambda rows: pd.DataFrame(by_column(rows)).astype("Float64"),
    "pandas on arrow": lambda rows: pd.DataFrame(by_column(rows)).astype("double[pyarrow]"),
    "pandas sparse": lambda rows: pd.DataFrame(by_column(rows)).astype(pd.SparseDtype(float, 0.0)),
    "pandas sparse in NaN": lambda rows: pd.DataFrame(by_column(rows)).astype(pd.SparseDtype(float)),
    "polars": lambda rows: pl.DataFrame(by_column(rows)).fill_nan(None),
    "arrow": lambda rows: pa.table({name: pa.array(each, from_pandas=True) for name, each in by_column(rows).items()}),
    "arrow batch": lambda rows: pa.record_batch(by_column(rows)),
    "csc": sparse.csc_array,
    "annotated": Annotated,
    "annotated sparse": lambda rows: Annotated(sparse.csr_matrix(rows)),
}


def quarters(rng):
    return rng.integers(-8, 9, X.shape) / 4


def readers(fit, tmp_path):
    fit.save(tmp_path / "model.rpe")
    return [fit.predict_proba, rpe.load(tmp_path / "model.rpe").predict_proba]


def message(call, rows):
    with pytest.raises(ValueError) as caught:
        call(rows)
    return str(caught.value)


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_same_numbers_give_the_same_bits(container, tmp_path):
    rng = np.random.default_rng(list(container.encode()))
    train, new, wrap = quarters(rng), quarters(rng), CONTAINERS[container]
    expected = small().fit(train, Y).predict_proba(new)
    for call in readers(small().fit(wrap(train), Y), tmp_path):
        assert_array_equal(call(wrap(new)), expected)
        assert_array_equal(call(wrap(new[:1])), expected[:1])


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_same_bad_cell_gives_the_same_message(container, tmp_path):
    rng = np.random.default_rng(list(container.encode()))
    calls = [*readers(small().fit(FRAME, Y), tmp_path), lambda rows: small().fit(rows, Y)]
    others = ["<LOD", None, pd.NA, datetime.date(2020, 1, 1), 1j, 10**400] if container in LOOSE else []
    for value in [np.nan, np.inf, *others]:
        if container == "pandas" and isinstance(value, complex | int):
            continue  # pandas itself converts the column
        rows = quarters(rng).astype(float if isinstance(value, float) else object)
        row, column = rng.integers(rows.shape)
        rows[row, column] = value
        expected = message(calls[0], named(NAMES, rows))
        assert f"row {row}, column {column} ({NAMES[column]!r})" in expected
        found = [message(call, CONTAINERS[container](rows)) for call in calls]
        assert found[:2] == [expected] * 2
        assert found[2] in (expected, expected.replace(f" ({NAMES[column]!r})", ""))


@pytest.mark.parametrize("container", CONTAINERS)
def test_nan_can_be_allowed_and_infinity_cannot(container):
    def scored(rows):
        ((_, data),) = chunks(open_table(rows, 4, None), None, allow_nan=True)
        return data

    for read in (scored, lambda rows: read_training(rows, allow_nan=True)[0]):
        rows = quarters(np.random.default_rng(0))
        rows[2, 1] = np.nan
        data = read(CONTAINERS[container](rows))
        assert_array_equal(data.toarray() if sparse.issparse(data) else data, rows)
        rows[5, 3] = np.inf
        assert "infinity at row 5, column 3" in message(read, CONTAINERS[container](rows))


DAYS = np.arange(30).astype("M8[D]")


@pytest.mark.parametrize(
    "rows",
    [
        FRAME.assign(c=DAYS.astype("M8[ns]")),
        FRAME.assign(c=(DAYS - DAYS[0]).astype("m8[ns]")),
        FRAME.assign(c=pd.Series(list(DAYS.astype("M8[ns]")), dtype=object)),
        FRAME.assign(c=pd.interval_range(0, 30)),
        pl.DataFrame(by_column(X) | {"c": DAYS}),
        pl.DataFrame(by_column(X) | {"c": X[:, :2]}),
        pa.table(by_column(X) | {"c": DAYS}),
        pa.table(by_column(X) | {"c": pa.array([None, *range(29)]).dictionary_encode()}),
    ],
)
def test_a_column_that_a_cast_would_misread_is_named(rows):
    model = small().fit(FRAME, Y).model_
    for call in (lambda rows: small().fit(rows, Y), model.predict, lambda rows: model.predict(rows[:1])):
        assert "row 0, column 2 ('c')" in message(call, rows)


@pytest.mark.parametrize(
    "rows",
    [
        FRAME.assign(c=pd.Categorical(Y), d=pd.Categorical(Y)),
        pa.table(FRAME.assign(c=pd.Categorical(Y), d=pd.Categorical(Y))),
        pl.DataFrame(by_column(X) | {name: pl.Series(Y.astype(str), dtype=pl.Categorical) for name in "cd"}),
    ],
)
def test_categorical_columns_give_one_warning(rows):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        small().fit(rows, np.sort(Y)).predict(rows)
    assert [str(each.message)[:28] for each in caught] == ["Column 'c', 'd': categorical"]


def test_the_advice_for_a_sparse_row_works():
    classifier, row = small().fit(X, Y), sparse.coo_array(X[0])
    if row.ndim != 1:
        pytest.skip("this SciPy has no 1-D sparse arrays")
    with pytest.raises(ValueError, match=r"one row as X\.reshape\(1, -1\)"):
        classifier.predict(row)
    with pytest.raises(ValueError, match=r"scipy\.sparse\.vstack"):
        classifier.predict([row, row])
    for advised in (row.reshape(1, -1), sparse.vstack([each.reshape(1, -1) for each in [row]])):
        np.testing.assert_allclose(classifier.predict_proba(advised), classifier.predict_proba(X[:1]), atol=1e-6)


class Opaque:
    shape = (30, 4)

    def __len__(self):
        return 30

    def __getitem__(self, row):
        raise AssertionError("was walked through")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (np.zeros((30, 4, 2)), "(30, 4, 2)"),
        (FRAME["a"], "(30,)"),
        (Opaque(), "Opaque"),
        ([Opaque()], "Opaque"),
        (by_column(X), "not dict"),
        (pl.LazyFrame(by_column(X)), "not LazyFrame"),
        ("table.csv", "not str"),
        (FRAME.to_dict("records"), "dicts into a data frame"),
        ([[1, 2, 3, 4], [1, 2]], "rows of one length"),
    ],
)
def test_what_is_not_a_table_is_named(rows, words):
    for call in (lambda rows: small().fit(rows, Y), small().fit(X, Y).model_.predict):
        assert words in message(call, rows)


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([900, 902, 904, 906], [900.0, 902.0, 904.0, 906.0]),
        ([900.0, 900.5, 901.0, "age"], [900, 900.5, "901", "age"]),
        (["a", "a", np.nan, np.nan], ["a", "a", None, ""]),
        (["a", "b", "c", np.nan], ["a", "b", "c", pd.NA]),
        ([0, 1, 2, 3], ["0", "1", "2", "3"]),
        (["0", "1", "2", "3"], [0.0, 1.0, 2.0, 3.0]),
        ([0, 1, 2, 3], NAMES),
        (NAMES, [0, 1, 2, 3]),
        ([3, 1, 2, 0], [3, 1, 2, 0]),
        (["900.00", "900.50", "-0.10", "age"], [900, 900.5, -0.1, "age"]),
        ([900.1, 900.6, 1e-5, "age"], [*np.float32([900.1, 900.6, 1e-5]).tolist(), "age"]),
        (np.float32([903.1, 902.1, 901.1, 900.1]).tolist(), ["903.10", "902.10", "901.10", "900.10"]),
        ([0.1 + 0.2, 899.9999999999999, 2, 3], [0.3, 900, 2, 3]),
    ],
)
def test_names_that_match(fitted, given, tmp_path):
    fit = small().fit(named(fitted), Y)
    assert hasattr(fit, "feature_names_in_") == (fitted != [0, 1, 2, 3])
    for call in readers(fit, tmp_path):
        assert_array_equal(call(named(given)), call(X))


@pytest.mark.parametrize(
    ("fitted", "given", "words"),
    [
        (NAMES, list("bacd"), "Out of order: 'b', 'a'"),
        ([0, 1, 2, 3], [1, 0, 2, 3], "Out of order"),
        ([0, 1, 2, 3], ["1", "0", "2", "3"], "Out of order"),
        ([1, 0, 2, 3], [0, 1, 2, 3], "Out of order"),
        (["1", "1.0", "c", "d"], ["1.0", "1", "c", "d"], "Out of order"),
        (["007", "b", "c", "d"], [7, "b", "c", "d"], "Not seen in fit: '7'. Missing: '007'"),
        (["1.10", "1.1", "c", "d"], ["1.1", "1.10", "c", "d"], "Out of order"),
        (["1E3", "b", "c", "d"], [1000, "b", "c", "d"], "Not seen in fit"),
        ([900.1, 901, 902, 903], [900.101, 901, 902, 903], "Not seen in fit: '900.101'"),
        ([10**8, 1, 2, 3], [10**8 + 1, 1, 2, 3], "Not seen in fit"),
        ([900.00001, 900.00002, 2, 3], [900.000021, 900.000011, 2, 3], "Out of order"),
        ([900.1, 900.6, 2, 3], np.float32([900.6, 900.1, 2, 3]).tolist(), "Out of order"),
        (list("aabc"), list("abbc"), "Missing: 'a'. Repeated: 'b'"),
    ],
)
def test_names_that_differ(fitted, given, words, tmp_path):
    frame = named(given)
    for call in readers(small().fit(named(fitted), Y), tmp_path):
        assert words in message(call, frame)
        assert words in message(call, [frame.iloc[0]])
        assert words in message(call, (named(fitted).iloc[0], X[1], frame.iloc[0]))


def test_rows_must_agree_with_one_another():
    assert "Row 1 of X" in message(small().fit(X, Y).predict, [FRAME.iloc[0], FRAME.iloc[1, ::-1]])


def test_named_tuples_out_of_order():
    model = small().fit(FRAME, Y).model_
    assert "Out of order" in message(model.predict, list(FRAME.iloc[:, ::-1].itertuples(index=False)))
    rewritten = named(["a b", "1", "c", "d"])
    assert small().fit(rewritten, Y).score(list(rewritten.itertuples(index=False)), Y) > 0.8


def test_any_array_with_columns_is_a_frame():
    class Wrapper:
        def __init__(self, columns):
            self.columns = columns

        def __array__(self, dtype=None, copy=None):
            return X

    assert "Out of order" in message(small().fit(Wrapper(NAMES), Y).predict, Wrapper(NAMES[::-1]))


def test_names_are_checked_before_cells():
    assert "Not seen in fit: 'id'" in message(small().fit(FRAME, Y).predict, FRAME.assign(id="x"))


def test_an_estimator_warns_when_only_one_side_has_names():
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        small().fit(FRAME, Y).predict(X)
    with pytest.warns(UserWarning, match="X has feature names"):
        small().fit(X, Y).predict(FRAME)


def test_a_sparse_frame_stays_sparse():
    assert sparse.issparse(read_training(CONTAINERS["pandas sparse"](X))[0])
