"""Reads `batches`, and warns of batches that centring would harm."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from rpe._inputs.cells import some
from rpe._inputs.labels import factorize_rows
from rpe._inputs.warning import DataWarning, warn
from rpe._preprocess.batches.matching import FEW_ROWS, LEAST_ROWS

#: Batch and class go together if the batch explains over this fraction of the variance of "is in the class", which is
#: the fraction of the class's signal that centring removes. Less would warn of studies that differ harmlessly.
MOST_EXPLAINED = 0.1
#: The chance of that warning for small batches whose classes were dealt at random.
FALSE_ALARMS = 0.01


class Batches(NamedTuple):
    names: np.ndarray
    codes: np.ndarray  # each row's position among them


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


def _small(batches: Batches, counts: np.ndarray, unit: str) -> str | None:
    if not (small := counts.sum(axis=1) < FEW_ROWS).any():
        return None
    return (
        f"Batch {some(batches.names[small].tolist())} is too small: fewer than {FEW_ROWS} {unit}. Centring so few "
        "removes some of their signal, and adds noise. Merge each with a similar batch, or leave it out."
    )


def _confounded(batches: Batches, counts: np.ndarray, classes: np.ndarray) -> str | None:
    sizes = counts.sum(axis=1, keepdims=True)
    n, shares, overall = sizes.sum(), counts / sizes, counts.sum(axis=0) / sizes.sum()
    explained = (sizes * np.square(shares - overall)).sum(axis=0) / (n * overall * (1 - overall))
    chance = chdtrc(len(counts) - 1, n * explained) * (len(classes) if len(classes) > 2 else 1)
    if explained[k := explained.argmax()] <= MOST_EXPLAINED or chance[k] > FALSE_ALARMS:
        return None
    names, most, least = batches.names.tolist(), shares[:, k].argmax(), shares[:, k].argmin()
    return (
        f"Batch and class go together: class {classes.tolist()[k]!r} is {shares[most, k]:.0%} of batch {names[most]!r} "
        f"and {shares[least, k]:.0%} of batch {names[least]!r}. Their effects are confounded, so centring each batch "
        "removes some of the difference between the classes. Fit on batches that hold the classes in similar shares."
    )


def warn_of_batches(batches: Batches, classes: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> None:
    """`y` holds positions in `classes`. The rows that a group has in one batch and class count once."""
    cells = np.column_stack([batches.codes, y, np.arange(len(y)) if groups is None else groups])
    counts = np.zeros((len(batches.names), len(classes)))
    np.add.at(counts, tuple(np.unique(cells, axis=0).T[:2]), 1)
    messages = [_small(batches, counts, "rows" if groups is None else "groups")]
    if len(batches.names) > 1:
        messages.append(_confounded(batches, counts, classes))
    else:
        messages.append(
            "batches names only one batch, so the held-out scores cannot say what to expect in another. Leave batches "
            "out: a model that is fitted without them can be adapted too."
        )
    for message in filter(None, messages):
        warn(message, DataWarning)
