"""A scoring service that needs rpe, NumPy and a WSGI server, and never imports scikit-learn.

    RPE_MODEL=model.rpe gunicorn --preload --workers 2 --threads 4 --pythonpath examples service:application
    curl -d '{"rows": [[5.1, 3.5, 1.4, 0.2]]}' http://127.0.0.1:8000/

A row is a list of values in the model's order or, if the model has feature names, an object with those as its keys.
The answer is the table of `Model.assess`. Rely on a row's label only if its status is "ok".

With --preload the model is read once, and the workers share its memory.
"""

import json
import os
from collections.abc import Callable
from typing import Any

import rpe

MODEL = rpe.load(os.environ["RPE_MODEL"])
MOST_BYTES, MOST_ROWS = 10_000_000, 10_000
NAMES = [] if MODEL.feature_names_in_ is None else MODEL.feature_names_in_.tolist()


def by_position(row: Any) -> Any:
    """An object with a name too many or too few is left as it is, and so is unreadable."""
    return [row[name] for name in NAMES] if isinstance(row, dict) and row.keys() == set(NAMES) else row


def answer(environ: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if environ["REQUEST_METHOD"] != "POST":
        return "405 Method Not Allowed", {"error": 'POST {"rows": [[...], ...]}'}
    if length := environ.get("CONTENT_LENGTH"):
        if not length.isdecimal():
            return "400 Bad Request", {"error": "Content-Length must be a number of bytes."}
        # To read past the stated length is to wait for bytes that never come.
        size = int(length)
        body = environ["wsgi.input"].read(size) if size <= MOST_BYTES else b""
    elif environ.get("wsgi.input_terminated"):  # the server marks the end of a chunked body
        body = environ["wsgi.input"].read(MOST_BYTES + 1)
        size = len(body)
    else:
        return "411 Length Required", {"error": "The request needs a Content-Length."}
    if size > MOST_BYTES:
        return "413 Content Too Large", {"error": f"A request may have {MOST_BYTES:,} bytes at most."}
    try:
        if list(request := json.loads(body)) != ["rows"]:
            raise KeyError
        if len(rows := request["rows"]) > MOST_ROWS:
            return "413 Content Too Large", {"error": f"A request may have {MOST_ROWS:,} rows at most."}
        # On one thread, since the server's workers already share out the cores.
        return "200 OK", MODEL.assess(list(map(by_position, rows)), n_jobs=1).table
    except (KeyError, TypeError, RecursionError):
        return "400 Bad Request", {"error": 'The body must be {"rows": [[...], ...]}.'}
    except ValueError as error:
        return "400 Bad Request", {"error": str(error)}


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
    status, content = answer(environ)
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(content).encode()]
