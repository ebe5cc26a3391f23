"""Reads `batches`, and says where they leave little to learn from."""

import traceback
from typing import Any, NamedTuple

import numpy as np

from rpe._inputs.cells import some
from rpe._inputs.labels import factorize_rows
from rpe._inputs.warning import DataWarning, warn
from rpe._preprocess.batches.matching import LEAST_ROWS

#: The user is told if the batch explains over this fraction of the variance of "is in the class". That much of the
#: study teaches nothing of the class.
MOST_EXPLAINED = 0.5


class Batches(NamedTuple):
    names: np.ndarray
    codes: np.ndarray  # each row's position among them

    def class_counts(self, y: np.ndarray, n_classes: int) -> np.ndarray:
        """[batch, class]"""
        counts = np.zeros((len(self.names), n_classes))
        np.add.at(counts, (self.codes, y), 1)
        return counts


def encode_batches(batches: Any, n_rows: int) -> Batches | None:
    if batches is None:
        return None
    names, codes = factorize_rows(batches, "batches", n_rows)
    if (largest := np.bincount(codes).max()) < LEAST_ROWS:
        raise ValueError(
            f"The largest of the batches has {largest} row(s), and centring so few would erase them. batches names "
            "each row's study, site or instrument. For the rows of one subject, use groups."
        )
    return Batches(names, codes)


def refuse_under_cross_validation() -> None:
    """scikit-learn would score a model that is not yet adapted, catch the error, and report NaN."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "_fit_and_score" and frame.f_globals.get("__name__", "").startswith("sklearn."):
            raise ValueError(
                "scikit-learn's cross-validation and searches cannot adapt a model to each test batch, so they cannot "
                "take batches. Use rpe.evaluate(classifier, X, y, batches=batches)."
            )


def check_mixes(batches: Batches, classes: np.ndarray, y: np.ndarray) -> None:
    """`y` holds positions in `classes`."""
    counts = batches.class_counts(y, len(classes))
    if len(counts) == 1:
        warn(
            "batches names only one batch, so the held-out scores cannot say what to expect in another. Leave batches "
            "out: a model that is fitted without them can be adapted too.",
            DataWarning,
        )
    totals = counts.sum(axis=0)
    left = (counts * (1 - counts / counts.sum(axis=1, keepdims=True))).sum(axis=0) / (totals * (1 - totals / len(y)))
    if not left.any():
        raise ValueError(
            "No batch holds more than one class, so the effects of batch and class cannot be told apart. Measure "
            "several classes together in at least one batch."
        )
    if (confounded := left < 1 - MOST_EXPLAINED).any():
        warn(
            f"Batch and class go together. The model learns only from differences within a batch, and just "
            f"{left.min():.0%} of the contrast between class {some(classes[confounded].tolist())} and the rest lies "
            "there. Batches that hold the classes in similar shares would teach it more.",
            DataWarning,
        )
