"""`Model.assess`."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import rpe
from reference.estimators import ensemble, fresh
from reference.reads import reads
from reference.samples import blobs
from reference.windows import gestures
from rpe._preprocess.counts.model import Proportions

X, Y = blobs(90, 10, 3, gap=3)
NEW, TRUTH = blobs(300, 10, 3, seed=1, gap=3)
NAMES = list("abcdefghij")


@cache
def auto():
    return fresh("auto").fit(pd.DataFrame(X, columns=NAMES), np.array(["x", "y", "z"])[Y]).model_


def assert_as_alone(model, result, rows, places=slice(None), coverage=0.9):
    """`rows` are those at `places`."""
    np.testing.assert_array_equal(result.labels[places], model.predict(rows))
    np.testing.assert_array_equal(result.probabilities[places], model.predict_proba(rows))
    np.testing.assert_array_equal(result.sets[places], model.predict_set(rows, coverage=coverage))
    np.testing.assert_array_equal(result.typicality[places], model.typicality(rows))


def assert_only_unreadable(model, given, sound, bad):
    result = model.assess(given)
    assert np.flatnonzero(result.status == "unreadable").tolist() == bad
    assert_as_alone(model, result, sound, result.status != "unreadable")
    assert np.isnan(result.probabilities[bad]).all() and result.sets[bad].all() and not result.typicality[bad].any()


def test_it_gives_what_the_four_methods_do():
    rows = np.concatenate([NEW, 0 * NEW[:1], np.where(NEW[:20] > 1, np.nan, NEW[:20])])
    for model in (auto(), auto().adapt(NEW + 1, np.array(["x", "y", "z"])[TRUTH], class_shares=[0.8, 0.1, 0.1])):
        assert_as_alone(model, model.assess(rows, coverage=0.8), rows, coverage=0.8)


def test_the_status_follows_from_typicality_and_the_set():
    seen = set()
    for coverage in (0.7, 0.95):
        table = auto().assess(NEW, coverage=coverage).table
        for status, label, kept, typicality in zip(*(table[key] for key in ("status", "label", "set", "typicality"))):
            by_set = "ok" if kept == [label] else "ambiguous" if kept else "unmatched"
            assert status == ("atypical" if typicality < 0.05 else by_set)
            seen.add(status)
    assert len(seen) == 4


def test_a_set_of_one_other_class_is_not_ok():
    result = auto().adapt(class_shares=[0.998, 0.001, 0.001]).assess(NEW)
    overruled = (result.sets.sum(axis=1) == 1) & ~result.sets[:, 0] & (result.labels == "x")
    assert overruled.any() and "ok" not in result.status[overruled]


@pytest.mark.parametrize(
    "cell", ["oops", "1.5", np.inf, -np.inf, 1j, 10**400, [1, 2], {}], ids=lambda cell: str(cell)[:8]
)
def test_a_bad_cell_in_a_list(cell):
    rows = NEW[:6].tolist()
    rows[1][4] = rows[5][0] = cell
    assert_only_unreadable(auto(), rows, NEW[[0, 2, 3, 4]], [1, 5])
    assert auto().assess(rows[1:2]).status.tolist() == ["unreadable"]


@pytest.mark.parametrize("row", [[], [1.0], [1.0] * 11, None, "text", 3, {"a": 1}, [[1.0] * 10]], ids=str)
def test_a_row_of_another_shape(row):
    assert_only_unreadable(auto(), [row, *NEW[:3].tolist(), row], NEW[:3], [0, 4])


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_word_in_a_column_of_a_frame(make):
    columns = dict(zip(NAMES, NEW[:5].T)) | {"c": ["oops" if i == 3 else str(NEW[i, 2]) for i in range(5)]}
    assert_only_unreadable(auto(), make(columns), NEW[[0, 1, 2, 4]], [3])
    with pytest.raises(ValueError, match="feature names"):
        auto().assess(make(dict(reversed(columns.items()))))


@pytest.mark.parametrize("make", [np.array, sparse.csr_array, lambda rows: rows.astype(object)])
def test_infinity_in_any_chunk(make, monkeypatch):
    monkeypatch.setattr("rpe._inputs.table.CHUNK_ROWS", 4)
    rows = NEW[:11].copy()
    rows[[2, 9], 3] = np.inf
    assert_only_unreadable(auto(), make(rows), make(np.delete(rows, [2, 9], axis=0)), [2, 9])


@pytest.mark.parametrize("given", [NEW[:3, :9], NEW[:3, :9].tolist(), NEW[0].tolist(), [[1], [1, 2]], "text", None])
def test_wrong_columns_for_the_whole_table_are_refused(given):
    with pytest.raises(ValueError):
        auto().assess(given)


@pytest.mark.usefixtures("small_mixture")
def test_counts_pass_the_stage_once_and_a_negative_one_is_unreadable(monkeypatch):
    counts = reads(0, np.full(30, 2000), 40)
    model = fresh("auto").set_params(counts=True, missing="refuse").fit(counts, np.arange(30) % 2).model_
    rows = counts[:5].copy()
    rows[1, 0], rows[3, 0] = -1, np.nan
    assert_only_unreadable(model, rows, rows[::2], [1, 3])
    calls, apply = [], Proportions.apply
    monkeypatch.setattr(Proportions, "apply", lambda *arguments: calls.append(1) or apply(*arguments))
    model.assess(counts)
    assert len(calls) == 1


@pytest.mark.usefixtures("small_mixture")
def test_windows():
    model, sound = fresh("auto").fit(*gestures(24, 0, (24, 24))).model_, gestures(3, 1, (24, 24))[0]
    sound[1][:, 1:-1:2] = np.nan  # bridged for scoring, and gaps to typicality
    too_long, ragged = np.tile(sound[0], 2), [[1.0] * 24, [1.0] * 24, [1.0]]
    assert_only_unreadable(model, [too_long, *sound], sound, [0])
    assert_only_unreadable(model, [sound[0][:2], *sound, ragged, None, [["a"] * 24] * 3], sound, [0, 4, 5, 6])
    with pytest.raises(ValueError, match="channels"):
        model.assess([each[:2] for each in sound])


@pytest.mark.parametrize("name", ["auto", "lda"])
def test_broken_rows_are_atypical_with_or_without_typicality(name):
    model = auto() if name == "auto" else fresh(name).fit(X, Y).model_
    assert model.assess([0 * X[0], np.nan * X[0], 1000 * X[0], X[0] / 1000]).status.tolist() == ["atypical"] * 4


@pytest.mark.parametrize("name", ["lda", "breiman"])
def test_a_model_without_sets_or_typicality(name):
    model = fresh(name).fit(X, Y).model_
    result = model.assess([*NEW[:9], [np.inf] * 10])
    assert result.sets is result.typicality is None and result.status.tolist() == ["ok"] * 9 + ["unreadable"]
    assert list(result.table) == ["status", "label", "probability_0", "probability_1", "probability_2"]
    np.testing.assert_array_equal(result.probabilities[:9], model.predict_proba(NEW[:9]))


@pytest.mark.parametrize("name", ["v1/mixture", "v2/mixture", "v2/mixture-no-rows", "v3/mixture"])
def test_files_of_earlier_releases(name):
    model = rpe.load(Path(__file__).parents[1] / "saving" / "saved" / f"{name}.rpe")
    np.testing.assert_array_equal(model.assess(X[:4, :3], coverage=0.5).probabilities, model.predict_proba(X[:4, :3]))


def test_the_table_goes_into_json_and_pandas():
    result = auto().assess([NEW[0], None, NEW[1]])
    assert json.loads(json.dumps(result.table, allow_nan=False)) == result.table
    frame = pd.DataFrame(result.table)
    assert frame.iloc[1].isna().tolist() == [False] + [True] * 6
    np.testing.assert_array_equal(frame.filter(like="probability_"), result.probabilities)
    assert pd.DataFrame(auto().assess(NEW[:0]).table).shape == (0, 7)
    dates = np.array(["2020-01-01", "2021-02-03"], "M8[D]")
    assert "2021-02-03" in json.dumps(ensemble("lda").fit(X, dates[Y % 2]).model_.assess(X).table["label"])


@pytest.mark.usefixtures("small_mixture")
def test_a_model_of_batches_must_be_adapted_first():
    with pytest.raises(ValueError, match="adapt"):
        fresh("auto").fit(X, Y, batches=np.arange(90) // 45).model_.assess([X[0], None])
