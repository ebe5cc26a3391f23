"""The training rows' summary, and the two tests of new rows against it: of all columns together, and of each alone."""

import math
from typing import NamedTuple

import numpy as np

from rpe._inputs.layout import Layout
from rpe._inputs.table import Data, dense_columns
from rpe._scoring.record import Record
from rpe._uncertainty.drift.measures import HIGHEST, LOWEST, channel_summaries
from rpe._uncertainty.drift.sample import (
    LEAST_VARIANCE,
    Sample,
    Subjects,
    probe,
    squared_covariances,
    squared_distances,
    summarise,
)


class Comparison(NamedTuple):
    p_value: float
    shifts: np.ndarray  # [measure, column]: the change in its mean, in standard deviations of both samples together
    p_values: np.ndarray  # likewise. They allow for how many there are.


def find_twins(distances: np.ndarray, nearness: float) -> np.ndarray:
    """Groups of rows that are nearer each other than nearly any two training subjects, relative to the median.

    A group is the rows near its first. Following links further would chain the rows of a dense cloud.
    """
    is_near = distances < nearness * np.median(distances[np.triu_indices(len(distances), 1)])
    groups = np.full(len(distances), -1)
    for row in range(len(groups)):
        if groups[row] < 0:
            groups[is_near[row] & (groups < 0)] = groups[row] = row
    return groups


def _p_of_all(excess: float, deviation: float) -> float:
    """For a sum of squares less its mean. Its tail is longest if all terms move as one: chi-squared with one degree."""
    return math.erfc(math.sqrt(max(1 + math.sqrt(2) * excess / max(deviation, 1e-9), 0) / 2))


def _p_of_each(changes: np.ndarray, variances: np.ndarray, pulls: np.ndarray) -> np.ndarray:
    """Bennett's bound, where one subject can move a mean by `pulls`. The normal tail would fail on rare values."""
    u = pulls * np.abs(changes) / variances
    return 2 * np.exp(-variances / (pulls * pulls) * ((1 + u) * np.log1p(u) - u))


class Baseline(Record):
    """It holds means and variances over all training subjects, and nothing of any one."""

    layout: Layout | None  # if the rows are windows, whose channels' summaries are then the columns
    watched: np.ndarray | None  # those of a table's columns that are compared; None for all
    centre: np.ndarray
    scale: np.ndarray
    training: Sample
    squared_covariances: float
    nearness: float  # for `find_twins`
    n_reference_rows: int = 0  # that a batch's correction was found from. It is as noisy as their mean.

    def values(self, X: Data) -> np.ndarray:
        """[row, column], from rows that have left the input stage with their gaps."""
        return dense_columns(X, self.watched) if self.layout is None else channel_summaries(X, self.layout)

    def compare(self, values: np.ndarray, groups: np.ndarray | None) -> Comparison:
        """The test of all columns is Chen and Qin's (2010), on measures in units of their pooled deviation."""
        columns, probed = probe(values, self.centre, self.scale)
        found = find_twins(squared_distances(probed), self.nearness) if groups is None else groups
        subjects = Subjects.of(found, are_certain=groups is not None)
        old, new = self.training, summarise(values, self.centre, self.scale, subjects)
        n_subjects, gain = new.size, 1.0
        if groups is None and len(subjects.weights) < len(values):
            # Some twins are strangers, and count for more than one. Their mean varies less than a single row does.
            of_rows = summarise(values, self.centre, self.scale, Subjects.of(np.arange(len(values)), are_certain=True))
            gain = float(np.clip(of_rows.variances.sum() / (new.variances.sum() + 1e-12), 1, len(values) / new.size))
            new = Sample(new.means, gain * new.variances, gain * new.size)
        n, m, changes = old.size, new.size, new.means - old.means
        pooled = ((n - 1) * old.variances + (m - 1) * new.variances + changes**2 / (1 / n + 1 / m)) / (n + m - 1)
        unit, of_reference = pooled + LEAST_VARIANCE, 1 / self.n_reference_rows if self.n_reference_rows else 0
        noise, share = old.variances / n + new.variances / m + of_reference * pooled, 1 / n + 1 / m + of_reference

        excess = float(((changes**2 - noise) / unit).sum())
        covariances = max(self.squared_covariances, gain**2 * squared_covariances(columns, probed, subjects, pooled))
        of_noise = 1 / (n * n * max(n - 1, 1)) + 1 / (m * m * max(n_subjects - 1, 1))  # `noise` is an estimate too
        p_of_all = _p_of_all(excess, math.sqrt(2 * covariances * (share * share + of_noise)))

        middle = (n * old.means + m * new.means) / (n + m)
        pulls = share * np.maximum(HIGHEST - middle, middle - LOWEST)
        p_values = _p_of_each(changes, np.maximum(noise, share * unit), pulls) * max(np.count_nonzero(pooled), 1)
        shifts = changes / np.sqrt(unit)
        # A change of level moves the size of the z-scores too, but by no more. That is not a change of spread.
        shifts[1, np.abs(changes[1]) <= np.abs(changes[0]) + math.sqrt(LEAST_VARIANCE)] = 0
        return Comparison(min(1.0, 2 * p_of_all, 2 * float(p_values.min())), shifts, p_values.clip(0, 1))
