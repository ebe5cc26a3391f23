"""A reader that shares no code with rpe gives the same probabilities from a saved file."""

import ast
import json
import sys
from pathlib import Path

import numpy as np
import pytest

import rpe
from reference import reader
from reference.estimators import each
from reference.samples import blobs, bursts
from reference.views import VIEW_CLASSES
from rpe._auto import saved as mixture

FOLDER = Path(__file__).parent / "saved"
FILES = [path for path in sorted(FOLDER.rglob("*.rpe")) if not path.name.startswith(("forest", "neighbors"))]
PAGE = (Path(__file__).parents[2] / "docs" / "file-format.md").read_text("utf-8")
#: The two sum in different orders, which can move a stored row by one float32 rounding. A logit magnifies it.
TOLERANCE = 1e-6


def words_in(value):
    """The name of every field in a header, and every kind of step, view, part and rule."""
    if isinstance(value, list):
        return set().union(*map(words_in, value))
    if not isinstance(value, dict):
        return set()
    fields = {name: each for name, each in value.items() if name != "gauges"}  # the page leaves out their insides
    return {*value, *(value[name] for name in ("kind", "name") if name in value), *words_in([*fields.values()])}


def assert_read_alike(estimator, rows, folder):
    """Returns the header."""
    estimator.save(folder / "model")
    model = reader.load(folder / "model")
    np.testing.assert_allclose(reader.predict_proba(model, rows), estimator.predict_proba(rows), rtol=0, atol=TOLERANCE)
    assert model["classes"]["values"] == estimator.classes_.tolist()
    assert not [word for word in words_in(model) if f"`{word}`" not in PAGE]
    return model


@pytest.mark.parametrize("path", FILES, ids=lambda path: "-".join(path.relative_to(FOLDER).with_suffix("").parts))
def test_saved_files_as_they_are_and_saved_again(path, tmp_path):
    expected = json.loads(path.with_suffix(".json").read_text())
    found = reader.predict_proba(reader.load(path), expected["rows"])
    np.testing.assert_allclose(found, expected["probabilities"], rtol=0, atol=TOLERANCE)
    assert_read_alike(rpe.load(path), expected["rows"], tmp_path)


def measurements(n, seed):
    X, y = blobs(n, 32, 3, seed, gap=4)
    return X * 10.0 ** (np.arange(32) % 4) + 50, y


def counts(n, seed):
    y = np.arange(n) % 2
    return np.random.default_rng(seed).poisson(0.3 + np.outer(y, np.arange(40) < 8)) * (np.arange(40) != 20) * 1.0, y


def spectra(n, seed):
    X, y = bursts(n, seed, length=60)
    return X + np.linspace(0, 9, 60) + np.outer(y, np.arange(60) > 30), y


@pytest.mark.usefixtures("small_mixture")
@pytest.mark.parametrize(("gaps", "keep_rows"), [(0, False), pytest.param(0.1, True, marks=pytest.mark.large)])
@pytest.mark.parametrize(("make", "view"), [(measurements, "ranks"), (counts, "presence"), (spectra, "derivative")])
def test_fresh_fits_in_which_every_member_has_weight(make, view, gaps, keep_rows, tmp_path, monkeypatch):
    monkeypatch.setattr("rpe._auto.stacking.LUCK", 1e9)  # no member beats luck, so none is dropped
    (X, y), new, rng = make(24, 0), make(6, 1)[0], np.random.default_rng(0)
    new[4], new[5] = 0, -40 * new[5]
    X[rng.random(X.shape) < gaps] = np.nan
    new[rng.random(new.shape) < gaps * np.array([0, 1, 6, 10, 1, 1])[:, None]] = np.nan
    estimator = rpe.AutoRPEnsembleClassifier(ordered=make is spectra, keep_rows=keep_rows, random_state=0).fit(X, y)
    model = assert_read_alike(estimator, new, tmp_path)
    assert words_in(model) >= {view, "kernels" if keep_rows else "landmark kernels"}
    assert "ensemble" in words_in(model) or make is counts  # beside a favourite, light members are dropped
    assert np.ptp(estimator.predict_proba(new), axis=0).max() > 0.1


@pytest.mark.filterwarnings("ignore:Class")
def test_a_model_without_parts(tmp_path):
    estimator = rpe.AutoRPEnsembleClassifier(keep_rows=True, random_state=0).fit(np.ones((3, 2)), [0, 0, 1])
    assert assert_read_alike(estimator, np.eye(2), tmp_path)["rule"]["views"] == []


@each(["lda", "qda", "knn", "axis-qda", "axis-knn"])
@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_ensembles_with_gaps_ties_and_class_weights(estimator, voting, n_classes, tmp_path):
    X, y = blobs(46, 6, n_classes)
    X = X.round()
    X[:, 2], X[[0, 40], 1] = 1, np.nan
    estimator.set_params(n_estimators=20, voting=voting, class_weight={0: 2}).fit(X[:40], y[:40])
    assert_read_alike(estimator, X[40:], tmp_path)


def test_the_reader_knows_every_view_and_part():
    assert reader.views.VIEWS.keys() >= VIEW_CLASSES.keys()
    assert reader.parts.PARTS.keys() >= mixture.PARTS.keys()


def test_the_reader_imports_numpy_alone():
    imported = set()
    for path in Path(reader.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level != 1:
                imported.add(node.module)
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"numpy"}
