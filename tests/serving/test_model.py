import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, softmax

import rpe
from reference.estimators import ensemble
from reference.samples import blobs
from reference.states import leaves, python

X, Y = blobs(40, 3)
MODEL = ensemble("qda").set_params(missing="refuse").fit(X, Y).model_


def test_loading_and_scoring_import_numpy_alone():
    code = """
        import pathlib, sys, numpy
        before = set(sys.modules)
        import rpe
        paths = list(pathlib.Path(sys.argv[1]).glob("*/*.rpe"))
        rows = lambda path: [[[0, 1] * 8] * 3] * 30 if "window" in path.name else [[0, 1, 2]] * 3000
        assert paths and all(len(rpe.load(path).predict(rows(path))) == len(rows(path)) for path in paths)
        print(*{name.split(".")[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names)
    """
    imported = python(code, Path(__file__).parents[1] / "saving" / "saved").stdout.split()
    assert [name for name in imported if not name.lstrip("_").startswith(("cy", "numpy"))] == ["rpe"]


def test_an_unbuilt_checkout_says_how_to_build(tmp_path):
    shutil.copytree(Path(rpe.__file__).parent, tmp_path / "rpe", ignore=shutil.ignore_patterns("*.so", "*.pyd"))
    # An editable install adds an import hook that would find the built extensions.
    code = (
        "import sys; sys.meta_path[:] = [m for m in sys.meta_path if 'Editable' not in repr(m)]; import rpe; rpe.load"
    )
    assert "pip install -e ." in python(code, check=False, folder=tmp_path).stderr


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_decision_function_gives_the_probabilities_of_rows_with_gaps(n_classes):
    rows, y = blobs(40, 3, n_classes)
    model = ensemble("lda", missing="fill").fit(rows, y).model_
    rows[::2, 0] = np.nan
    scores, probabilities = model.decision_function(rows), model.predict_proba(rows)
    if n_classes == 2:
        np.testing.assert_allclose(expit(scores), probabilities[:, 1])
    else:
        np.testing.assert_allclose(softmax(scores, axis=1), probabilities)


def test_vote_shares_are_not_passed_off_as_logits():
    with pytest.raises(ValueError, match=r"no logits\. Use predict_proba"):
        rpe.BaggedNeighborClassifier(1).fit(X, Y).model_.decision_function(X)


def test_a_model_is_frozen():
    with pytest.raises(AttributeError, match="cannot be changed"):
        MODEL.classes_ = None
    with pytest.raises(TypeError, match=r"rpe\.load"):
        rpe.Model()
    assert not any(value.flags.writeable for _, value in leaves(MODEL.__getstate__()) if isinstance(value, np.ndarray))


def test_a_model_does_not_share_the_callers_array():
    rows = X.copy()
    model = rpe.BaggedNeighborClassifier(1).fit(rows, Y)
    rows[:] = 0
    assert model.score(X, Y) == 1


def broken_sparse():
    matrix = sparse.csr_array(X)
    matrix.indices[0] = 99
    return matrix


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([1, 2, 3], r"one row as \[row\]"),
        ([[1, 2]], "2 features, but rpe is expecting 3"),
        ([["1", "2", "3"]], "real numbers"),
        ([[1j, 2, 3]], "real numbers"),
        ([[1, None, 3]], "NaN at row 0, column 1"),
        (pd.DataFrame({"a": [1], "b": ["x"], "c": [2]}), "'x' at row 0, column 1"),
        (np.array([[1, 2, pd.NA]]), "NaN at row 0, column 2"),
        (np.ma.masked_equal([[1, 2, 3]], 3), "NaN at row 0, column 2"),
        (np.pad(np.float32([[0, np.inf, 0]]), ((40_000, 0), (0, 0))), "row 40000, column 1"),
        (broken_sparse(), "indices lie outside"),
    ],
)
def test_bad_rows_are_named(rows, message):
    with pytest.raises(ValueError, match=message):
        MODEL.predict(rows)


def test_no_rows_give_no_answers():
    assert MODEL.predict_proba(X[:0]).shape == (0, 2)
