"""Fits the step for `counts=True`, and gives every class the same depths, so that depth cannot be learnt.

The labels only decide how many reads a training row keeps. That takes a clue to the class away and adds none, so any
row may be held out afterwards.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from rpe._inputs.containers import is_sparse
from rpe._inputs.table import Data
from rpe._inputs.warning import warn
from rpe._preprocess.counts.model import Proportions, divide_by_totals
from rpe._preprocess.counts.rarefying import COUNTLESS, Cells, count_reads
from rpe._scoring.moments import in_chunks

#: Of a wider table, only so many columns have a usual proportion of their own, since each takes 12 bytes in the file.
MOST_ABUNDANT = 2**12
#: The quantile of the training depths that deeper rows are rarefied to. The rows above it show the model, and
#: typicality, what any deeper sample will look like. A lower one drops more reads, and a higher one leaves fewer rows.
CAP = 0.75
#: A class with fewer sound samples than this has no usual depth, and does not set the others'.
LEAST_ROWS = 3
#: A sample with less than this fraction of its class's median depth has failed, and does not set the others' depth.
FAILED = 0.05
#: The user is told if the classes' median depths differ by this ratio, at this level of the Kruskal-Wallis test.
UNEVEN, LEVEL = 1.5, 0.001


def _chunks(X: Data) -> Iterator[Data]:
    """Copies."""
    return (X[rows] for rows in in_chunks(np.arange(X.shape[0]), 1 if is_sparse(X) else X.shape[1]))


def _with_usual_proportions(X: Data) -> Proportions:
    """Each column's mean, over the rows that have it. They sum to 1."""
    (n, p), totals, n_gaps = X.shape, np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for chunk in _chunks(X):
        divide_by_totals(chunk, 1)
        cells = Cells.of(chunk)
        np.add.at(totals, cells.columns, cells.values)
        np.add.at(n_gaps, chunk.indices[np.isnan(chunk.data)] if is_sparse(X) else np.nonzero(np.isnan(chunk))[1], 1)
    means = totals / np.maximum(n - n_gaps, 1)
    usual = (means / max(means.sum(), 1e-300)).astype(np.float32)
    if p <= 3 * MOST_ABUNDANT:  # a proportion without its column's number takes a third of the bytes
        return Proportions(usual)
    abundant = np.sort(np.argsort(-usual, kind="stable")[:MOST_ABUNDANT]).astype(np.int64)
    return Proportions(usual[abundant], abundant)


class Samples(NamedTuple):
    """One value for each row."""

    depths: np.ndarray  # the reads, of which a row that cannot be counted has COUNTLESS in its least value
    in_least: np.ndarray  # the reads in its least value
    richness: np.ndarray  # the columns that were found


def _measure(X: Data, step: Proportions) -> Samples:
    cells = Cells.of(X)
    reads, in_least = count_reads(cells)
    return Samples(cells.sums(reads) / step.coverage(X), in_least, cells.sums(np.ones(len(reads))))


def _sound(depths: np.ndarray) -> np.ndarray:
    """In order, without the failed samples."""
    depths = np.sort(depths[depths > 0])
    return depths[depths >= FAILED * depths[len(depths) // 2]] if len(depths) else depths


def matched_depths(depths: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """For each row, the least depth that any class has at the row's quantile in its own class. Then the least at CAP.

    The second bounds the first.
    """
    classes, levels = [y == k for k in np.unique(y)], np.full(len(y) + 1, CAP)
    for own in classes:
        levels[:-1][own] = np.minimum((stats.rankdata(depths[own], "ordinal") - 0.5) / own.sum(), CAP)
    sound = [_sound(depths[own]) for own in classes]
    sound = [own for own in sound if len(own) >= LEAST_ROWS] or [_sound(np.append(depths, np.inf))]
    least = np.min([own[(levels * len(own)).astype(np.int64)] for own in sound], axis=0)
    return least[:-1], float(least[-1])


def _least_reads(in_least: np.ndarray) -> int:
    """Where a pipeline drops small counts, most rows have the same least one. Otherwise 1."""
    low, median = np.quantile(in_least, [0.1, 0.5], method="lower")
    return int(median) if low == median < COUNTLESS else 1


def _differ(values: np.ndarray, y: np.ndarray, ratio: float) -> bool:
    """Whether the classes' medians are further apart than `ratio`, and not by chance."""
    classes = [values[y == k] for k in np.unique(y)]
    medians = [np.median(own) for own in classes]
    return bool(max(medians) > ratio * min(medians) and stats.kruskal(*classes).pvalue < LEVEL)


def _refuse_uneven_zeros(samples: Samples, y: np.ndarray) -> None:
    """Of rows that cannot be counted, and so cannot be rarefied."""
    if _differ(samples.depths / samples.in_least, y, UNEVEN) and _differ(samples.richness, y, 1):
        raise ValueError(
            "Some classes seem to have been sequenced deeper than others: their least proportions are smaller, and "
            "their zeros fewer. counts=True cannot even that out, since the rows of X are not whole reads or their "
            "proportions. Pass the raw counts, from before any correction for length or copy number."
        )


def _roots(X: Data, step: Proportions, depths: np.ndarray | None) -> Data:
    if is_sparse(X):
        return step.roots(X, depths)
    out = np.empty_like(X)
    for rows in in_chunks(np.arange(len(X)), X.shape[1]):
        out[rows] = step.roots(X[rows], None if depths is None else depths[rows])
    return out


def fit_proportions(X: Data, fills: bool, y: np.ndarray | None = None) -> tuple[Proportions, Data]:
    """The step, and the training rows for the classifier behind it. Without `y`, they are of one class."""
    y = np.zeros(X.shape[0], np.int64) if y is None else y
    step = _with_usual_proportions(X) if fills else Proportions(None)
    samples = Samples(*np.hstack([_measure(chunk, step) for chunk in _chunks(X)]))
    depths, cap = matched_depths(np.where(samples.in_least < COUNTLESS, samples.depths, np.inf), y)
    if np.isinf(cap):
        _refuse_uneven_zeros(samples, y)
        return step, _roots(X, step, None)
    if _differ(samples.depths, y, UNEVEN):
        warn(  # with no figure, so that `evaluate` says it once for all its folds
            "Some classes were sequenced deeper than others. So that depth is not learnt, every row is rarefied to "
            "the depths of the shallowest class, in fitting and in scoring."
        )
    step = replace(step, depth=cap, least_reads=_least_reads(samples.in_least[samples.depths > 0]))
    return step, _roots(X, step, depths)
