"""The saved form of the step that takes windows."""

from rpe._format.fields import Fields, State
from rpe._models.stage.step import Step
from rpe._models.stage.windows import Layout, Resampler


def read_resampler(fields: Fields, n_channels: int, n_classes: int) -> Step:
    return Resampler(
        layout=Layout(n_channels, fields.integer("length", 1, 2**31), fields.raw("unequal", bool)),
        centre=fields.array("centre", "f8", (n_channels,)),
        scale=fields.array("scale", "f8", (n_channels,), 0),
    )


def write_resampler(step: Resampler) -> State:
    return {"length": step.layout.length, "unequal": step.layout.unequal, "centre": step.centre, "scale": step.scale}
