"""The input stage as a graph. Gaps travel as a mask beside the values, since runtimes differ in what NaN does."""

from typing import Any, NamedTuple

import numpy as np

from rpe._io.onnx.filling import fill_gaps, nearest_known
from rpe._io.onnx.graph import Tensor, concatenate, exporter, refusal
from rpe._io.onnx.rarefying import rarefy
from rpe._preprocess.batches.model import LARGEST, BatchCorrection, UnknownBatch
from rpe._preprocess.counts.model import Proportions
from rpe._preprocess.filling.model import Filler
from rpe._preprocess.model import Stage
from rpe._preprocess.windows.model import BRIDGE_DIVISOR, FARTHEST, LEAST_KNOWN, MOST_STRETCH, Resampler


class Flow(NamedTuple):
    """`Rows`, in a graph."""

    values: Tensor  # float64, finite, and 0 in the gaps
    gaps: Tensor
    refused: Tensor  # [row, 1]: whether rpe raises an error for the row, which a graph cannot
    trust: Any = 1.0  # this and `completeness` are numbers, or tensors of [row, 1]
    log_priors: np.ndarray | None = None
    completeness: Any = 1.0


def _mask(columns: np.ndarray, width: int) -> np.ndarray:
    return np.isin(np.arange(width), columns)


def _count_steps(gaps: Tensor, length: int) -> Tensor:
    """[row, 1, 1]: a window ends at the last step that any channel has a value for."""
    return (~gaps).any(axis=1).where(np.arange(1, length + 1), 0).reduce("Max")


def _bridged(values: Tensor, gaps: Tensor, n_steps: Tensor, length: int) -> tuple[Tensor, Tensor]:
    """The values and gaps of [row, channel, step], once the short gaps among each window's `n_steps` are bridged."""
    before, after = nearest_known(gaps, length)
    left, right = (values.pad(1, 1).take_along(each + 1) for each in (before, after))
    left, right = (before < 0).where(right, left), (after >= length).where(left, right)
    line = left + (right - left) * ((np.arange(length) - before) / (after - before).maximum(1))
    is_short = after.minimum(n_steps) - before - 1 <= (n_steps / BRIDGE_DIVISOR).op("Floor").maximum(1)
    is_bridged = gaps & is_short & ((~gaps).reduce("Sum") >= LEAST_KNOWN * n_steps.maximum(1))
    return is_bridged.where(line, values), gaps & ~is_bridged


def _stretched(values: Tensor, gaps: Tensor, n_steps: Tensor, length: int) -> list[Tensor]:
    """A window that ends in NaN is a shorter one, and is interpolated to the full length."""
    places = np.arange(length) * (n_steps - 1).maximum(0) / max(length - 1, 1) + 0 * values
    lower, upper = places.op("Floor"), places.op("Ceil")
    values = values.take_along(lower) * (1 - (places - lower)) + values.take_along(upper) * (places - lower)
    return [values, gaps.take_along(lower) | gaps.take_along(upper)]


def _windows(step: Resampler, flow: Flow, width: int) -> Flow:
    if step.layout.unequal:
        raise refusal("a model of windows of unequal lengths. Resample them to one length, and fit again")
    length = step.layout.length
    values = ((flow.values - step.centre[:, None]) * step.scale[:, None]).clip(-FARTHEST, FARTHEST)
    if step.reach is not None:
        reach = step.reach[:, None]
        damped = reach * (1 + (abs(values).maximum(reach) / reach).op("Log"))
        values = (abs(values) > reach).where(values.op("Sign") * damped, values)
    n_steps = _count_steps(flow.gaps, length)

    def mended() -> list[Tensor]:
        return _stretched(*_bridged(values, flow.gaps, n_steps, length), n_steps, length)

    values, gaps = (
        each.reshape(step.layout.width) for each in values.graph.only_if(flow.gaps, mended, [values, flow.gaps])
    )
    is_too_short = ((n_steps > 0) & (n_steps < np.ceil(length / MOST_STRETCH))).reshape(1)
    return Flow(gaps.where(0, values.rounded_to_float32()), gaps, flow.refused | is_too_short)


def _proportions(step: Proportions, flow: Flow, width: int) -> Flow:
    usual = np.zeros(width) if step.usual is None else step.usual_of(np.arange(width), width)
    values, coverage = flow.values.maximum(0), (1 - flow.gaps.where(usual, 0).reduce("Sum")).maximum(1e-6)
    if step.depth is not None:
        values = rarefy(values, step.depth * coverage, step.least_reads, width)
    totals = values.reduce("Sum") / coverage
    roots = (values / (totals > 0).where(totals, 1)).op("Sqrt").rounded_to_float32()
    return flow._replace(values=roots, refused=flow.refused | (flow.values < 0).any())


def _batch(step: BatchCorrection, flow: Flow, width: int) -> Flow:
    gaps = flow.gaps | (step.scale == 0)
    values = ((flow.values - step.origin) * step.scale + step.destination).clip(-LARGEST, LARGEST)
    if step.flat is not None:
        highest, lowest = (
            flow.gaps.where(-LARGEST, flow.values).reduce("Max"),
            flow.gaps.where(LARGEST, flow.values).reduce("Min"),
        )
        values = (highest / 2 - lowest / 2 > step.flat).where(values, 0)
    return flow._replace(values=gaps.where(0, values), gaps=gaps)


def _fill(step: Filler, flow: Flow, width: int) -> Flow:
    imputer, values, gaps = step.imputer, flow.values, flow.gaps
    if imputer.ignored is not None:
        is_read = ~_mask(imputer.ignored, width)
        values, gaps = values * is_read, gaps & is_read
    missing = gaps.reduce("Mean")

    def filled() -> list[Tensor]:
        described, lost = fill_gaps(imputer, values.take(imputer.columns), gaps.take(imputer.columns), step.reliance)
        if imputer.columns is None:
            return [described, lost]
        sources = np.arange(width)
        sources[imputer.columns] = width + np.arange(len(imputer.columns))
        return [concatenate([values, described]).take(sources), lost]

    complete, lost = values.graph.only_if(gaps, filled, [values, missing])
    trust = ((1 - lost) / max(1 - step.usual_loss, 1e-9)).clip(0, 1)
    return Flow(complete, gaps, flow.refused, trust, step.log_priors, 1 - missing)


#: Each function takes the step, the rows, and their number of columns.
STEPS: dict[type, Any] = {
    Resampler: _windows,
    Proportions: _proportions,
    BatchCorrection: _batch,
    UnknownBatch: "a model that was fitted with batches until it is adapted to one. Export model.adapt(...)",
    Filler: _fill,
}


def through_stage(stage: Stage, X: Tensor) -> Flow:
    width = stage.n_features
    if stage.ignored is not None:
        X = X.graph.constant(_mask(stage.ignored, width)).where(0, X)
    gaps, is_infinite = X.op("IsNaN"), X.op("IsInf")
    refused = is_infinite.reshape(width * (stage.layout.length if stage.layout else 1)).any()
    if not stage.fills:
        refused = refused | _has_refused_gap(gaps, stage)
    flow = Flow((gaps | is_infinite).where(0, X).cast(float), gaps, refused)
    for step in stage.steps:
        flow, width = exporter(STEPS, type(step))(step, flow, width), step.width(width)
    return flow


def _has_refused_gap(gaps: Tensor, stage: Stage) -> Tensor:
    """For a stage that fills none. The steps that end a window and hold no value are no gaps, unless they are all."""
    if stage.layout is None:
        return gaps.any()
    n_steps = _count_steps(gaps, stage.layout.length).reshape(1)
    return (~gaps).reshape(stage.layout.size).reduce("Sum") < (stage.n_features * n_steps).maximum(1)
