"""`Model.adapt`: the contents of a model for another batch, or for other class shares."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rpe._auto.model import Mixture
from rpe._inputs.cells import some
from rpe._inputs.index import refuse_other_order
from rpe._inputs.shares import class_numbers, read_class_shares
from rpe._inputs.table import Data, Table, dense_columns, evenly_spaced
from rpe._inputs.warning import DataWarning, warn
from rpe._preprocess.batches.chance import certainty_of_shift
from rpe._preprocess.batches.matching import FEW_ROWS, LEAST_ROWS, Target, match
from rpe._preprocess.batches.model import LARGEST, BatchCorrection, UnknownBatch, spans
from rpe._preprocess.batches.population import Population, Summary
from rpe._preprocess.batches.reference import Reference, measure_reference, refuse_one_sample
from rpe._preprocess.model import Stage
from rpe._scoring.moments import CHUNK_VALUES
from rpe._serving.contents import Contents
from rpe._uncertainty.guard import LEAST_FOR_SPREAD
from rpe._uncertainty.typicality.model import Typicality

#: The reference rows that are scored, to see what a correction does. More cost time, and change little.
N_PROBES = 100
#: A row is blank if its values span this many times less than those of every reference row.
FLAT = 10
#: A warning comes if more of them than this are atypical once adapted. Less would warn of batches that score well.
MOST_REFUSED = 0.3


def _place(stage: Stage) -> int:
    """Where the batch's step is, or belongs: last, but for the filling of gaps."""
    return sum(not (step.fills or isinstance(step, BatchCorrection | UnknownBatch)) for step in stage.steps)


def _with_correction(contents: Contents, summary: Summary, correction: BatchCorrection) -> Contents:
    """Columns that the summary leaves out, which the scorer ignores, pass as they are."""
    stage, typicality = contents.stage, contents.typicality
    if isinstance(typicality, Typicality) and not correction.changes_nothing:
        typicality = replace(typicality, profile=typicality.profile.for_corrected_rows())
    if summary.columns is not None:
        fields = np.outer([0.0, 1.0, 0.0], np.ones(contents.scorer.n_features))
        fields[:, summary.columns] = correction.origin, correction.scale, correction.destination
        correction = BatchCorrection(fields[0], fields[1], fields[2], correction.flat)
    steps = (*stage.steps[: _place(stage)], correction, *(step for step in stage.steps if step.fills))
    return replace(contents, stage=replace(stage, steps=steps), typicality=typicality)


def _with_intercept(contents: Contents, table: Table, reference: Reference, certainty: float) -> Contents:
    """Moves the logits until the reference rows' mean is that of held-out rows in the same mix of classes.

    Matching the columns does not do that. The model has learnt the noise in the training classes' means, and its
    kernels are not linear. `certainty` is that the batch differs, by its columns.
    """
    mixture, population = contents.scorer, contents.population
    assert isinstance(mixture, Mixture) and population is not None and population.summary is not None
    fitted = mixture.intercept if population.intercept is None else population.intercept
    plain = replace(contents, scorer=replace(mixture, intercept=fitted), population=None, guard=None)
    logits = plain.map(table, lambda rows: plain.scorer.scores(rows.values, 1), fitted.shape, 1)[reference.is_sound]
    logits -= logits.mean(axis=1, keepdims=True)
    wanted = np.einsum("k,kl->l", reference.mix, population.summary.held_out_logits)
    shift = wanted - wanted.mean() - logits.mean(axis=0)
    probes = logits[evenly_spaced(len(logits), N_PROBES)]
    certainty = max(certainty, certainty_of_shift(shift, probes, reference.batch.looseness))
    intercept = fitted + certainty * shift / max(mixture.sharpness, 1e-9)
    return replace(
        contents, scorer=replace(mixture, intercept=intercept), population=replace(population, intercept=fitted)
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


def _for_batch(contents: Contents, summary: Summary, X: Any, y: Any, mix: np.ndarray) -> Contents:
    stage, table = contents.stage, contents.stage.open(X)
    if (n_rows := table.values.shape[0]) < LEAST_ROWS:
        raise ValueError(
            f"Too few reference rows: adapt needs at least {LEAST_ROWS} to find a batch's means and spreads, and X has "
            f"{n_rows}. A few dozen are better."
        )
    labels = None if y is None else class_numbers(y, contents.classes, n_rows)
    refuse_other_order(X, y=y)
    before = replace(stage, steps=stage.steps[: _place(stage)])

    def chunks() -> Iterator[np.ndarray]:
        for _, given in stage.chunks(table, most_rows=max(1, CHUNK_VALUES // len(summary.mean))):
            yield dense_columns(before.run(given, 1).values, summary.columns)

    reference = measure_reference(chunks, n_rows, summary, labels, mix)
    offset, deviation = summary.of_mix(reference.mix)
    target = Target(summary.mean + offset, deviation, summary.floors)
    refuse_one_sample(reference.batch.moments, target)
    correction, certainty = match(reference.batch, target)
    if len(summary.mean) >= LEAST_FOR_SPREAD and not correction.changes_nothing:
        correction = replace(
            correction, flat=float(np.fmin.reduce(spans(reference.batch.probes), initial=LARGEST)) / FLAT
        )
    adapted = _with_intercept(_with_correction(contents, summary, correction), table, reference, certainty)
    if len(failed := np.flatnonzero(~reference.is_sound)):
        warn(f"Reference rows that are far from the others were left out: {some(failed.tolist())}.", DataWarning)
    if n_rows < FEW_ROWS and y is None:
        warn(
            f"Only {n_rows} reference rows, whose classes are taken to be mixed as in class_shares. So few may well be "
            "lopsided, which would move every score. Give adapt more rows, or their labels as y.",
            DataWarning,
        )
    _warn_if_still_atypical(adapted, next(stage.chunks(table, most_rows=N_PROBES))[1])
    return replace(adapted, baseline=adapted.baseline and replace(adapted.baseline, n_reference_rows=n_rows))


def _with_shares(contents: Contents, population: Population, class_shares: Any) -> Contents:
    if isinstance(class_shares, str) and class_shares == "training":
        return replace(contents, population=replace(population, class_shares=None))
    if not population.priors.all():
        raise ValueError("This model was fitted with a class_weight of 0, which class_shares cannot undo.")
    shares = read_class_shares(class_shares, contents.classes)
    return replace(contents, population=replace(population, class_shares=shares))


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
        contents = _with_shares(contents, population, class_shares)
    if X is None:
        return contents
    if (summary := population.summary) is None:
        raise ValueError(
            "A model of windows cannot be adapted to a batch, which is corrected column by column, and a window's "
            "times are not columns. Scale each batch's channels before fitting. adapt(class_shares=...) does work."
        )
    if y is None and class_shares is None:
        raise ValueError(
            "adapt cannot tell a shifted batch from one with more of some class, so it must be told the mix. Pass the "
            "rows' labels as y, or class_shares. class_shares='training' says that the classes are mixed as they were "
            "among the training subjects."
        )
    assert contents.population is not None
    mixes = contents.population.class_shares, summary.subject_shares, summary.row_shares
    return _for_batch(contents, summary, X, y, next(each for each in mixes if each is not None))
