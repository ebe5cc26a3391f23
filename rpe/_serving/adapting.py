"""`Model.adapt`: the contents of a model for another batch, or for other class shares."""

from dataclasses import replace
from typing import Any

import numpy as np

from rpe._inputs.index import refuse_other_order
from rpe._inputs.shares import read_class_shares, shares_of_labels
from rpe._inputs.table import Data, Table
from rpe._inputs.warning import DataWarning, warn
from rpe._preprocess.batches.matching import FEW_ROWS, LEAST_ROWS, Target, match
from rpe._preprocess.batches.model import BatchCorrection, UnknownBatch
from rpe._preprocess.batches.population import Summary
from rpe._preprocess.model import Stage
from rpe._scoring.moments import Moments, merge, moments_of
from rpe._serving.contents import Contents
from rpe._uncertainty.typicality.model import Typicality

#: The reference rows that are scored, to see what a correction does. More cost time, and change little.
N_PROBES = 100
#: A warning comes if more of them than this are atypical once adapted. Less would warn of batches that score well.
MOST_REFUSED = 0.3


def _place(stage: Stage) -> int:
    """Where the batch's step is, or belongs: last, but for the filling of gaps."""
    return sum(not (step.fills or isinstance(step, BatchCorrection | UnknownBatch)) for step in stage.steps)


def _corrected(
    contents: Contents, summary: Summary, batch: Moments, mean: np.ndarray, deviation: np.ndarray
) -> Contents:
    """Columns that the summary leaves out, which the scorer ignores, pass as they are."""
    stage, correction = contents.stage, match(batch, Target(mean, deviation, summary.floors))
    if summary.columns is not None:
        fields = np.outer([0.0, 1.0, 0.0], np.ones(contents.scorer.n_features))
        fields[:, summary.columns] = correction.origin, correction.scale, correction.destination
        correction = BatchCorrection(*fields)
    steps = (*stage.steps[: _place(stage)], correction, *(step for step in stage.steps if step.fills))
    typicality = contents.typicality
    if isinstance(typicality, Typicality):
        typicality = replace(typicality, profile=typicality.profile.for_corrected_rows())
    return replace(contents, stage=replace(stage, steps=steps), typicality=typicality)


def _measure(stage: Stage, table: Table, summary: Summary) -> Moments:
    """The moments of the reference rows where they would meet the batch's step."""
    before = replace(stage, steps=stage.steps[: _place(stage)])
    chunks = (before.run(given, 1).values for _, given in stage.chunks(table))
    return merge(moments_of(each, np.arange(each.shape[0]), summary.columns) for each in chunks)


def _for_mix(contents: Contents, summary: Summary, batch: Moments, mix: np.ndarray, probes: Data) -> Contents:
    """Centres the batch on the matching mix of the training classes' means, or part of the way there.

    The model has learnt the noise in those means, so it scores them as more extreme than new rows of their classes
    are. The batch is therefore moved only until its logits have moved as far as those of held-out rows would.
    """
    offset, deviation = summary.of_mix(mix)

    def moved(fraction: float) -> Contents:
        return _corrected(contents, summary, batch, summary.mean + fraction * offset, deviation)

    start, end = (each.scores(each.stage.run(probes, 1), 1).mean(axis=0) for each in (moved(0), moved(1)))
    whole_way = end - start - (end - start).mean()
    wanted = np.einsum("k,kl->l", mix - summary.row_shares, summary.held_out_logits)
    return moved(np.clip(((wanted * whole_way).sum() + 1e-12) / (np.square(whole_way).sum() + 1e-12), 0, 1))


def _check_rows(n_rows: int, batch: Moments, summary: Summary, are_labelled: bool) -> None:
    if not batch.deviation.any() and summary.deviation.any():
        raise ValueError(
            "No column varies among the reference rows, so they cannot show the batch's spread. Give adapt the rows "
            "of different samples."
        )
    if n_rows < FEW_ROWS and not are_labelled:
        warn(
            f"Only {n_rows} reference rows, whose classes are taken to be mixed as in class_shares or else as in "
            "training. So few may well be lopsided, which would move every score. Give adapt more rows, or their "
            "labels as y.",
            DataWarning,
        )


def _warn_if_still_atypical(adapted: Contents, probes: Data) -> None:
    refused = adapted.typicalities(probes, 1) < 0.05
    if refused.mean() > MOST_REFUSED and refused.sum() > LEAST_ROWS:
        warn(
            f"Even after adapting, typicality refuses {refused.mean():.0%} of the reference rows. They differ from the "
            "training rows by more than a shift and scale of each column, so scores may be wrong. Check that they are "
            "one batch, hold no failed sample, and are on the training rows' kind of scale (logarithms or not).",
            DataWarning,
        )


def _for_batch(contents: Contents, X: Any, y: Any) -> Contents:
    assert contents.population is not None
    if (summary := contents.population.summary) is None:
        raise ValueError(
            "A model of windows cannot be adapted to a batch, which is corrected column by column, and a window's "
            "times are not columns. Scale each batch's channels before fitting. adapt(class_shares=...) does work."
        )
    table = contents.stage.open(X)
    if (n_rows := table.values.shape[0]) < LEAST_ROWS:
        raise ValueError(
            f"Too few reference rows: adapt needs at least {LEAST_ROWS} to find a batch's means and spreads, and X has "
            f"{n_rows}. A few dozen are better."
        )
    mix = contents.population.class_shares if y is None else shares_of_labels(y, contents.classes, n_rows)
    mix = summary.subject_shares if mix is None else mix
    refuse_other_order(X, y=y)
    batch = _measure(contents.stage, table, summary)
    _check_rows(n_rows, batch, summary, y is not None)
    _, probes = next(contents.stage.chunks(table, most_rows=N_PROBES))
    if mix is None:
        adapted = _corrected(contents, summary, batch, summary.mean, summary.deviation)
    else:
        adapted = _for_mix(contents, summary, batch, mix, probes)
    _warn_if_still_atypical(adapted, probes)
    return adapted


def adapt(contents: Contents, X: Any, y: Any, class_shares: Any) -> Contents:
    if (population := contents.population) is None:
        raise contents.scorer.lacks("adapt")
    if X is None and y is not None:
        raise ValueError(
            "y labels the reference rows, so adapt needs them too, as X. For a prevalence, use class_shares."
        )
    if X is None and class_shares is None:
        raise ValueError("adapt needs reference rows X from the new batch, or class_shares, or both.")
    if class_shares is not None:
        if not population.priors.all():
            raise ValueError("This model was fitted with a class_weight of 0, which class_shares cannot undo.")
        shares = read_class_shares(class_shares, contents.classes)
        contents = replace(contents, population=replace(population, class_shares=shares))
    return contents if X is None else _for_batch(contents, X, y)
