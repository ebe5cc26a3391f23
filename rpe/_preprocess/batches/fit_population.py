"""Describes the training rows for `Model.adapt`."""

import numpy as np

from rpe._preprocess.batches.matching import find_floors
from rpe._preprocess.batches.population import Population, Summary
from rpe._scoring.moments import Moments, merge, moments_of
from rpe._training.data import Training
from rpe._training.replicate_weights import correlation_within_groups, replicate_weights

#: Of a table that is this many times as wide as what the scorer reads, only that is described. It keeps the file of a
#: wide sparse table small. Otherwise the constant columns are described too, since `typicality` watches them.
MOSTLY_UNREAD = 4


def _summarise(data: Training, held_out: np.ndarray, read: np.ndarray | None) -> Summary:
    columns = read if read is not None and MOSTLY_UNREAD * len(read) < data.X.shape[1] else None
    by_class = np.split(np.argsort(data.y, kind="stable"), np.cumsum(data.counts)[:-1])
    classes = [moments_of(data.with_gaps, rows, columns) for rows in by_class]
    # The rows weigh as they did when they were centred. The model has learnt the noise in any other mean of them.
    correlation = correlation_within_groups(data.with_gaps, np.arange(len(data.y)), data.group_of)
    sizes = np.bincount(data.y, replicate_weights(data.group_of, correlation))
    whole, row_shares = merge(map(Moments.weighted, classes, sizes / data.counts)), sizes / len(data.y)
    subject_shares = np.bincount(data.y, data.evidence) / data.evidence.sum()
    unit = np.where(whole.deviation > 0, whole.deviation, np.inf)
    # A class of one row has no offset, since that would store the row.
    offsets = [np.where(each.counts > 1, 2 * ((each.mean / 2 - whole.mean / 2) / unit), 0) for each in classes]
    variances = np.array([np.square(each.deviation / unit).mean() for each in classes])
    within = (row_shares * variances).sum() + 1e-100
    logits = np.log(np.maximum(held_out, 1e-300))
    return Summary(
        columns=columns,
        mean=whole.mean,
        deviation=whole.deviation,
        floors=find_floors(whole),
        row_shares=row_shares,
        subject_shares=None if np.allclose(subject_shares, row_shares) else subject_shares,
        offsets=np.array(offsets, np.float32),
        spreads=variances / within + 1 / data.counts,  # a class's own mean takes up one row's worth of its variance
        held_out_logits=np.array([logits[rows].mean(axis=0) for rows in by_class], np.float32),
    )


def fit_population(data: Training, held_out: np.ndarray, read: np.ndarray | None) -> Population:
    """`held_out` are probabilities, and `read` the columns that the scorer reads, or None for all."""
    return Population(data.priors, None if data.layout else _summarise(data, held_out, read))
