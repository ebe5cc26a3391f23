"""What a saved model holds, and what it says about itself."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer, roc_auc_score

import rpe
from reference.estimators import ensemble, fresh
from reference.samples import blobs, bursts
from reference.states import leaves


def saved(estimator, folder, **options):
    estimator.save(folder / "model", **options)
    return (folder / "model").read_bytes()


def rows_found(content, X):
    """How many rows have two neighbouring values in the file, as given or in any power-of-two unit."""
    units = 2.0 ** np.arange(-12, 1)
    forms = [(X[:, :2] * unit).astype(dtype) for unit in units for dtype in ("f4", "f8")]
    return sum(any(form[i].tobytes() in content for form in forms) for i in range(len(X)))


@pytest.mark.parametrize("sample", [blobs(67, 30, 3), bursts(67, 0)], ids=["table", "signals"])
def test_without_rows_the_file_holds_none(sample, tmp_path):
    X, y = sample
    assert rows_found(saved(fresh("auto-rows").fit(X, y), tmp_path), X) == 67
    estimator = fresh("auto").fit(X, y)
    assert rows_found(saved(estimator, tmp_path), X) == rows_found(pickle.dumps(estimator), X) == 0
    state = dict(leaves(estimator.model_.__getstate__()))
    by_row = [path[-1] for path, value in state.items() if 67 in np.shape(value)]
    assert set(by_row) == {"scores", "weights"} and "points" not in [path[-1] for path in state]
    for vectors in (value for path, value in state.items() if path[-1] == "vectors"):
        assert np.abs(np.corrcoef(vectors, X)[: len(vectors), len(vectors) :]).max() < 0.95


def test_without_rows_the_file_takes_under_a_byte_for_each_further_value(tmp_path):
    """Each view that has landmarks holds a byte a column for every five rows."""
    small, large = (len(saved(fresh("auto").fit(*blobs(n, 300)), tmp_path)) for n in (250, 1500))
    assert large < small + 1250 * 300


@pytest.mark.parametrize(("dtype", "bytes_each"), [("f8", 8), ("f4", 4), ("u1", 1)])
def test_rows_are_stored_once_and_as_narrow_as_loses_nothing(dtype, bytes_each, tmp_path):
    X, y = blobs(100, 3000)
    size = len(
        saved(
            fresh("auto-rows").set_params(missing="refuse").fit(np.abs(X * 9).astype(dtype).astype(float), y), tmp_path
        )
    )
    assert bytes_each * X.size < size < bytes_each * X.size + 300_000


def test_metadata(tmp_path):
    own = {"study": "é", "array": "<f4", "shape": [1], "threshold": np.float64(0.25)}
    estimator = ensemble("lda", class_weight={0: 2}, random_state=np.random.RandomState(0)).fit(*blobs(50))
    saved(estimator, tmp_path, metadata=own)
    model = rpe.load(tmp_path / "model")
    metadata = model.metadata
    assert (metadata["rpe_version"], metadata["estimator"]) == (rpe.__version__, "RPEnsembleClassifier")
    assert (metadata["n_rows"], metadata["oob_score"], metadata["user"]) == (50, estimator.oob_score_, own)
    assert metadata["arguments"].keys() == estimator.get_params().keys() - {"n_jobs", "verbose"}
    assert (metadata["arguments"]["class_weight"], metadata["arguments"]["base"]) == ({"0": 2}, "lda")
    metadata["user"].clear()
    before = saved(model, tmp_path)
    assert rpe.load(tmp_path / "model").metadata["user"] == own and estimator.model_.metadata["user"] is None
    for bad in ({"when": object()}, {"score": np.nan}):
        with pytest.raises(ValueError, match="metadata must be JSON"):
            model.save(tmp_path / "model", metadata=bad)
    assert (tmp_path / "model").read_bytes() == before


@pytest.mark.parametrize("name", ["auto", "breiman"])
def test_a_loaded_model_goes_into_scikit_learn(name, tmp_path):
    X, y = blobs(90, 4, gap=3)
    frame, labels = pd.DataFrame(X, columns=list("abcd")), np.array(["no", "yes"])[y]
    saved(fresh(name).fit(frame, labels), tmp_path)
    model = rpe.load(tmp_path / "model")
    estimator, probabilities = model.as_estimator(), model.predict_proba(frame)
    assert is_classifier(estimator) and estimator.score(frame, labels) > 0.9
    assert get_scorer("roc_auc")(estimator, frame, labels) == pytest.approx(roc_auc_score(y, probabilities[:, 1]))
    assert CalibratedClassifierCV(estimator).fit(frame, labels).score(frame, labels) > 0.9
    assert permutation_importance(estimator, frame, labels, n_repeats=2).importances_mean.max() > 0.05
    assert hasattr(estimator, "decision_function") == (name == "auto")
    content = pickle.dumps(estimator)
    assert not [word for _, word, _ in pickletools.genops(content) if str(word).startswith("rpe.")]
    for twin in (pickle.loads(content), clone(estimator).fit(frame, labels[::-1])):
        np.testing.assert_array_equal(twin.predict_proba(frame), probabilities)
    estimator.predict_proba.__self__.feature_names_in_ = None  # as shap does, on a copy
    assert model.feature_names_in_.tolist() == list("abcd")
