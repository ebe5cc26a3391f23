"""Models from every released format still open, with the same predictions."""

import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

import rpe
from reference.outputs import shown
from reference.states import leaves
from reference.views import VIEW_CLASSES
from rpe._auto import saved as mixture
from rpe._io import codec
from rpe._io.version import VERSION

FOLDER = Path(__file__).parent / "saved"
FILES = pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.rpe")), ids=lambda path: "-".join(path.relative_to(FOLDER).with_suffix("").parts)
)


@FILES
def test_files_and_pickles_predict_as_they_did(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    estimator = pickle.loads(path.with_suffix(".pickle").read_bytes())
    for model in (rpe.load(path), estimator.model_):
        assert model.predict(expected["rows"]).tolist() == expected["labels"]
        np.testing.assert_allclose(model.predict_proba(expected["rows"]), expected["probabilities"], atol=1e-9)
    assert estimator.get_params().keys() <= vars(estimator).keys()


@FILES
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_pickles_show_the_importances_and_plots_that_they_did(path):
    sample, expected = (json.loads(path.with_suffix(end).read_text()) for end in (".json", ".shown.json"))
    estimator = pickle.loads(path.with_suffix(".pickle").read_bytes())
    first = slice(sample.get("n_shown"))
    if "v2" in path.parts and getattr(estimator, "keep_rows", False):
        del expected["typicality"]  # it is fitted anew from the stored rows
    again = pickle.loads(pickle.dumps(estimator))
    for each in (estimator, again) if "local_weights" in expected else (again,):
        found = shown(each, np.array(sample["rows"][first]), sample["labels"][first])
        for name in expected:
            np.testing.assert_allclose(found[name], expected[name], atol=1e-7, err_msg=name)
        if hasattr(estimator, "n_cuts_"):  # a forest that is pickled again loses its rows
            expected.pop("local_weights", None)


@FILES
def test_pickles_name_no_private_module(path):
    estimator = pickle.loads(path.with_suffix(".pickle").read_bytes())
    assert not [name for _, name, _ in pickletools.genops(pickle.dumps(estimator)) if str(name).startswith("rpe.")]


def test_old_pickles_keep_their_rows_when_they_are_fitted_again():
    paths = [FOLDER / version / "mixture.pickle" for version in ("v1", "v2", "v3")]
    assert all(pickle.loads(path.read_bytes()).keep_rows is True for path in paths)


def test_every_kind_has_a_file_in_the_current_format():
    saved = {rpe.load(path).__getstate__()["rule"]["kind"] for path in FOLDER.glob(f"v{VERSION}/*.rpe")}
    assert saved == codec.KINDS.keys() - {"averaged"}


def test_a_pickle_gains_newer_arguments_and_refuses_newer_formats():
    state = rpe.RPEnsembleClassifier("lda").__getstate__()
    del state["n_refinements"]
    estimator = rpe.RPEnsembleClassifier.__new__(rpe.RPEnsembleClassifier)
    estimator.__setstate__(state)
    assert (estimator.base, estimator.n_refinements) == ("lda", 0)
    with pytest.raises(ValueError, match="Upgrade rpe"):
        estimator.__setstate__(state | {"_format": VERSION + 1})


@FILES
def test_an_opened_model_is_saved_again_whole(path, tmp_path):
    rows, model = json.loads(path.with_suffix(".json").read_text())["rows"], rpe.load(path)
    model.save(tmp_path / "again")
    again = rpe.load(tmp_path / "again")
    np.testing.assert_array_equal(again.predict_proba(rows), model.predict_proba(rows))
    assert again.metadata == model.metadata


def names_in(pattern):
    states = (rpe.load(path).__getstate__() for path in FOLDER.glob(pattern))
    return {value for state in states for _, value in leaves(state) if isinstance(value, str)}


def test_every_view_and_kind_of_part_has_a_file():
    assert names_in("v*/**/mix*.rpe") >= VIEW_CLASSES.keys() | mixture.PARTS.keys()


def test_every_view_and_kind_of_part_that_a_fit_can_make_has_a_wide_file():
    assert names_in(f"v{VERSION}/wide/*.rpe") >= {*VIEW_CLASSES, *mixture.PARTS}


@FILES
def test_a_file_is_not_opened_as_another_format(path, tmp_path):
    content = bytearray(path.read_bytes())
    for version in {*range(VERSION + 2)} - {content[8]}:
        (tmp_path / "damaged").write_bytes(content[:8] + bytes([version]) + content[9:])
        with pytest.raises(ValueError):
            rpe.load(tmp_path / "damaged")
