"""The saved form of the step that takes windows."""

from rpe._inputs.layout import Layout
from rpe._preprocess.step import Step
from rpe._preprocess.windows.model import FARTHEST, Lengths, Resampler
from rpe._scoring.fields import Fields, State, without_none


def _read_lengths(fields: Fields, length: int) -> Lengths:
    return Lengths(
        shortest=fields.integer("shortest", 1, length),
        longest=fields.integer("longest", length, 2**31),
        stretch=fields.number("stretch", 1, 2**20),
    )


def read_resampler(fields: Fields, n_channels: int, n_classes: int) -> Step:
    layout = Layout(n_channels, fields.integer("length", 1, 2**31), fields.raw("unequal", bool))
    return Resampler(
        layout=layout,
        centre=fields.array("centre", "f8", (n_channels,)),
        scale=fields.array("scale", "f8", (n_channels,), 0),
        lengths=_read_lengths(fields, layout.length) if "shortest" in fields else None,
        reach=fields.array("reach", "f8", (n_channels,), 1, FARTHEST) if "reach" in fields else None,
    )


def write_resampler(step: Resampler) -> State:
    state = {"length": step.layout.length, "unequal": step.layout.unequal, "centre": step.centre, "scale": step.scale}
    return without_none(state | {"reach": step.reach}) | (step.lengths._asdict() if step.lengths else {})
