"""The saved form of the input stage."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rpe._format.fields import Fields, State, require
from rpe._models.stage.batch import BatchCorrection, UnknownBatch
from rpe._models.stage.filler import Filler, Imputer
from rpe._models.stage.proportions import Proportions
from rpe._models.stage.stage import Stage
from rpe._models.stage.step import Step
from rpe._models.stage.windows import Layout, Resampler


def _read_filler(fields: Fields, n_columns: int, n_classes: int) -> Step:
    loadings = fields.array("loadings", "f4", (n_columns, None), -1e6, 1e6)
    require(loadings.shape[1] <= n_columns, "'loadings' has more components than there are features")
    return Filler(
        imputer=Imputer(
            mean=fields.array("mean", "f8", (n_columns,)),
            deviation=fields.array("deviation", "f8", (n_columns,), 0),
            loadings=loadings,
            noise=fields.number("noise", 1e-12, 1),
        ),
        reliance=fields.array("reliance", "f8", (n_columns,), 0, 1),
        usual_loss=fields.number("usual_loss", 0, 1),
        log_priors=fields.array("log_priors", "f8", (n_classes,), -1000, 0),
    )


def _write_filler(filler: Filler) -> State:
    imputer = filler.imputer
    state = {"mean": imputer.mean, "deviation": imputer.deviation, "loadings": imputer.loadings, "noise": imputer.noise}
    return state | {"reliance": filler.reliance, "usual_loss": filler.usual_loss, "log_priors": filler.log_priors}


def _read_proportions(fields: Fields, n_columns: int, n_classes: int) -> Step:
    usual = fields.array("usual", "f4", (n_columns,), 0, 1) if "usual" in fields else None
    return Proportions(usual)


def _write_proportions(step: Proportions) -> State:
    return {} if step.usual is None else {"usual": step.usual}


def _read_batch(fields: Fields, n_columns: int, n_classes: int) -> Step:
    return BatchCorrection(
        origin=fields.array("origin", "f8", (n_columns,)),
        scale=fields.array("scale", "f8", (n_columns,), 0),
        destination=fields.array("destination", "f8", (n_columns,)),
    )


def _read_resampler(fields: Fields, n_channels: int, n_classes: int) -> Step:
    return Resampler(
        layout=Layout(n_channels, fields.integer("length", 1, 2**31), fields.raw("unequal", bool)),
        centre=fields.array("centre", "f8", (n_channels,)),
        scale=fields.array("scale", "f8", (n_channels,), 0),
    )


def _write_resampler(step: Resampler) -> State:
    return {"length": step.layout.length, "unequal": step.layout.unequal, "centre": step.centre, "scale": step.scale}


class StepKind(NamedTuple):
    record: type[Step]
    read: Callable[[Fields, int, int], Step]  # of the fields, the columns that the step takes, and n_classes
    write: Callable[[Any], State]


STEPS = {
    "windows": StepKind(Resampler, _read_resampler, _write_resampler),
    "proportions": StepKind(Proportions, _read_proportions, _write_proportions),
    "batch": StepKind(BatchCorrection, _read_batch, BatchCorrection.__getstate__),
    "unknown batch": StepKind(UnknownBatch, lambda *_: UnknownBatch(), UnknownBatch.__getstate__),
    "fill": StepKind(Filler, _read_filler, _write_filler),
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
    return Stage(n_features, names, tuple(steps)), width


def _write_step(step: Step) -> State:
    name = next(name for name, kind in STEPS.items() if type(step) is kind.record)
    return {"kind": name, **STEPS[name].write(step)}


def write_stage(stage: Stage) -> State:
    steps = list(map(_write_step, stage.steps))
    return {"n_features": stage.n_features, "feature_names": stage.feature_names, "steps": steps}
