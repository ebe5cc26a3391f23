"""A scoring service that needs rpe, NumPy and a WSGI server, and never imports scikit-learn.

    RPE_MODEL=model.rpe gunicorn --preload --workers 2 --threads 4 --chdir examples service:application
    curl -d '{"rows": [[5.1, 3.5, 1.4, 0.2]]}' http://127.0.0.1:8000/

The model is one that AutoRPEnsembleClassifier saved. For each row the answer has the label, the probabilities, the set
of classes that cannot be ruled out, the typicality, and whether the label can be trusted. If not, "doubts" says why.

With --preload the model is read once, and the workers share its memory.
"""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np

import rpe

MODEL = rpe.load(os.environ["RPE_MODEL"])
MOST_BYTES = 10_000_000
#: A row with a lower typicality is not trusted. About this fraction of sound rows have one.
LEVEL = 0.05
#: The fraction of each class's rows whose set should hold that class.
COVERAGE = 0.9
#: A row with a larger fraction of its values missing is not trusted. Set it a little above that of the training rows.
MOST_MISSING = 0.25


def doubt(row: Any, label: Any, possible: list[Any], typicality: float) -> str | None:
    """Why a row's label should not be trusted."""
    if typicality < LEVEL:
        return "The row is unlike the training rows. Check the instrument and the units."
    if np.isnan(np.array(row, float)).mean() > MOST_MISSING:
        return "Too many of the row's values are missing."
    if not possible:
        return "The row is not a clear case of any class."
    if possible != [label]:
        return "Another class cannot be ruled out."
    return None


def score(rows: Any) -> dict[str, Any]:
    """On one thread, since the server's workers already share out the cores."""
    probabilities = MODEL.predict_proba(rows, n_jobs=1)
    labels = MODEL.classes_[probabilities.argmax(axis=1)].tolist()
    sets = [MODEL.classes_[mask].tolist() for mask in MODEL.predict_set(rows, coverage=COVERAGE, n_jobs=1)]
    typicality = MODEL.typicality(rows, n_jobs=1).tolist()
    doubts = list(map(doubt, rows, labels, sets, typicality))
    return {
        "labels": labels,
        "classes": MODEL.classes_.tolist(),
        "probabilities": probabilities.tolist(),
        "sets": sets,
        "typicality": typicality,
        "trusted": [reason is None for reason in doubts],
        "doubts": doubts,
    }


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
        return "200 OK", score(json.loads(body)["rows"])
    except (KeyError, TypeError):
        return "400 Bad Request", {"error": 'The body must be {"rows": [[...], ...]}.'}
    except ValueError as error:
        return "400 Bad Request", {"error": str(error)}


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> list[bytes]:
    status, content = answer(environ)
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(content).encode()]
