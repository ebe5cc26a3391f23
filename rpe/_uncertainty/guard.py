"""Takes the evidence away from a row that is blank, flat or in other units, by its size and spread."""

from typing import TYPE_CHECKING

import numpy as np

from rpe._core.common.matrix import Matrix
from rpe._core.typicality.extent import all_within, extents
from rpe._inputs.table import dense
from rpe._preprocess.step import Rows, Trust
from rpe._scoring.fields import Fields, require
from rpe._scoring.record import Record
from rpe._scoring.scorer import Scorer

if TYPE_CHECKING:
    from rpe._training.data import Training

#: Trust falls from 1 at a bound to 0 at this factor beyond it. A sudden fall would let rounding decide a row's fate.
FADE = 2.0
#: A bound is at least this factor beyond all but the most extreme 1 % of the rows, which may be broken themselves.
MARGIN = 3.0
#: It is also this many times as far from each class's median as the class's 5 % tail is, in logarithms. For a normal
#: tail that is 6.6 standard deviations. It leaves wide room where sound rows differ greatly in size.
REACH = 4.0
#: A sound row of fewer columns than this can hold much the same value throughout, by chance.
LEAST_FOR_SPREAD = 10
#: But from this many on it does not hold the very same, if no more than MOST_TIED of the rows have any two alike.
LEAST_FOR_EQUALITY, MOST_TIED = 3, 0.05
TINY, HUGE = np.finfo(float).tiny, np.finfo(float).max


class Guard(Record):
    """Bounds on the rows as the scorer takes them, well beyond those of training."""

    length: int  # of a channel; a table's row is one channel
    least_size: float
    most_size: float
    least_spread: float
    log_priors: np.ndarray

    def apply(self, rows: Rows) -> Rows:
        matrix = Matrix(rows.values)
        if all_within(matrix, self.length, self.least_size, self.most_size, self.least_spread):
            return rows
        sizes, spreads = extents(matrix, self.length)
        # Imputed values lie near their columns' means, so they make a row smaller and flatter than it is.
        least_size, least_spread = self.least_size * rows.completeness, self.least_spread * rows.completeness
        with np.errstate(all="ignore"):
            excess = np.fmax(np.fmax(least_size / sizes, sizes / self.most_size), least_spread / spreads)
        share = (1 - np.log(np.fmin(np.fmax(excess, 1), FADE)) / np.log(FADE))[:, None]
        return rows._replace(trust=Trust(share if rows.trust is None else share * rows.trust.share, self.log_priors))


def _upper_bound(logs: np.ndarray, y: np.ndarray) -> float:
    """The quantiles are values of rows, and never the highest, so one wild row does not move the bound."""

    def quantile(ordered: np.ndarray, level: float) -> float:
        return ordered[int(level * (len(ordered) - 1))]

    by_class = np.split(logs[np.lexsort((logs, y))], np.cumsum(np.bincount(y))[:-1])
    tails = [(quantile(own, 0.5), quantile(own, 0.95)) for own in by_class]
    reaches = [median + max(REACH * (tail - median), np.log(MARGIN)) for median, tail in tails]
    return max(*reaches, quantile(np.sort(logs), 0.99) + np.log(MARGIN))


def _bound(values: np.ndarray, y: np.ndarray, side: int) -> float:
    """Above the values if `side` is 1, and below them if it is -1. Where zero is usual, the lower bound is zero."""
    with np.errstate(over="ignore"):
        bound = np.exp(side * _upper_bound(side * np.log(np.maximum(values, TINY)), y))
    return float(min(bound, HUGE)) if bound > TINY else 0.0


def _next_to_no_spread(data: "Training", spreads: np.ndarray) -> float:
    """The bound for a narrow table. Zero if its rows may be constant."""
    if data.layout or data.X.shape[1] < LEAST_FOR_EQUALITY:
        return 0.0
    ordered = np.sort(dense(data.X), axis=1)
    tied = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1).mean()
    return float(1e-9 * np.median(spreads)) if tied <= MOST_TIED else 0.0


def fit_guard(data: "Training") -> Guard:
    """Its bounds lie so far beyond the training rows that a sound row, however extreme, is within them."""
    length = data.layout.length if data.layout else data.X.shape[1]
    sizes, spreads = extents(Matrix(data.X), length)
    return Guard(
        length=length,
        least_size=_bound(sizes, data.y, -1),
        most_size=_bound(sizes, data.y, 1),
        least_spread=_bound(spreads, data.y, -1) if length >= LEAST_FOR_SPREAD else _next_to_no_spread(data, spreads),
        log_priors=np.log(np.maximum(data.priors, 1e-300)),
    )


def read_guard(fields: Fields, scorer: Scorer) -> Guard:
    require(scorer.gives_logits, "this kind of model cannot have a guard")
    bounds = {name: fields.number(name, 0, np.finfo(float).max) for name in ("least_size", "most_size", "least_spread")}
    return Guard(
        length=fields.integer("length", 1, scorer.n_features),
        log_priors=fields.array("log_priors", "f8", (scorer.n_classes,), -1000, 0),
        **bounds,
    )
