"""What a server relies on, for every estimator."""

import copy
import operator
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from threadpoolctl import threadpool_info, threadpool_limits

import rpe
from reference.estimators import ALL, SAVED, each, ensemble
from reference.memory import peak_memory
from reference.samples import blobs
from reference.states import assert_same_model, python
from rpe import _parallel

X, Y = blobs(90, 12, 3)
NEW = blobs(301, 12, 3, seed=1)[0]
pytestmark = pytest.mark.usefixtures("small_mixture")
POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


@pytest.mark.parametrize("plain_threads", [False, True])
@each(SAVED)
def test_the_same_model_on_any_number_of_threads(estimator, plain_threads, many_cores, monkeypatch):
    with threadpool_limits(1):
        serial = clone(estimator).set_params(n_jobs=1).fit(X, Y)
    monkeypatch.setattr(_parallel, "HAS_OPENMP", _parallel.HAS_OPENMP and not plain_threads)
    monkeypatch.setattr("rpe._parallel.SERIAL_WORK", 0)
    for n_jobs in (2, 7):
        assert_same_model(estimator.set_params(n_jobs=n_jobs).fit(X, Y), serial, NEW)


def test_the_same_ensemble_with_gaps_on_any_number_of_blas_threads():
    rows, y = blobs(80, 3000)
    rows[np.random.default_rng(0).random(rows.shape) < 0.05] = np.nan
    fits = []
    for n_threads in (1, 2):
        with threadpool_limits(n_threads):
            fits.append(ensemble("qda", n_estimators=48).fit(rows, y))
    assert_same_model(*fits, rows)


@each(["foreign", "averaged"])
def test_the_same_model_in_any_number_of_processes(estimator, many_cores):
    assert_same_model(clone(estimator).set_params(n_jobs=2).fit(X, Y), estimator.fit(X, Y), NEW)


def test_the_same_model_from_the_span_on_any_number_of_threads(many_cores):
    rows, y = blobs(70, 600)
    assert_same_model(*(ensemble("knn", n_candidates=20, n_jobs=n_jobs).fit(rows, y) for n_jobs in (1, 7)), rows)


@each(ALL)
def test_single_rows_batches_and_any_order_agree(estimator):
    model, order = estimator.fit(X, Y).model_, np.random.default_rng(0).permutation(len(NEW))
    expected = model.predict_proba(NEW)
    np.testing.assert_array_equal(model.predict_proba(NEW[order]), expected[order])
    np.testing.assert_array_equal([model.predict_proba([row])[0] for row in NEW[:40]], expected[:40])
    np.testing.assert_array_equal(model.predict(NEW), expected.argmax(axis=1))


@each(ALL)
def test_eight_threads_score_one_model(estimator):
    model, before = estimator.fit(X, Y).model_, (threadpool_info(), np.geterr())
    batches = [NEW[first:] for first in range(0, 300, 10)]
    with ThreadPoolExecutor(8) as pool:
        for batch, answer in zip(batches, pool.map(model.predict_proba, batches)):
            np.testing.assert_array_equal(answer, model.predict_proba(batch))
    assert (threadpool_info(), np.geterr()) == before


@each(["knn", "breiman", "bagged"])
def test_scoring_releases_the_gil(estimator, monkeypatch):
    """With thread switching off, another thread runs only if the kernel lets it, and then stops the kernel."""
    scorer = estimator.fit(X, Y).model_._contents.scorer
    paths = {"ensemble": "ballot.voters.score", "forest": "walker.count_votes", "neighbors": "averager.average"}
    kernel = operator.attrgetter(paths[scorer.description])(scorer)
    rows, flags, go = np.tile(NEW, (2000, 1)), _parallel.new_flags(), threading.Event()
    out, matrix, interval = (
        np.full((len(rows), 3), np.nan),
        rpe._core.common.matrix.Matrix(rows),
        sys.getswitchinterval(),
    )
    stopper = threading.Thread(target=lambda: go.wait() and flags.fill(1))
    stopper.start()
    sys.setswitchinterval(100)
    try:
        go.set()
        kernel(matrix, out, 1, flags)
    finally:
        sys.setswitchinterval(interval)
        stopper.join()
    assert np.isnan(out[-1]).all()


@each(ALL)
def test_copies_predict_the_same(estimator, tmp_path):
    expected = estimator.fit(X, Y).predict_proba(NEW)
    for original in (estimator, estimator.model_):
        joblib.dump(original, path := tmp_path / type(original).__name__)
        for twin in (pickle.loads(pickle.dumps(original)), copy.deepcopy(original), joblib.load(path, mmap_mode="r")):
            np.testing.assert_array_equal(twin.predict_proba(NEW), expected)


@POSIX
@pytest.mark.parametrize("imported", ["before", "after"])
def test_fork_after_openmp(imported):
    code = """
        import os, signal, sys, numpy as np
        from sklearn.ensemble import HistGradientBoostingClassifier
        X, y = np.random.default_rng(0).random((3000, 20)), np.arange(3000) % 2

        def work():
            import rpe
            models = rpe.RPEnsembleClassifier(), rpe.BreimanForestClassifier(20), rpe.BaggedNeighborClassifier()
            return [model.fit(X[:500], y[:500]).predict(X).shape for model in models]

        HistGradientBoostingClassifier(max_iter=3).fit(X, y)
        if sys.argv[1] == "before":
            work()
        if os.fork() == 0:
            signal.alarm(120)
            os._exit(work() != [(3000,)] * 3)
        sys.exit(os.wait()[1] != 0)
    """
    assert python(code, imported).returncode == 0


@POSIX
@pytest.mark.parametrize(
    "model",
    [
        "RPEnsembleClassifier(n_candidates=10**9)",
        pytest.param("RPEnsembleClassifier('knn', n_candidates=10**9)", marks=pytest.mark.large),
        pytest.param("RPEnsembleClassifier(LogisticRegression(), n_candidates=10**9)", marks=pytest.mark.large),
        "BreimanForestClassifier(5000, max_features=None)",
        pytest.param("AveragedClassifier(LogisticRegression(), n_estimators=10**7)", marks=pytest.mark.large),
    ],
)
def test_ctrl_c_ends_a_fit_that_would_not_end(model):
    code = f"""
        import os, signal, threading, numpy as np
        from sklearn.linear_model import LogisticRegression
        from rpe import AveragedClassifier, BreimanForestClassifier, RPEnsembleClassifier
        X, y, model = np.random.default_rng(0).random((3000, 300)), np.arange(3000) % 2, {model}
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
        (timer := threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT))).start()
        try:
            model.fit(X, y)
        except KeyboardInterrupt:
            timer.join()
            print([name for name in vars(model) if name.endswith("_")], threading.active_count())
    """
    assert python(code).stdout == "[] 1\n"


@each(["lda", "auto", "purely-random"])
def test_a_batch_is_converted_a_piece_at_a_time(estimator):
    estimator.fit(X, Y)
    peaks = []
    for n in (40_000, 120_000):
        rows = np.asfortranarray(np.resize(NEW, (n, 12)), np.float32)
        tracemalloc.start()
        answer = estimator.predict(rows)
        peaks.append(tracemalloc.get_traced_memory()[1] - answer.nbytes)
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 80_000 * 12 * 8 / 2


@pytest.mark.large
def test_a_million_rows():
    model = ensemble("qda").fit(X, Y)
    np.testing.assert_array_equal(model.predict(np.tile(NEW, (3400, 1))), np.tile(model.predict(NEW), 3400))


@pytest.mark.large
@pytest.mark.parametrize("projection", ["haar", "axis"])
def test_over_two_billion_elements(projection):
    rows = np.zeros((2200, 1_000_000))  # pages that are never written take no memory
    y = np.arange(2200) >= 2190
    rows[2190:] = 1 + np.random.default_rng(0).random((10, 1_000_000))
    model = ensemble("lda", projection=projection, n_estimators=5, n_candidates=1, n_components=1).fit(rows, y)
    assert rows.size > 2**31 and model.score(rows, y) == 1


@pytest.mark.large
@pytest.mark.parametrize("model", [rpe.RPEnsembleClassifier(projection="axis"), rpe.AutoRPEnsembleClassifier()])
def test_a_wide_sparse_matrix_is_never_made_dense(model):
    rows = sparse.random_array((2000, 200_000), density=0.001, random_state=np.random.default_rng(0), format="csr")
    assert peak_memory(lambda: model.fit(rows, np.arange(2000) % 2).predict(rows)) < 2000 * 200_000 * 8 / 3
