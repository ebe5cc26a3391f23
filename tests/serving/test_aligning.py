"""`Model.align`."""

import re
from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import rpe
from reference.cohorts import cohort

X, y = cohort(0, n_columns=12)
FRAME = pd.DataFrame(X, index=[f"s{i}" for i in range(len(X))]).add_prefix("g")
OTHER = FRAME.iloc[:, ::-1].assign(sample="x", extra=np.inf)


class Annotated(SimpleNamespace):
    var_names = None


@pytest.fixture(scope="module")
def classifier():
    return rpe.AutoRPEnsembleClassifier(missing="fill", random_state=0, n_jobs=1).fit(FRAME, y)


CONTAINERS = {
    "pandas": lambda frame: frame,
    "nullable": lambda frame: frame.astype({"g3": "Float64"}),
    "polars": lambda frame: pytest.importorskip("polars").DataFrame(frame.to_dict("list")),
    "arrow": lambda frame: pytest.importorskip("pyarrow").table(frame.to_dict("list")),
    "series": lambda frame: [row for _, row in frame.iterrows()],
    "tuples": lambda frame: [namedtuple("Row", frame.columns)(*row) for row in frame.to_numpy()],
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_columns_are_put_in_order_and_extras_dropped(classifier, container):
    assert_array_equal(classifier.model_.align(CONTAINERS[container](OTHER)), X)


def test_a_frame_keeps_its_index_and_gets_the_models_names(classifier):
    pd.testing.assert_frame_equal(classifier.model_.align(OTHER), FRAME)


def test_absent_columns_are_gaps_and_their_importance_is_told(classifier):
    reliance = classifier.feature_importances_**1.5
    share = reliance[[0, 11]].sum() / reliance.sum()
    with pytest.warns(UserWarning, match="2 of the model's 12 columns, which hold") as caught:
        aligned = classifier.model_.align(OTHER.drop(columns=["g0", "g11"]))
    assert float(re.search(r"hold ([\d.]+)%", str(caught[0].message))[1]) == pytest.approx(100 * share, abs=0.06)
    assert [each.filename for each in caught] == [__file__]
    assert_array_equal(aligned, np.where(np.arange(12) % 11, X, np.nan))
    assert classifier.score(aligned, y) > 0.9


def test_an_absent_marker_is_told_where_the_filler_describes_only_some_columns(monkeypatch):
    monkeypatch.setattr("rpe._preprocess.filling.fit.MOST_COLUMNS", 20)
    rng, labels = np.random.default_rng(0), np.arange(80) % 2
    present = pd.DataFrame(rng.random((80, 300)) < 0.02, dtype=float).add_prefix("g")
    present["g299"] = 1.0 * labels * (rng.random(80) < 0.9)
    model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(present, labels).model_
    with pytest.warns(UserWarning, match=r"which hold 9\d\.\d% of what it goes by: 'g299', 'g0'"):
        model.align(present.drop(columns=["g0", "g299"]))


def test_a_sparse_table_stays_sparse(classifier):
    values = np.where(np.abs(X) > 2, X, 0)
    table = Annotated(X=sparse.csr_array(values[:, :1:-1]), var_names=list(FRAME.columns[:1:-1]))
    with pytest.warns(UserWarning, match="lacks 2"):
        aligned = classifier.model_.align(table)
    assert_array_equal(aligned.toarray(), np.where(np.arange(12) > 1, values, np.nan))


def test_any_classifier_aligns_and_says_if_it_will_refuse_the_gaps():
    model = rpe.BaggedNeighborClassifier().fit(FRAME, y).model_
    assert_array_equal(model.predict(model.align(OTHER)), model.predict(FRAME))
    with pytest.warns(UserWarning, match="which this model refuses"):
        model.align(OTHER.drop(columns="g0"))


def test_wavelengths_match_across_spellings_and_repeated_names_in_order():
    model = rpe.BaggedNeighborClassifier().fit(pd.DataFrame(X[:, :3], columns=[900.5, 901.0, 901.0]), y).model_
    assert_array_equal(model.align(pd.DataFrame(X[:, [1, 0, 2]], columns=["901", "900.50", "901"])), X[:, :3])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.add_prefix("x"), "No column name of X is one of the model's"),
        (FRAME.T, "transpose"),
        (X, "ndarray has none"),
        (pd.concat([FRAME, FRAME[["g2"]]], axis=1), "'g2' is repeated"),
        (OTHER.assign(g11="low"), r"'low' at row 0, column 0 \('g11'\)"),
        (FRAME.iloc[0], r"one row as \[row\]"),
    ],
)
def test_what_cannot_be_matched_is_refused(classifier, table, message):
    with pytest.raises(ValueError, match=message):
        classifier.model_.align(table)


@pytest.mark.parametrize("marker", [0, 5, 11])
def test_a_panel_finds_its_own_column_among_those_of_one_name(marker, tmp_path):
    values = np.random.default_rng(0).normal(size=X.shape)
    values[:, marker] += 5 * y
    table = pd.DataFrame(values, columns=["g" if j in (0, 5, 11) else f"g{j}" for j in range(12)])
    rpe.AutoRPEnsembleClassifier(max_features=1, random_state=0, n_jobs=1).fit(table, y).save(tmp_path / "panel.rpe")
    model = rpe.load(tmp_path / "panel.rpe")
    for given in (table, table.drop(columns="g1"), table.iloc[:, [marker]]):
        assert_array_equal(model.align(given), values[:, [marker]])
    with pytest.raises(ValueError, match="'g' is repeated"):
        model.align(table.iloc[:, 1:])


COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(20, X.shape)).add_prefix("taxon")


@pytest.fixture(scope="module")
def of_counts():
    return rpe.AutoRPEnsembleClassifier(counts=True, missing="fill", random_state=0, n_jobs=1).fit(COUNTS, y).model_


@pytest.mark.parametrize("is_sparse", [False, True])
def test_a_taxon_that_is_not_listed_is_zero_and_a_new_one_is_dropped(of_counts, is_sparse):
    table = COUNTS.iloc[:, :1:-1].assign(new=500)
    given = Annotated(X=sparse.csr_array(table.to_numpy()), var_names=list(table)) if is_sparse else table
    with pytest.warns(UserWarning, match="lacks 2 .* they are zeros"):
        aligned = of_counts.align(given)
    assert_array_equal(aligned.toarray() if is_sparse else aligned, np.where(np.arange(12) > 1, COUNTS, 0))


def test_taxa_under_other_names_are_refused_but_few_taxa_or_many_new_ones_are_not(of_counts):
    with pytest.raises(ValueError, match="name its taxa in another way.* 8 columns"):
        of_counts.align(COUNTS.rename(columns={f"taxon{j}": f"g__{j}" for j in range(8)}))
    for table in (COUNTS.iloc[:, 8:], COUNTS.iloc[:, 1:].join(COUNTS.add_prefix("new"))):
        with pytest.warns(UserWarning, match="they are zeros"):
            of_counts.align(table)


def test_a_model_without_names_cannot_align():
    with pytest.raises(ValueError, match="without column names"):
        rpe.BaggedNeighborClassifier().fit(X, y).model_.align(FRAME)


def test_scoring_stays_strict_and_points_here(classifier):
    with pytest.raises(ValueError, match=r"Out of order.*model\.align\(X\)"):
        classifier.predict(FRAME.iloc[:, ::-1])


def test_a_model_of_windows_has_no_table_to_align_to():
    windows = [pd.DataFrame(row.reshape(2, 6), index=["left", "right"]) for row in X[:20]]
    model = rpe.AutoRPEnsembleClassifier(missing="fill", random_state=0).fit(windows, np.arange(20) % 2).model_
    with pytest.raises(ValueError, match="takes windows"):
        model.align(windows[0].T[["left"]])
