"""examples/service.py under a real gunicorn and under wsgiref, on loopback ports that the test owns."""

import http.client
import json
import os
import runpy
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from wsgiref.simple_server import make_server

import numpy as np
import pandas as pd
import pytest

from reference.estimators import fresh
from reference.samples import blobs

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="gunicorn needs fork")

X, Y = blobs(120, 10, 3, gap=2.5)
FRAME = pd.DataFrame(X).add_prefix("g")


@pytest.fixture(scope="module")
def model():
    return fresh("auto").set_params(missing="fill").fit(FRAME, np.array(["a", "b", "c"])[Y]).model_


@pytest.fixture(scope="module")
def port(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    model.save(folder / "model.rpe")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [
            sys.executable,
            "-m",
            "gunicorn",
            "--preload",
            "--workers=2",
            "--threads=4",
            f"--bind=fd://{listener.fileno()}",
        ]
        command += [f"--pythonpath={Path(__file__).parents[1] / 'examples'}", "service:application"]
        environment = os.environ | {"RPE_MODEL": "model.rpe", "HOME": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        server = subprocess.Popen(command, cwd=folder, env=environment, pass_fds=[listener.fileno()])
        try:
            yield listener.getsockname()[1]
        finally:
            server.terminate()
            server.wait(60)


@pytest.fixture
def ask_wsgiref(model, tmp_path, monkeypatch):
    model.save(tmp_path / "model.rpe")
    monkeypatch.setenv("RPE_MODEL", str(tmp_path / "model.rpe"))
    application = runpy.run_path(Path(__file__).parents[1] / "examples" / "service.py")["application"]
    with make_server("127.0.0.1", 0, application) as server, ThreadPoolExecutor(1) as pool:
        server.timeout = 60

        def ask(body, headers):
            pool.submit(server.handle_request)
            return post(server.server_port, body, headers, timeout=10)

        yield ask


def post(port, body, headers=(), timeout=60):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=timeout)
    try:
        connection.request("POST", "/", body, dict(headers))
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


def test_concurrent_answers_equal_serial_scoring(model, port):
    batches = [X[first : first + 1 + first % 30] for first in range(100)]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda rows: post(port, json.dumps({"rows": rows.tolist()})), batches))
    for rows, (status, answer) in zip(batches, answers):
        assert (status, answer) == (200, model.assess(rows).table)


def test_a_bad_row_gets_a_status_and_the_others_an_answer(model, port):
    bad = [[0] * 10, [None] * 10, (1000 * X[0]).tolist(), ["text"] * 10, [1], [float("inf")] * 10]
    status, answer = post(port, json.dumps({"rows": bad + X[:3].tolist()}))
    assert (status, answer["status"][:6]) == (200, ["atypical"] * 3 + ["unreadable"] * 3)
    assert {name: column[6:] for name, column in answer.items()} == model.assess(X[:3]).table


def test_a_row_may_name_its_values_in_any_order(model, port):
    rows = FRAME.iloc[:3, ::-1].to_dict("records")
    answer = post(port, json.dumps({"rows": [*rows, rows[0] | {"g10": 0}]}))[1]
    assert {name: column[:3] for name, column in answer.items()} == model.assess(FRAME[:3]).table
    assert answer["status"][3] == "unreadable"


def test_a_half_empty_row_is_not_ok(port):
    answer = post(port, json.dumps({"rows": [[*row[:5], *[None] * 5] for row in X[:30].tolist()]}))[1]
    assert "ok" not in answer["status"]


def test_rows_that_are_ok_are_less_often_wrong_than_ambiguous_ones(port):
    rows, truth = blobs(600, 10, 3, seed=1, gap=2.5)
    answer = post(port, json.dumps({"rows": rows.tolist()}))[1]
    status, wrong = np.array(answer["status"]), np.array(answer["label"]) != np.array(["a", "b", "c"])[truth]
    assert np.mean(status == "ok") > 0.5 and wrong[status == "ok"].mean() < wrong[status == "ambiguous"].mean() / 2


def test_too_many_rows_are_refused(port):
    status, answer = post(port, json.dumps({"rows": [[0] * 10] * 10_001}))
    assert status == 413 and "10,000 rows" in answer["error"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{", "Expecting"),
        ("[]", "must be"),
        ('{"rows": [[1]]}', "1 features"),
        (json.dumps({"columns": list(FRAME)[::-1], "rows": X[:1].tolist()}), "must be"),
    ],
)
def test_bad_requests_get_the_reason(port, body, message):
    status, answer = post(port, body)
    assert status == 400 and message in answer["error"]


def test_a_chunked_body_is_read_to_its_end(model, port):
    body = json.dumps({"rows": X[:3].tolist()}).encode()
    assert post(port, iter([body[:9], body[9:]]))[1]["label"] == model.predict(X[:3]).tolist()


def test_only_the_stated_length_is_read(model, ask_wsgiref):
    body = json.dumps({"rows": X[:3].tolist()})
    for sent in (body, body + "and more"):
        status, answer = ask_wsgiref(sent, {"Content-Length": str(len(body))})
        assert (status, answer["label"]) == (200, model.predict(X[:3]).tolist())


@pytest.mark.parametrize(
    ("headers", "status"),
    [({"Content-Length": "10000001"}, 413), ({"Content-Length": "-1"}, 400), ({"Transfer-Encoding": "chunked"}, 411)],
)
def test_a_bad_length_is_refused_without_waiting_for_the_body(ask_wsgiref, headers, status):
    assert ask_wsgiref(None, headers)[0] == status
