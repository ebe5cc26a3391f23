"""`rpe.validate`: scores a cohort with a model that is already fitted."""

from collections.abc import Sized
from typing import Any

import numpy as np

from rpe._checks.review import review
from rpe._evaluation import features, metrics
from rpe._evaluation.fitting import answer
from rpe._evaluation.held_out import Predictions
from rpe._evaluation.inputs import own_ids, read_numbers
from rpe._evaluation.result import Evaluation
from rpe._evaluation.source import Source, digest, digest_of_ids, name_of, order_of
from rpe._inputs.cells import some
from rpe._inputs.index import refuse_other_order
from rpe._inputs.labels import factorize
from rpe._inputs.recordings import by_case
from rpe._inputs.table import Data, without_index
from rpe._inputs.warning import DataWarning, held_back, warn
from rpe._inputs.windows import Windows
from rpe._model import Model
from rpe._preprocess.windows.fit import tabulate
from rpe._serving.assessing import LEVEL
from rpe._sklearn import arguments
from rpe._sklearn.labels import encode_groups
from rpe._sklearn.targets import read_target
from rpe._training.groups import find_copies, join_copies

#: Linking near twins takes time in the square of the rows. In a larger cohort, only identical rows are found.
MOST_SEARCHED = 10_000
#: The share of atypical rows may pass its level by this much, since a small fit's threshold is rough, or by three
#: standard errors if that is more.
ATYPICAL_SLACK = 0.15


def validate(model: Any, X: Any, y: Any, *, groups: Any = None) -> Evaluation:
    """Test a fitted model on a new cohort, with 95 % intervals. Nothing is fitted or changed.

    Parameters
    ----------
    model : Model, or any fitted classifier or pipeline
    X : array-like, data frame or sparse matrix
        Rows that played no part in fitting or choosing `model`, in any form that it takes.
    y : array-like of shape (n_samples,)
        Their labels: two or more of the model's classes.
    groups : array-like of shape (n_samples,), optional
        The subject of each row. Intervals count groups. By default, identical rows are one group, and so are any
        replicates that are detected in a cohort of up to 10,000 rows.

    Returns
    -------
    Evaluation
        Its ``classes`` are the model's. Means over classes leave out any that the cohort lacks.

    Raises
    ------
    ValueError
        If y has a label that the model never saw, or only one class, or X does not have the model's columns.

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_laplace(400, random_state=0)
    >>> model = rpe.RPEnsembleClassifier(random_state=0).fit(X[:200], y[:200]).model_
    >>> rpe.validate(model, X[200:], y[200:]).auc.low > 0.5
    True
    """
    if isinstance(model, type) or not hasattr(model, "predict") or np.ndim(getattr(model, "classes_", 0)) != 1:
        wanted = "a fitted classifier, or a model from rpe.load. To fit and test on one study, use rpe.evaluate"
        arguments.refuse("model", model, wanted)
    for name, given in (("X", X), ("y", y)):
        if not hasattr(given, "shape") and not isinstance(given, Sized):
            arguments.refuse(name, given, "an array or table with an entry for each row of the cohort")
    X = by_case(X, y)
    refuse_other_order(X, y=y, groups=groups)
    ids, order, X = own_ids(X), order_of(X, y), without_index(X)
    classes = factorize(model.classes_, "classes_")[0]
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    truth, rows = _class_numbers(y, classes, n_rows), np.arange(n_rows)
    subjects = encode_groups(groups, n_rows)
    answers = answer(model, X, rows, classes)
    numbers, names = read_numbers(None, X)
    if subjects is None:
        subjects = _related_rows(numbers, truth)
    if not subjects.any():
        raise ValueError("The cohort is a single group, which says nothing of how groups vary. Give each subject one.")
    held_out = Predictions(
        rows=rows,
        folds=np.zeros_like(rows),
        groups=subjects,
        truth=truth,
        n_classes=len(classes),
        training_digest=digest(()),
        ids_digest=digest_of_ids(ids),
        **answers._asdict(),
    )
    own = model if isinstance(model, Model) else getattr(model, "model_", None)
    n_training_rows = atypical = None
    if isinstance(own, Model):
        n_training_rows = own.metadata["n_rows"]
        atypical = _undue_atypical_share(model if hasattr(model, "assess") else own, X, subjects)
    source = Source(n_rows, name_of(model), True, groups is not None, n_training_rows, order, atypical=atypical)
    if source.caution:
        warn(f"{source.caution} `assess` says which they are, and `adapt` corrects for a batch.", DataWarning)
    return Evaluation(
        **metrics.measure_all(held_out, classes),
        p_value=None,
        probabilities=answers.probabilities,
        features=features.of_frozen(model, X, numbers, names, truth, classes),
        _held_out=held_out,
        _source=source,
    )


def _undue_atypical_share(model: Any, X: Any, subjects: np.ndarray) -> float | None:
    """None if it is about as usual."""
    with held_back():  # scoring has said all that concerns the cohort
        share = float(np.mean(model.assess(X).status == "atypical"))
    standard_error = np.sqrt(LEVEL * (1 - LEVEL) / (subjects.max() + 1))
    return share if share > LEVEL + max(ATYPICAL_SLACK, 3 * standard_error) else None


def _class_numbers(y: Any, classes: np.ndarray, n_rows: int) -> np.ndarray:
    """Each label's position among the model's classes."""
    present, codes = read_target(y, n_rows)
    known = classes
    if present.dtype.kind == classes.dtype.kind and classes.dtype.kind in "mM":  # dates may differ in their unit
        present, known = (each.astype(np.result_type(present, classes)) for each in (present, classes))
    numbers = {label: number for number, label in enumerate(known.tolist())}
    if unseen := [label for label in present.tolist() if label not in numbers]:
        raise ValueError(
            f"y holds {some(unseen)}, which the model never saw: its classes are {some(classes.tolist())}. Give the "
            "labels as they were in the fit, or leave out those rows."
        )
    if not n_rows:
        raise ValueError("The cohort has no rows.")
    if len(present) < 2:
        raise ValueError(
            f"y holds only one class, {some(present.tolist())}, and a cohort needs two to show whether the model "
            "tells them apart. To see how these rows are classed, use predict."
        )
    found = np.array([numbers[label] for label in present.tolist()])
    if len(absent := np.delete(classes, found)):
        warn(f"The cohort has no row of {some(absent.tolist())}, so the means over classes are over the others.")
    return found[codes]


def _related_rows(numbers: Data | Windows | None, truth: np.ndarray) -> np.ndarray:
    """Each row's group, where the caller gave none."""
    groups = None
    if numbers is not None:
        if len(truth) <= MOST_SEARCHED:
            present, codes = np.unique(truth, return_inverse=True)
            groups = review(numbers, present, codes, None, None).groups  # its other findings concern a fit
        groups = join_copies(groups, find_copies(tabulate(numbers, "auto").table, truth))
    if groups is None:
        return np.arange(len(truth))
    warn(
        f"Some rows are copies, replicates or overlapping windows of others, so the intervals count the {len(truth)} "
        f"rows as {groups.max() + 1} groups. Some may have been missed, so if you can, pass groups=subject. If the "
        f"rows are independent, pass groups=range({len(truth)}).",
        DataWarning,
    )
    return groups
