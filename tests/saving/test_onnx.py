"""`Model.to_onnx`, with each graph run in onnxruntime."""

import json
import sys
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from packaging.version import Version

import rpe
from reference.estimators import ensemble, fresh
from reference.reads import reads
from reference.samples import blobs, bursts
from reference.views import VIEW_CLASSES
from reference.windows import gestures
from rpe._auto import saved as mixture
from rpe._auto.views.axes import find_components, fit_covariance
from rpe._auto.views.clipped import fit_clipped
from rpe._auto.views.correlated import Correlated
from rpe._auto.views.derivative import Derivative
from rpe._auto.views.filters import draw_convolutions
from rpe._auto.views.presence import fit_presence
from rpe._auto.views.quantiles import fit_quantiles
from rpe._auto.views.ranks import fit_ranks
from rpe._auto.views.summaries import Summaries
from rpe._core.mixture.convolution import POOLINGS
from rpe._inputs.layout import Layout
from rpe._preprocess import saved as stage
from rpe._preprocess.counts.model import Proportions
from rpe._preprocess.filling.model import Filler, Imputer
from rpe._preprocess.model import Stage
from rpe._preprocess.windows.model import Resampler

onnx, onnxruntime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")

from rpe._io.onnx import parts, steps, views  # noqa: E402
from rpe._io.onnx.graph import Graph, Tensor, declare  # noqa: E402

SAVED = Path(__file__).parent / "saved"
X, Y = blobs(60, 12, 3, gap=2.5)
NEW = blobs(30, 12, 3, seed=1, gap=2.5)[0]


def run(graph, rows):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options).run(None, {"X": rows})


def run_piece(build, rows):
    """The tensors that `build` makes of the input."""
    graph = Graph()
    given = Tensor(graph, "X", rows.dtype)
    outputs = [declare(each.op("Identity")) for each in build(given)]
    whole = onnx.helper.make_graph(graph.nodes, "piece", [declare(given)], outputs, [*graph.constants.values()])
    return run(onnx.helper.make_model(whole, opset_imports=[onnx.helper.make_opsetid("", 18)], ir_version=8), rows)


def assert_scores_alike(model, rows, tolerance=1e-6):
    """`assess` has NaN for the rows that `predict` refuses."""
    graph, rows = model.to_onnx(), np.asarray(rows, np.float32)
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}
    (labels, probabilities), expected = run(graph, rows), model.assess(rows, coverage=0.5)
    np.testing.assert_allclose(probabilities, expected.probabilities, rtol=0, atol=tolerance)
    assert labels.tolist() == expected.labels.tolist()
    return probabilities


def holed(rows, share=0.15):
    return np.where(np.random.default_rng(0).random(rows.shape) < share, np.nan, rows)


def spoilt(rows):
    """With rows that are blank, empty, infinite or flat, and sizes that run through both of the guard's fades."""
    sizes = np.geomspace(1e-3, 1e3, 40).reshape(-1, *[1] * (rows.ndim - 1))
    broken = [0 * rows[0], np.nan * rows[0], np.where(rows[0] == rows[0].max(), np.inf, rows[0])]
    return np.concatenate([broken, rows, holed(rows), rows[0] * sizes, 1 + rows[1] * sizes])


@cache
def auto(**settings):
    return fresh("auto").set_params(**settings).fit(X, Y + (Y == 0) * 3)


def test_every_step_view_and_part_is_exported_or_refused():
    assert {kind.record for kind in stage.STEPS.values()} <= set(steps.STEPS)
    assert set(VIEW_CLASSES) <= set(views.VIEWS)
    assert {kind.record for kind in mixture.PARTS.values()} <= set(parts.PARTS)


#: Each makes a view of rows of 120 columns. A view that is exported needs an entry.
VIEWS = {name: lambda rows, seed, name=name: VIEW_CLASSES[name]() for name in ("raw", "standardised", "root", "shape")}
VIEWS |= {
    "clipped": fit_clipped,
    "presence": fit_presence,
    "ranks": fit_ranks,
    "quantiles": partial(fit_quantiles, n_channels=2, length=59),
    "covariance": partial(fit_covariance, n_channels=3, length=40),
    "covariance of few steps": partial(fit_covariance, n_channels=60, length=2),
    "components": lambda rows, seed: find_components(rows, np.arange(len(rows)), 4, 0),
    "correlated": lambda rows, seed: Correlated(np.arange(3, 100, 5), np.linspace(1, 0.1, 20)),
    "derivative": lambda rows, seed: Derivative(order=1, window=7, unit_variance=False),
    "summaries": lambda rows, seed: Summaries(n_channels=3, length=40, unequal=False, floor=1e-6),
    "channel convolutions": partial(draw_convolutions, n_packs=4, smoothed=True),
    "levels": partial(draw_convolutions, n_packs=3, smoothed=False, centred=False),
    "one step": partial(draw_convolutions, n_packs=1, smoothed=True, shape=(120, 1), centred=False),
}
VIEWS |= {name: partial(draw_convolutions, n_packs=3, smoothed=True, pooling=name, shape=(2, 60)) for name in POOLINGS}


@pytest.mark.parametrize("name", sorted({*VIEWS, *(name for name, entry in views.VIEWS.items() if callable(entry))}))
def test_a_view_gives_what_it_does_in_rpe(name):
    rows = (bursts(20, 0)[0] + np.random.default_rng(0).normal(0, 0.1, (20, 120))) / 4
    view, rows[0] = VIEWS[name](rows, 0), 0
    (found,) = run_piece(lambda given: [views.VIEWS[view.saved_as](view, given, 120)], rows)
    np.testing.assert_allclose(found, view.transform(rows), atol=1e-5 if "convolutions" in view.name else 1e-12)


def assert_staged_alike(own, rows):
    def build(given):
        flow = steps.through_stage(own, given)
        return [flow.values, *([flow.trust, flow.completeness] if own.fills else [flow.gaps])]

    rows = rows.astype(np.float32)
    expected = own.run(next(replace(own, steps=(*own.steps, Fills())).chunks(own.open(rows)))[1], 1)
    values, *rest = run_piece(build, rows)
    np.testing.assert_allclose(values, np.nan_to_num(expected.values), rtol=2e-7, atol=1e-9)
    others = [expected.trust.share, expected.completeness[:, None]] if own.fills else [np.isnan(expected.values)]
    np.testing.assert_allclose(np.array(rest, float), np.array(others, float), atol=1e-9)


class Fills(stage.Step):
    """Lets gaps through a stage's checks."""

    fills = True


@pytest.mark.parametrize(
    "fields",
    [{}, {"smoothness": 0.7}, {"discounts": True}, {"columns": np.arange(1, 24, 2), "ignored": np.array([0, 5])}],
    ids=lambda fields: "-".join(fields),
)
def test_gaps_are_filled_alike(fields):
    rng, width = np.random.default_rng(0), 24 if "columns" in fields else 12
    imputer = Imputer(
        rng.normal(size=12), rng.random(12) * (np.arange(12) != 4), rng.normal(size=(12, 3)), 0.3, **fields
    )
    rows = holed(rng.normal(size=(30, width)), 0.4)
    rows[0], rows[1] = np.nan, 1
    assert_staged_alike(Stage(width, None, (Filler(imputer, rng.dirichlet(np.ones(12)), 0.1, np.zeros(2)),)), rows)


@pytest.mark.parametrize(("depth", "least_reads"), [(None, 1), (800.0, 1), (3000.0, 2)])
def test_counts_are_rarefied_to_the_same_reads(depth, least_reads):
    counts = reads(0, np.geomspace(300, 1e7, 24))
    shares = counts / counts.sum(axis=1, keepdims=True)
    rows = np.concatenate([counts, shares, shares.round(5), np.sqrt(counts), holed(counts), 0 * counts[:1]])
    step = Proportions(shares.mean(axis=0)[200:], np.arange(200, 300), depth, least_reads)
    assert_staged_alike(Stage(300, None, (step,)), rows)


def test_windows_are_damped_bridged_and_stretched_alike():
    rows = holed(np.random.default_rng(1).normal(size=(40, 3, 60)), np.linspace(0, 0.7, 40)[:, None, None])
    rows[0], rows[1, 1], rows[2:12, :, 57:], rows[12, :, 49:], rows[13, :, :3] = [np.nan] * 5
    step = Resampler(Layout(3, 60, False), np.array([0.0, 1, -1]), np.array([1.0, 2, 3]), reach=np.array([1e30, 2, 3]))
    assert_staged_alike(Stage(3, None, (step,)), rows)


@pytest.mark.parametrize("settings", [{}, {"missing": "refuse", "keep_rows": True}, {"max_features": 4}], ids=str)
def test_the_self_tuning_classifier(settings):
    classifier = auto(**settings)
    probabilities = assert_scores_alike(classifier.model_, spoilt(NEW[:, classifier.get_support()]))
    assert np.isnan(probabilities[2]).all() and np.isfinite(probabilities[3:33]).all()


def test_an_adapted_model_with_a_lost_column_and_other_class_shares():
    elsewhere = np.where(np.arange(12) == 3, np.nan, 2 * NEW + 1)
    model = auto().model_.adapt(elsewhere, np.array([3, 1, 2] * 10), class_shares=[0.1, 0.2, 0.7])
    assert_scores_alike(model, spoilt(2 * NEW + 1))


def test_a_column_that_counts_the_rows_is_not_read():
    with pytest.warns(UserWarning, match="ignored"):
        model = fresh("auto").fit(np.column_stack([np.arange(60), X[np.argsort(Y)]]), np.sort(Y)).model_
    assert_scores_alike(model, np.column_stack([np.resize([np.inf, np.nan, 1e6], 30), NEW]))


@pytest.mark.usefixtures("small_mixture")
def test_counts():
    model = fresh("auto").set_params(counts=True).fit(reads(0, np.full(30, 2000), 40), np.arange(30) % 2).model_
    rows = reads(1, np.geomspace(500, 1e5, 10), 40)
    rows[0, 3] = -1
    assert np.isnan(assert_scores_alike(model, np.concatenate([rows, holed(rows)]))[0]).all()


@pytest.mark.usefixtures("small_mixture")
@pytest.mark.parametrize("missing", ["auto", "refuse"])
def test_windows(missing):
    model = fresh("auto").set_params(missing=missing).fit(*gestures(16, 0, (24, 24))).model_
    rows = np.array(gestures(8, 1, (24, 24))[0])
    rows[5, :, 20:] = rows[6, :, 19:] = rows[7, 0, 23] = np.nan
    probabilities = assert_scores_alike(model, spoilt(rows), 2e-3)
    assert np.isnan(probabilities[8:11, 0]).tolist() == [False, True, missing == "refuse"]


@pytest.mark.parametrize("base", ["lda", "qda"])
@pytest.mark.parametrize(
    ("projection", "voting", "n_classes"),
    [("haar", "hard", 2), ("axis", "soft", 2), ("haar", "soft", 3), ("axis", "hard", 3)],
)
def test_ensembles(base, projection, voting, n_classes):
    model = ensemble(base, projection=projection, voting=voting, standardize=True).fit(X, Y % n_classes).model_
    assert_scores_alike(model, spoilt(NEW))


def test_any_number_of_rows_at_once():
    graph, rows = auto().model_.to_onnx(), holed(NEW, 0.05).astype(np.float32)
    together = run(graph, rows)[1]
    sums_no_rows = Version(onnxruntime.__version__) >= Version("1.32")  # earlier ones give such a sum a wrong shape
    for some in [slice(0)] * sums_no_rows + [slice(1), slice(1, 3)]:
        np.testing.assert_allclose(run(graph, rows[some])[1], together[some], atol=1e-6)


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ([False, True], [False, True]),
        (np.array([3, 200], np.uint8), [3, 200]),
        ([-1.0, 2.0], [-1.0, 2.0]),
        (["a", "zü"], ["a", "zü"]),
        (np.array(["2020-01-01", "2021-02-03"], "M8[D]"), ["2020-01-01", "2021-02-03"]),
    ],
)
def test_labels_and_names_are_carried(classes, expected):
    frame = pd.DataFrame(X).add_prefix("é")
    model = ensemble("lda").fit(frame, np.asarray(classes)[Y % 2]).model_
    graph = model.to_onnx()
    labels = run(graph, X.astype(np.float32))[0].tolist()
    assert labels == [expected[k] for k in model.predict_proba(frame).argmax(axis=1)]
    assert type(labels[0]) is type(expected[0])
    found = {each.key: json.loads(each.value) for each in graph.metadata_props}
    assert found == {"classes": expected, "feature_names": list(frame), "metadata": model.metadata}


@pytest.mark.parametrize(
    "name", ["v1/ensemble-qda", "v2/ensemble-lda", "v3/mixture-windows", "v3/wide/mixture-correlated"]
)
def test_files_of_earlier_releases(name):
    rows = np.array(json.loads((SAVED / f"{name}.json").read_text())["rows"])
    assert_scores_alike(rpe.load(SAVED / f"{name}.rpe"), rows[:, :, :16] if rows.ndim == 3 else rows, 1e-5)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("v1/mixture", "format 1"),
        ("v2/mixture", "'convolutions'"),
        ("v3/mixture-replicates", "'cosines'"),
        ("v3/wide/mixture-windows", "unequal lengths"),
        ("v3/ensemble-knn", "'knn'"),
        ("v3/forest-breiman", "kind is forest"),
    ],
)
def test_the_rest_is_refused_by_name(name, reason):
    with pytest.raises(ValueError, match=f"to_onnx cannot export .*{reason}"):
        rpe.load(SAVED / f"{name}.rpe").to_onnx()


@pytest.mark.usefixtures("small_mixture")
def test_a_model_of_batches_must_be_adapted_first():
    with pytest.raises(ValueError, match="until it is adapted"):
        fresh("auto").fit(X, Y, batches=np.arange(60) // 30).model_.to_onnx()


def test_without_onnx_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="pip install onnx"):
        auto().model_.to_onnx()
