"""Measures the reference rows of a new batch, and checks that they can stand for it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rpe._inputs.table import evenly_spaced
from rpe._preprocess.batches.matching import Batch, Target
from rpe._preprocess.batches.population import Summary
from rpe._preprocess.batches.screening import N_PROBES, fit_screen
from rpe._scoring.moments import Moments, moments_of

#: Rows whose spread is under this fraction of the training rows', in the same units, are taken for repeats of one.
ONE_SAMPLE = 1 / 3


class Reference(NamedTuple):
    batch: Batch
    mix: np.ndarray  # the class shares of its sound rows
    is_sound: np.ndarray  # for each row


def measure_reference(
    chunks: Callable[[], Iterator[np.ndarray]], n_rows: int, summary: Summary, y: np.ndarray | None, mix: np.ndarray
) -> Reference:
    """`chunks` gives the rows anew at each call, dense and in the summary's columns. Any `y` overrules `mix`."""
    is_probe, first, probes = np.isin(np.arange(n_rows), evenly_spaced(n_rows, N_PROBES)), 0, []
    for rows in chunks():
        probes.append(rows[is_probe[first : (first := first + len(rows))]])
    screen = fit_screen(np.concatenate(probes), winsorise=summary.sizes is not None)
    is_sound, moments = [], moments_of(probes[0], np.arange(0))
    for rows in chunks():
        is_sound.append(screen.is_sound(rows))
        moments = moments.merged(moments_of(screen.apply(rows), np.arange(is_sound[-1].sum())))
    sound = np.concatenate(is_sound)
    if y is not None:
        mix = np.bincount(y[sound], minlength=len(mix)) / sound.sum()
    looseness = 1 / sound.sum() + summary.looseness(mix)
    return Reference(Batch(moments, screen.apply(np.concatenate(probes)), looseness), mix, sound)


def refuse_one_sample(batch: Moments, target: Target) -> None:
    """Smaller units would shrink the differences between the columns' means as much as their spreads."""
    if (
        not (known := (target.deviation > 0) & (batch.counts > 1) & np.isnan(target.floors)).any()
        and batch.deviation.any()
    ):
        return
    if batch.deviation.any():
        unit = max(np.abs(target.mean[known]).max(), target.deviation[known].max())
        with np.errstate(all="ignore"):
            ratio = np.median(batch.deviation[known] / target.deviation[known])
            own, usual = batch.mean[known] / unit, target.mean[known] / unit
            own, usual = own - own.mean(), usual - usual.mean()
            gain = (own * usual).sum() / np.square(usual).sum()
            error = np.sqrt(np.square(own - gain * usual).sum() / np.square(usual).sum() / (known.sum() - 2))
        if not (ratio < ONE_SAMPLE and gain - 3 * error > 2 * ratio):
            return
    elif not target.deviation.any():
        return
    raise ValueError(
        "The reference rows hardly vary, like repeats of one sample or of a pool, so they cannot show the batch's "
        "spread. Give adapt the rows of different samples."
    )
