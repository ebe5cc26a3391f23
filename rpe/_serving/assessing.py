"""`Model.assess`: all that a model can say of each row, in one pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rpe._inputs.table import Table
from rpe._serving.contents import Contents
from rpe._serving.readable import open_leniently, readable_rows, take_rows

#: A row with a lower typicality is atypical. About this fraction of sound rows have one.
LEVEL = 0.05
#: So is a row that keeps less than this share of its evidence, by the guard or for its gaps.
LEAST_TRUST = 0.5


def plain_labels(classes: np.ndarray) -> list[Any]:
    """As JSON can hold them. Dates and other objects become text."""
    labels = classes.astype(str).tolist() if classes.dtype.kind in "Mm" else classes.tolist()
    labels = [each.item() if isinstance(each, np.number | np.bool_) else each for each in labels]
    return [each if isinstance(each, str | int | float) else str(each) for each in labels]


@dataclass(frozen=True, eq=False)
class Assessment:
    """What `Model.assess` says of some rows.

    Attributes
    ----------
    status : ndarray of str, of shape (n_rows,)
        The first of these that applies:

        - "unreadable": `Model.predict` would refuse the row. Its probabilities are NaN, its typicality is 0, its set
          holds every class, and its label is only a placeholder.
        - "atypical": its typicality is under 0.05, or it is blank, in other units or largely missing.
        - "unmatched": its set is empty, so it is not a clear case of any class.
        - "ambiguous": its set holds a class other than its label.
        - "ok"
    labels : ndarray of shape (n_rows,)
    probabilities : ndarray of shape (n_rows, n_classes)
    sets : ndarray of bool, of shape (n_rows, n_classes), or None
    typicality : ndarray of shape (n_rows,), or None
        These four are as from `Model.predict`, `predict_proba`, `predict_set` and `typicality`. The last two are None
        if the model lacks them, and then play no part in `status`.
    classes : ndarray of shape (n_classes,)

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_laplace(100, random_state=0)
    >>> model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X, y).model_
    >>> model.assess([1000 * X[0], X[1, :3]]).table["status"]
    ['atypical', 'unreadable']
    """

    status: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray
    sets: np.ndarray | None
    typicality: np.ndarray | None
    classes: np.ndarray

    @property
    def table(self) -> dict[str, list[Any]]:
        """Columns for ``pandas.DataFrame`` or ``json.dumps``. An unreadable row has None in all but the first.

        They are "status", "label", "probability_<class>" for each class and, if the model has them, "set" and
        "typicality". Labels that JSON cannot hold, such as dates, are given as text.
        """
        names = plain_labels(self.classes)
        columns = {"label": plain_labels(self.labels)}
        columns |= {f"probability_{name}": each for name, each in zip(names, self.probabilities.T.tolist())}
        if self.sets is not None:
            columns["set"] = [[name for name, kept in zip(names, row) if kept] for row in self.sets.tolist()]
        if self.typicality is not None:
            columns["typicality"] = self.typicality.tolist()
        for row in np.flatnonzero(self.status == "unreadable").tolist():
            for column in columns.values():
                column[row] = None
        return {"status": self.status.tolist(), **columns}


def _assess_rows(
    contents: Contents, table: Table, places: np.ndarray, n_rows: int, coverage: float, n_jobs: int | None
) -> Assessment:
    """The table holds the rows at `places`, of `n_rows`. The others are unreadable."""
    stage, scorer, classes, shift = contents.stage, contents.scorer, contents.classes, contents.logit_shift
    numbers, probabilities = np.full(n_rows, contents.commonest_class), np.full((n_rows, len(classes)), np.nan)
    sets = None if contents.sets is None else np.ones((n_rows, len(classes)), bool)
    typicality = None if contents.typicality is None else np.zeros(n_rows)
    is_read, is_atypical = np.zeros((2, n_rows), bool)
    for chunk, given in stage.chunks(table):
        own, (unfilled, rows) = places[chunk], stage.run_both_ways(given, n_jobs)
        rows = contents.guarded(rows)
        as_trained = contents.under_priors(rows, n_jobs)
        scores = as_trained if shift is None else as_trained + shift
        is_read[own], numbers[own], probabilities[own] = True, scores.argmax(axis=1), scorer.probabilities(scores)
        if rows.trust is not None:
            is_atypical[own] = rows.trust.share[:, 0] < LEAST_TRUST
        if sets is not None and contents.sets is not None:
            sets[own] = contents.sets.members(scorer.probabilities(as_trained), coverage, rows.trust)
        if typicality is not None and contents.typicality is not None:
            typicality[own] = contents.typicality.p_values(unfilled.values, n_jobs)

    status = np.full(n_rows, "ok", "U10")
    if sets is not None:
        status[(sets & (np.arange(len(classes)) != numbers[:, None])).any(axis=1)] = "ambiguous"
        status[~sets.any(axis=1)] = "unmatched"
    status[is_atypical if typicality is None else is_atypical | (typicality < LEVEL)] = "atypical"
    status[~is_read] = "unreadable"
    return Assessment(status, classes[numbers], probabilities, sets, typicality, classes)


def assess(contents: Contents, X: Any, coverage: float, n_jobs: int | None) -> Assessment:
    if contents.sets is not None:
        coverage = contents.sets.checked_coverage(coverage, contents.classes)
    table = open_leniently(contents.stage, X)
    n_rows = table.values.shape[0]
    try:
        return _assess_rows(contents, table, np.arange(n_rows), n_rows, coverage, n_jobs)
    except ValueError:
        if len(places := readable_rows(contents.stage, table)) == n_rows:
            raise
    return _assess_rows(contents, take_rows(table, places), places, n_rows, coverage, n_jobs)
