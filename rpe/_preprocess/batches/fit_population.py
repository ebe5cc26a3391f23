"""Describes the training rows for `Model.adapt`."""

from collections.abc import Iterator

import numpy as np

from rpe._preprocess.batches.fit import probes_of
from rpe._preprocess.batches.matching import find_floors
from rpe._preprocess.batches.model import LARGEST
from rpe._preprocess.batches.population import Population, Summary
from rpe._preprocess.batches.screening import fit_screen, sound_moments
from rpe._scoring.moments import Moments, merge, moments_of
from rpe._training.contrasts import class_contrasts
from rpe._training.data import Training
from rpe._training.replicate_weights import correlation_within_groups, replicate_weights

#: Of a table that is this many times as wide as what the scorer reads, only that is described. It keeps the file of a
#: wide sparse table small. Otherwise the constant columns are described too, since `typicality` watches them.
MOSTLY_UNREAD = 4


def _cells(data: Training, columns: np.ndarray | None, weights: np.ndarray) -> Iterator[dict[int, Moments]]:
    """For each batch, the moments of each class that it has."""
    X, every_row = data.with_gaps, np.arange(len(data.y))
    screens = [fit_screen(probes_of(X, every_row[data.y == k], data.group_of, columns)) for k in range(data.n_classes)]
    for rows in data.rows_by_batch:
        by_class = {k: rows[data.y[rows] == k] for k in np.unique(data.y[rows]).tolist()}
        yield {k: sound_moments(X, own, weights[own], screens[k], columns) for k, own in by_class.items()}


def _summarise(data: Training, held_out: np.ndarray, read: np.ndarray | None) -> Summary:
    """The classes are compared within batches."""
    columns = read if read is not None and MOSTLY_UNREAD * len(read) < data.X.shape[1] else None
    n, width = len(data.y), data.X.shape[1] if columns is None else len(columns)
    # The rows weigh as they did when they were centred. The model has learnt the noise in any other mean of them.
    weights = replicate_weights(data.group_of, correlation_within_groups(data.with_gaps, np.arange(n), data.group_of))
    weights = np.ones(n) if weights is None else weights
    sizes, whole = data.cell_sizes(weights) / n, moments_of(data.X, np.arange(0), columns)
    within, differences = [whole] * data.n_classes, np.zeros((data.n_classes, width))
    for own_sizes, cells in zip(sizes, _cells(data, columns, weights)):
        present, whole = list(cells), merge([whole, *cells.values()])
        shares = own_sizes[present, None] * np.array([each.counts > 0 for each in cells.values()])
        quarters = np.array([each.mean / 4 for each in cells.values()])  # so that no difference overflows
        differences[present] += shares * (quarters - (shares * quarters).sum(axis=0) / (shares.sum(axis=0) + 1e-300))
        for k, each in cells.items():
            within[k] = within[k].merged(each._replace(mean=np.zeros(width)))
    row_shares, unit = sizes.sum(axis=0), np.where(whole.deviation > 0, whole.deviation, np.inf)
    offsets = class_contrasts(sizes, 4 * (differences / unit))
    offsets[data.counts < 2] = 0  # that of a class of one row would store the row
    variances = np.array([np.square(each.deviation / unit) for each in within])
    # Centring a lopsided batch took some of the spread between the classes, which a new batch still has.
    stretch = np.sqrt(np.einsum("k,kj->j", row_shares, variances + offsets**2).clip(1, None))
    spreads, subjects = variances.mean(axis=1), np.bincount(data.y, data.evidence)
    logits = np.log(np.maximum(held_out, 1e-300))
    return Summary(
        columns=columns,
        mean=whole.mean,
        deviation=np.minimum(whole.deviation, LARGEST / stretch) * stretch,
        floors=find_floors(whole),
        row_shares=row_shares / row_shares.sum(),
        subject_shares=None if np.allclose(subjects / subjects.sum(), row_shares) else subjects / subjects.sum(),
        offsets=(offsets / stretch).astype(np.float32),
        # A class's own mean takes up one row's worth of its variance.
        spreads=spreads / ((row_shares * spreads).sum() + 1e-100) + 1 / data.counts,
        held_out_logits=np.array([logits[data.y == k].mean(axis=0) for k in range(data.n_classes)], np.float32),
        sizes=subjects,
    )


def fit_population(data: Training, held_out: np.ndarray, read: np.ndarray | None) -> Population:
    """`held_out` are probabilities, and `read` the columns that the scorer reads, or None for all."""
    return Population(data.priors, None if data.layout else _summarise(data, held_out, read))
