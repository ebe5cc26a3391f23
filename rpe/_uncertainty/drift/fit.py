"""Sums up the training rows for `Model.drift`."""

import numpy as np

from rpe._core.common.moments import moments
from rpe._inputs.table import dense_columns
from rpe._training.data import Training
from rpe._training.disclosure import sample_size, sizes_for_weights
from rpe._uncertainty.drift.measures import FLAT, channel_summaries
from rpe._uncertainty.drift.model import Baseline
from rpe._uncertainty.drift.sample import (
    MOST_ROWS,
    N_PROBED_SUBJECTS,
    Subjects,
    probe,
    some_rows,
    squared_covariances,
    squared_distances,
    summarise,
)
from rpe._uncertainty.typicality.profile import Profile

#: New rows are taken for replicates if they are nearer than all but this fraction of the pairs of training subjects.
#: More finds looser replicates, and joins more strangers, which weakens the test.
NEAREST_PAIRS = 0.02


def _subjects(groups: np.ndarray, are_detected: bool) -> Subjects:
    """As new rows' are, but no weight may single one out."""
    subjects = Subjects.of(groups, are_certain=not are_detected)
    if are_detected:
        return subjects
    sizes = np.bincount(subjects.numbers)
    weights = sizes / sizes_for_weights(sizes)
    return subjects._replace(weights=weights / weights.sum())


def _nearness(measures: np.ndarray, subjects: Subjects) -> float:
    some = some_rows(len(measures), N_PROBED_SUBJECTS)
    distances = squared_distances(measures[some])[subjects.numbers[some, None] < subjects.numbers[some]]
    low, median = np.quantile(distances, [NEAREST_PAIRS, 0.5], method="lower") if len(distances) else (0, 0)
    return float(low / median) if median > 0 else 0.0


def fit_baseline(data: Training, profile: Profile) -> Baseline:
    """A table's columns are chosen, centred and scaled as typicality's are, which the file already holds."""
    rows = some_rows(len(data.y), sample_size(len(data.y), MOST_ROWS))
    X = data.with_gaps if len(data.y) == len(rows) else data.with_gaps[rows]
    if data.layout is None:
        values, centre, scale = dense_columns(X, profile.watched), profile.centre, profile.scale
    else:
        centre, deviation, _ = moments(values := channel_summaries(X, data.layout))
        scale = 1 / (deviation + FLAT)
    subjects = _subjects(data.group_of[rows], data.groups_detected)
    training, (columns, probed) = summarise(values, centre, scale, subjects), probe(values, centre, scale)
    return Baseline(
        layout=data.layout,
        watched=profile.watched,
        centre=centre,
        scale=scale,
        training=training,
        squared_covariances=squared_covariances(columns, probed, subjects, training.variances),
        nearness=_nearness(probed, subjects),
    )
