"""What every estimator promises: scikit-learn's interface, and the right result on awkward data."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from reference.estimators import ALL, SAVED, each
from reference.samples import blobs

X, Y = blobs(90, 6, gap=3)
X_NEW, Y_NEW = blobs(400, 6, gap=3, seed=1)
NAMES = list("abcdef")

pytestmark = [pytest.mark.filterwarnings("ignore:Class .* rows or fewer"), pytest.mark.usefixtures("small_mixture")]


@pytest.mark.usefixtures("small_mixture")
@each(ALL, large=("foreign", "auto-rows", "averaged", "qda", "knn", "axis-knn", "scale-invariant", "layered"))
def test_scikit_learn_checks(estimator):
    check_estimator(estimator, on_skip=None)


@each(ALL, large=("foreign", "auto-rows", "qda", "knn", "axis-knn", "scale-invariant"))
def test_pipeline_search_with_missing_values(estimator):
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    search = GridSearchCV(
        make_pipeline(SimpleImputer(), estimator), {"simpleimputer__strategy": ["mean", "median"]}, cv=2
    )
    assert search.fit(holes, Y).score(X_NEW, Y_NEW) > 0.8


def layouts(values, folder):
    unaligned = np.zeros(values.nbytes + 1, np.uint8)[1:].view(float).reshape(values.shape)
    unaligned[...] = values
    np.save(path := folder / f"{len(values)}.npy", values)
    read_only = values.copy()
    read_only.flags.writeable = False
    duplicated = sparse.csr_array(values)
    duplicated = sparse.csr_array(
        (np.repeat(duplicated.data, 2) / 2, np.repeat(duplicated.indices, 2), duplicated.indptr * 2), values.shape
    )
    return [
        *(values.astype(dtype) for dtype in (np.float32, np.int16, ">f8", object)),
        *(np.asfortranarray(values), np.repeat(values, 2, axis=1)[:, ::2], unaligned, read_only),
        *(np.load(path, mmap_mode="r"), values.tolist(), pd.DataFrame(values), pd.DataFrame(values, columns=NAMES)),
        *(pl.DataFrame(values, NAMES), sparse.csr_matrix(values), sparse.csc_array(values), duplicated),
        sparse.coo_array(values.astype(np.int32)),
    ]


@each(ALL, large=("foreign", "auto-rows", "qda", "knn", "axis-knn", "scale-invariant"))
def test_every_layout_gives_the_clean_result(estimator, tmp_path):
    train, new = np.round(X * 2), np.round(X_NEW[:50] * 2)
    expected = clone(estimator).fit(train, Y).predict_proba(new)
    for rows, new_rows in zip(layouts(train, tmp_path), layouts(new, tmp_path)):
        np.testing.assert_array_equal(estimator.fit(rows, Y).predict_proba(new_rows), expected)
        np.testing.assert_array_equal(estimator.model_.predict_proba(new_rows), expected)
        np.testing.assert_array_equal(rows.toarray() if sparse.issparse(rows) else np.asarray(rows), train)


@each(SAVED)
@pytest.mark.parametrize(("factor", "shift"), [(1e-6, 0), (1e-30, 0), (1e30, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_units_and_origin_do_not_matter(estimator, factor, shift):
    clean = estimator.fit(X, Y).score(X_NEW, Y_NEW)
    assert estimator.fit(X * factor + shift, Y).score(X_NEW * factor + shift, Y_NEW) == pytest.approx(clean, abs=0.02)


@each(ALL)
def test_constant_duplicated_and_collinear_columns(estimator):
    def degenerate(rows):
        return np.column_stack(
            [rows[:, :3].sum(axis=1), rows[:, :3], rows[:, :3], np.full(len(rows), 0.1), 0 * rows[:, 0]]
        )

    clean = estimator.fit(X[:, :3], Y).score(X_NEW[:, :3], Y_NEW)
    assert estimator.fit(degenerate(X), Y).score(degenerate(X_NEW), Y_NEW) > clean - 0.06


@each(ALL)
def test_three_rows(estimator):
    # Three rows need not overturn the class shares, but they must lean the right way.
    at_0, at_1 = estimator.fit([[0], [1], [1]], [0, 1, 1]).predict_proba([[0], [1]])[:, 1]
    assert at_0 < at_1 and at_1 > 0.5


@each(ALL)
@pytest.mark.parametrize("largest", [0, 1, 2])
def test_constant_columns_predict_the_largest_class(estimator, largest):
    y = np.array([0, 1, 2] * 8 + [largest] * 9)
    assert (estimator.fit(np.full((len(y), 3), 7.0), y).predict([[7, 7, 7], [0, 9, 1]]) == largest).all()


@each(ALL)
@pytest.mark.parametrize("size", [1, 2])
def test_a_tiny_class_gives_one_warning(estimator, size):
    y = np.array(["rare"] * size + [["a", "b"][k] for k in Y[size:]])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        probabilities = estimator.fit(X, y).predict_proba(X_NEW)
    assert ["'rare'" in str(warning.message) for warning in caught] == [True]
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (probabilities.argmax(axis=1) == Y_NEW).mean() > 0.75


@each(ALL)
@pytest.mark.parametrize(
    ("rows", "y", "message"),
    [
        (X, np.zeros(90), "only one class"),
        (X[:0], Y[:0], "0 sample"),
        (X, X[:, 0], "continuous"),
        (X, Y[1:], "90 rows and y has 89"),
        (X, np.where(np.arange(90) == 4, np.nan, Y), "NaN or infinity at row 4"),
        (X, np.array(["a", "b", None] * 30), "None at row 2"),
    ],
)
def test_unusable_training_sets(estimator, rows, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(rows, y)
    assert not hasattr(estimator, "n_features_in_")


@each(ALL)
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN at row 7, column 2.*SimpleImputer"), (-np.inf, "infinity at row 7, column 2")]
)
def test_values_that_are_not_finite(estimator, value, message):
    bad = X.copy()
    bad[7, 2] = bad[7, 4] = bad[20, 0] = value
    if hasattr(estimator, "missing") and np.isnan(value):
        estimator.set_params(missing="refuse")
    before = estimator.fit(X, Y).model_
    for rows in (bad, np.asfortranarray(bad), sparse.csr_array(bad)):
        for call in (lambda rows: estimator.fit(rows, Y), estimator.predict, before.predict_proba):
            with pytest.raises(ValueError, match=message):
                call(rows)
    assert estimator.model_ is before


@each(SAVED)
def test_extreme_rows_get_finite_probabilities(estimator):
    heavy = X + np.random.default_rng(0).standard_cauchy(X.shape)
    rows = np.array([[1.7e308] * 6, [-1.7e308, 1.7e308] * 3, [5e-324] * 6, [1e39] * 6])
    for train in (heavy, X * 1e-30, np.vstack([rows, X[4:]])):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            np.testing.assert_allclose(estimator.fit(train, Y).predict_proba(np.vstack([rows, heavy])).sum(axis=1), 1)


@each(SAVED)
def test_ties_favour_no_label_and_no_row(estimator):
    rows, y = np.repeat([[0.0], [1.0], [2.0]], 40, axis=0), np.array([0] * 60 + [1] * 60)
    for order, labels in ((slice(None), y), (slice(None, None, -1), y), (slice(None), 1 - y)):
        probabilities = estimator.fit(rows[order], labels[order]).predict_proba([[1.0]])
        assert probabilities[0, 0] == pytest.approx(0.5, abs=0.2)


LABELS = [["no", "yes"], [False, True], [-1, 1], [2.0, 7.0], ["007", "1e3"], np.array(["é", "$x_$"], object)]


@each(ALL)
def test_labels_come_back_as_given(estimator):
    expected = estimator.fit(X, Y).predict(X_NEW)
    for labels in map(np.asarray, LABELS):
        forms = (labels[Y], pd.Series(labels[Y], dtype="category"), pd.Series(labels[Y]).convert_dtypes())
        # Every estimator shares one reader of labels, so a quick one tries all their containers.
        for y in forms if getattr(estimator, "base", None) == "lda" else forms[:1]:
            predictions = estimator.fit(X, y).predict(X_NEW)
            assert (predictions == labels[expected]).mean() > 0.9
            assert labels.dtype.kind in "Uf" or predictions.dtype.kind == labels.dtype.kind


@pytest.mark.parametrize(
    ("estimator", "n_classes"),
    [
        pytest.param(name, K, marks=[pytest.mark.large] * (name != "lda" and K == 300))
        for name in SAVED
        for K in (3, 30, 300)
    ],
    indirect=["estimator"],
)
def test_many_classes(estimator, n_classes):
    y, angles = np.arange(5 * n_classes) % n_classes, np.linspace(0, 1.5, n_classes)
    rows = np.column_stack([np.cos(angles), np.sin(angles)])[y] + np.random.default_rng(0).normal(0, 1e-4, (len(y), 2))
    assert estimator.fit(rows[n_classes:], y[n_classes:]).score(rows[:n_classes], y[:n_classes]) > 0.5


@each(ALL)
@pytest.mark.parametrize("frame", [pd.DataFrame, lambda rows, columns: pl.DataFrame(rows, columns)])
def test_columns_are_checked_by_name(estimator, frame):
    estimator.fit(frame(X, columns=NAMES), Y)
    for names, message in (
        (list("bacdef"), "Out of order: 'b', 'a'"),
        (list("abcdeg"), "Not seen in fit: 'g'. Missing: 'f'"),
    ):
        for predictor in (estimator, estimator.model_):
            with pytest.raises(ValueError, match=message):
                predictor.predict(frame(X, columns=names))
    assert not hasattr(estimator.fit(X, Y), "feature_names_in_")


@each(["lda", "breiman"])
def test_columns_named_by_numbers_are_checked(estimator):
    frame = pd.DataFrame(X, columns=np.linspace(400, 900, 6))
    assert estimator.fit(frame, Y).score(frame, Y) > 0.9
    with pytest.raises(ValueError, match="Out of order: '900.0'"):
        estimator.predict(frame[frame.columns[::-1]])


@each(["lda", "qda", "knn", "auto", "bagged"])
@pytest.mark.parametrize("n", [2, 3])
def test_one_row_a_class(estimator, n):
    assert estimator.fit(np.eye(n), range(n)).predict(np.eye(n)).tolist() == list(range(n))
