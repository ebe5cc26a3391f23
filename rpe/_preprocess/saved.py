"""The saved form of the input stage."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rpe._preprocess.batches.model import LARGEST, BatchCorrection, UnknownBatch
from rpe._preprocess.counts.model import Proportions
from rpe._preprocess.counts.saved import read_proportions, write_proportions
from rpe._preprocess.filling.model import Filler
from rpe._preprocess.filling.saved import read_filler, write_filler
from rpe._preprocess.model import Stage
from rpe._preprocess.step import Step
from rpe._preprocess.windows.model import Resampler
from rpe._preprocess.windows.saved import read_resampler, write_resampler
from rpe._scoring.fields import Fields, State, require, without_none


def _read_batch(fields: Fields, n_columns: int, n_classes: int) -> Step:
    return BatchCorrection(
        origin=fields.array("origin", "f8", (n_columns,)),
        scale=fields.array("scale", "f8", (n_columns,), 0),
        destination=fields.array("destination", "f8", (n_columns,)),
        flat=fields.number("flat", 0, LARGEST) if "flat" in fields else None,
    )


class StepKind(NamedTuple):
    record: type[Step]
    read: Callable[[Fields, int, int], Step]  # of the fields, the columns that the step takes, and n_classes
    write: Callable[[Any], State]


STEPS = {
    "windows": StepKind(Resampler, read_resampler, write_resampler),
    "proportions": StepKind(Proportions, read_proportions, write_proportions),
    "batch": StepKind(BatchCorrection, _read_batch, lambda step: without_none(step.__getstate__())),
    "unknown batch": StepKind(UnknownBatch, lambda *_: UnknownBatch(), UnknownBatch.__getstate__),
    "fill": StepKind(Filler, read_filler, write_filler),
}


def _check_order(steps: list[Step]) -> None:
    """Each step may then trust the rows that it is given, and the scorer gets no gaps."""
    for step, following in zip(steps, [*steps[1:], None]):
        require(not (step.fills and following), "a step follows the one that fills gaps")
        require(not isinstance(following, Proportions), "a step comes before the proportions")
        require(not isinstance(following, Resampler), "a step comes before the one that takes windows")
        if isinstance(step, BatchCorrection | UnknownBatch):
            require(following is None or following.fills, "a step follows the batch's, and does not fill gaps")
        if isinstance(step, BatchCorrection):
            require(following or step.scale.all(), "'scale' makes gaps that no step fills")


def read_stage(fields: Fields, n_classes: int) -> tuple[Stage, int]:
    """The stage, and the number of columns that it gives the scorer."""
    width = n_features = fields.integer("n_features", 1)
    names = fields.raw("feature_names", (list, type(None)))
    named = names is None or (len(names) == n_features and all(isinstance(name, str) for name in names))
    require(named, "'feature_names' is not one string for each feature")
    steps: list[Step] = []
    for each in fields.children("steps"):
        steps.append(STEPS[each.choice("kind", STEPS)].read(each, width, n_classes))
        width = steps[-1].width(width)
    _check_order(steps)
    ignored = fields.array("ignored", "i8", (None,), 0, n_features - 1) if "ignored" in fields else None
    namesakes = fields.array("namesakes", "i8", (n_features, 2), 0) if "namesakes" in fields else None
    require(namesakes is None or (namesakes[:, 0] < namesakes[:, 1]).all(), "'namesakes' has a rank beyond its count")
    stage = Stage(n_features, names, tuple(steps), ignored, namesakes)
    require(ignored is None or stage.resampler is None, "a model of windows has 'ignored' columns")
    return stage, width


def _write_step(step: Step) -> State:
    name = next(name for name, kind in STEPS.items() if type(step) is kind.record)
    return {"kind": name, **STEPS[name].write(step)}


def write_stage(stage: Stage) -> State:
    steps = list(map(_write_step, stage.steps))
    optional = without_none({"ignored": stage.ignored, "namesakes": stage.namesakes})
    return {"n_features": stage.n_features, "feature_names": stage.feature_names, "steps": steps, **optional}
