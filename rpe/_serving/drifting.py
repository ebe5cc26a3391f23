"""`Model.drift`: reads the new rows, and names what moved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rpe._inputs.index import refuse_other_order
from rpe._inputs.labels import factorize_rows
from rpe._inputs.warning import DataWarning, warn
from rpe._serving.contents import Contents
from rpe._serving.readable import open_leniently, readable_rows, take_rows
from rpe._uncertainty.drift.measures import MEASURES, SUMMARIES
from rpe._uncertainty.drift.model import Baseline, Comparison
from rpe._uncertainty.drift.sample import some_rows

#: Fewer have no spread to speak of.
LEAST_SUBJECTS = 3


@dataclass(frozen=True, eq=False)
class Drift:
    """What `Model.drift` found.

    Attributes
    ----------
    p_value : float
        Of "these rows come from the training rows' population". It errs on the high side.
    columns : dict of lists
        A table for ``pandas.DataFrame`` or ``json.dumps``, with a row for each column or channel, most moved first.

        - "feature": its name or, without names, its position.
        - "change": what moved most. For a column that is its "level", "spread" or "gaps". For a channel it is a summary
          such as its "mean", "amplitude" or "skew".
        - "shift": how far that rose or fell, in standard deviations of the old and new rows together.
        - "p_value": for that feature alone, allowing for how many there are. Many slight shifts can give the whole a
          small p-value, and no feature one.

    Examples
    --------
    >>> import rpe
    >>> X, y = rpe.datasets.make_laplace(200, random_state=0)
    >>> model = rpe.AutoRPEnsembleClassifier(random_state=0).fit(X[:100], y[:100]).model_
    >>> X[:, 7] += 5
    >>> found = model.drift(X[100:])
    >>> found.p_value < 0.01, found.columns["feature"][0], found.columns["change"][0]
    (True, 7, 'level')
    """

    p_value: float
    columns: dict[str, list[Any]]

    def __repr__(self) -> str:
        return f"<rpe.Drift: p_value={self.p_value:.2g}, most moved: {self.columns['feature'][:5]}>"


def _by_feature(found: Comparison, baseline: Baseline, names: list[str] | None) -> dict[str, list[Any]]:
    changes = list(MEASURES)
    if baseline.layout is not None:
        changes = [each if kind == "level" else f"{kind} of the {each}" for each in SUMMARIES for kind in MEASURES]
    shifts, p_values = (each.T.reshape(-1, len(changes)) for each in (found.shifts, found.p_values))
    # Summing squares puts a channel that was turned round before its neighbours, whose correlation with it changed too.
    order = np.lexsort((-np.square(shifts).sum(axis=1), -np.abs(shifts).max(axis=1)))
    most = np.abs(shifts[order]).argmax(axis=1)
    features = (order if baseline.watched is None else baseline.watched[order]).tolist()
    return {
        "feature": features if names is None else [names[j] for j in features],
        "change": [changes[k] for k in most],
        "shift": shifts[order, most].tolist(),
        "p_value": p_values[order].min(axis=1).tolist(),
    }


def drift(contents: Contents, X: Any, groups: Any) -> Drift:
    stage, baseline = contents.stage, contents.baseline
    if baseline is None:
        raise contents.scorer.lacks("drift")
    table = open_leniently(stage, X)
    n_rows, rows = table.values.shape[0], readable_rows(stage, table)
    subjects = None if groups is None else factorize_rows(groups, "groups", n_rows)[1]
    refuse_other_order(X, groups=groups)
    if n_unreadable := n_rows - len(rows):
        warn(f"drift leaves out {n_unreadable} unreadable row(s) of {n_rows}. assess says which.", DataWarning)
    rows = rows[some_rows(len(rows))]
    if (count := len(rows if subjects is None else np.unique(subjects[rows]))) < LEAST_SUBJECTS:
        raise ValueError(
            f"drift needs at least {LEAST_SUBJECTS} readable {'rows' if subjects is None else 'groups'}, and X has "
            f"{count}. A few dozen are better. To judge single rows, use assess."
        )
    chunks = stage.chunks(take_rows(table, rows))
    values = np.concatenate([baseline.values(stage.run(given, 1, fill=False).values) for _, given in chunks])
    found = baseline.compare(values, None if subjects is None else subjects[rows])
    return Drift(found.p_value, _by_feature(found, baseline, stage.feature_names))
