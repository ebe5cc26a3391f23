"""Fits on a real dask cluster of two worker processes, on loopback."""

import os
import signal
import sys
import threading
import time

import dask.array
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.base import clone

from reference.estimators import ALL, each, ensemble
from reference.samples import blobs
from reference.states import assert_same_model
from rpe._training.runner import Runner

X, Y = blobs(80, 30, 3)


@pytest.fixture(scope="module")
def client():
    options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50)
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@each([name for name in ALL if name != "layered"], large=("qda", "knn", "axis-knn", "auto-rows", "scale-invariant"))
def test_workers_fit_the_local_model(client, estimator):
    local, before = clone(estimator).fit(X, Y), sum(tasks_done(client).values())
    with joblib.parallel_config(backend="dask"):
        estimator.fit(X, Y)
    assert sum(tasks_done(client).values()) >= before + 2
    assert_same_model(estimator, local, X)


@each(["axis-qda", "auto", "bagged"])
def test_workers_hold_out_the_same_groups(client, estimator):
    groups = np.arange(80) // 4
    local = clone(estimator).fit(X, Y, groups=groups)
    with joblib.parallel_config(backend="dask"):
        assert_same_model(estimator.fit(X, Y, groups=groups), local, X)


@pytest.mark.usefixtures("low_row_limits")
@each(["auto"])
def test_workers_fit_the_local_model_of_many_rows(client, estimator):
    rows, y = blobs(200, 30, 3)
    local = clone(estimator).fit(rows, y)
    with joblib.parallel_config(backend="dask"):
        assert_same_model(estimator.fit(rows, y), local, rows)


@each(["qda", "breiman", "auto"])
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_other_backends_fit_the_local_model(backend, estimator):
    local = clone(estimator).fit(X, Y)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert_same_model(estimator.fit(X, Y), local, X)


@each(["qda", "averaged"])
def test_a_fit_inside_a_task_launches_no_more(client, estimator):
    def fit():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("rpe._training.runner.count_threads", lambda n_jobs: n_jobs or 64)
            patch.setattr("rpe._training.cluster.distribute", None)
            return estimator.set_params(n_jobs=2).fit(X, Y), Runner().n_threads

    local = clone(estimator).fit(X, Y)
    with joblib.parallel_config(backend="dask"):
        ((fitted, n_threads),) = joblib.Parallel()([joblib.delayed(fit)()])
    assert n_threads == 1
    assert_same_model(fitted, local, X)


def test_the_data_travels_once_a_worker(client):
    rows, y = blobs(5000, 100)

    def received():
        logs = client.run(lambda dask_worker: sum(entry["total"] for entry in dask_worker.transfer_incoming_log))
        return sum(logs.values())

    before, tasks = received(), sum(tasks_done(client).values())
    with pytest.MonkeyPatch.context() as patch, joblib.parallel_config(backend="dask"):
        sent, scatter = [], Client.scatter
        patch.setattr(
            Client, "scatter", lambda self, data, **options: sent.append(data.nbytes) or scatter(self, data, **options)
        )
        ensemble("qda", n_estimators=256).fit(rows, y)
    assert sum(tasks_done(client).values()) - tasks == 8
    assert len(sent) == 1 and sent[0] > rows.nbytes
    assert received() - before < 1.2 * rows.nbytes


def test_scoring_in_blocks(client):
    model = ensemble("qda").fit(X, Y).model_
    scored = dask.array.from_array(X, (7, -1)).map_blocks(model.predict_proba, chunks=(7, 3), meta=np.empty((0, 3)))
    np.testing.assert_array_equal(scored.compute(), model.predict_proba(X))


@pytest.mark.large
@pytest.mark.parametrize("victim", ["holds the data", "other"])
def test_a_worker_is_killed_in_mid_fit(client, victim):
    rows, y = blobs(1000, 30)
    estimator, killed = ensemble("knn", n_estimators=256, n_candidates=30), []
    client.wait_for_workers(2)
    pids = client.run(os.getpid)

    def kill():
        deadline = time.monotonic() + 60
        while (
            not (busy := [address for address, tasks in client.processing().items() if tasks])
            and time.monotonic() < deadline
        ):
            time.sleep(0.005)
        killed.append(busy[0] if victim == "holds the data" else min(set(client.nthreads()) - {busy[0]}))
        os.kill(pids[killed[0]], signal.SIGTERM if sys.platform == "win32" else signal.SIGKILL)

    killer = threading.Thread(target=kill)
    killer.start()
    with joblib.parallel_config(backend="dask"):
        estimator.fit(rows, y)
    killer.join()
    assert killed[0] not in client.nthreads()
    assert_same_model(estimator, clone(estimator).fit(rows, y), rows[:50])
