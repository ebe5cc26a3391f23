"""Typicality and prediction sets in saved models, of this format and of the one before."""

import json
import os
import pickle
import signal
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import rpe
from reference import reader
from rpe._io import container
from rpe._io.old.read_typicality import restore_gaps
from rpe._preprocess.filling.fit import fit_imputer
from rpe._scoring.record import Record, cached_property
from rpe._serving.contents import contents_of
from rpe._uncertainty.typicality.profile import GAPS

SAVED = Path(__file__).parent / "saved"
CURRENT = [path for path in sorted(SAVED.glob("v3/**/*.rpe")) if "typicality" in reader.load(path)]


def rows_of(path):
    return json.loads(path.with_suffix(".json").read_text())["rows"]


@pytest.mark.parametrize("path", CURRENT, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_independent_reader_computes_them(path):
    model, saved, rows = rpe.load(path), reader.load(path), rows_of(path)
    np.testing.assert_allclose(reader.typicalities(saved, rows), model.typicality(rows), rtol=1e-5)
    for coverage in (0.3, 0.8):
        np.testing.assert_array_equal(
            reader.predict_set(saved, rows, coverage), model.predict_set(rows, coverage=coverage)
        )


@pytest.mark.parametrize("name", ["mixture-kernels", "mixture-gaps"])
def test_a_model_of_format_2_gets_a_new_typicality_from_its_rows(name, tmp_path):
    path = SAVED / "v2" / "wide" / f"{name}.rpe"
    model, rows = rpe.load(path), np.array(rows_of(path))
    values = model.typicality(rows)
    assert np.median(values[[0, 1, 4, 5]]) > 0.2 and values[7:].max() < 0.01  # the last two are a blank and a wild row
    assert model.typicality(rows[4:6] / 10).max() < 0.01
    model.save(tmp_path / "again")
    assert reader.load(tmp_path / "again")["typicality"]["kind"] == "profile"
    for same in (rpe.load(tmp_path / "again"), pickle.loads(path.with_suffix(".pickle").read_bytes()).model_):
        np.testing.assert_array_equal(same.typicality(rows), values)


def test_its_typicality_knows_that_the_stored_rows_had_gaps():
    typicality = contents_of(rpe.load(SAVED / "v2" / "wide" / "mixture-gaps.rpe")).typicality
    assert typicality.norms.usual[GAPS] == pytest.approx(0.05, abs=0.01)


def test_the_gaps_of_stored_rows_are_found_again():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 30)) + rng.normal(size=(40, 30))
    X[rng.random(X.shape) < 0.4] = np.nan
    X[:, 5] = 2
    imputer, kept = fit_imputer(X, 1), np.delete(np.arange(30), 5)
    stored, completeness = imputer.fill(X, 1).rows[:, kept], 1 - np.isnan(X[:, kept]).mean(axis=1)
    np.testing.assert_array_equal(restore_gaps(stored, kept, imputer, completeness), X[:, kept])


def test_a_file_of_format_2_without_it_does_not_blame_an_older_release():
    state = container.read(SAVED / "v2" / "mixture.rpe", 2**20)
    del state["rule"]["novelty"]
    model = rpe.Model.__new__(rpe.Model)
    model.__setstate__(state)
    with pytest.raises(ValueError, match="^This model was saved without what typicality needs"):
        model.typicality(np.zeros((1, 3)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_derives_a_value_does_not_hang():
    parent, started, forked = os.getpid(), threading.Event(), threading.Event()

    @dataclass(frozen=True, eq=False)
    class Slow(Record):
        @cached_property
        def value(self):
            if os.getpid() == parent:
                started.set()
                forked.wait()
            return [7]

    record = Slow()
    thread = threading.Thread(target=lambda: record.value)
    thread.start()
    started.wait()
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        os._exit(record.value[0])
    forked.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert record.value is record.value
