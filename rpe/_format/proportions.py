"""The saved form of the step that takes counts."""

from rpe._format.fields import Fields, State
from rpe._models.stage.proportions import Proportions
from rpe._models.stage.step import Step


def read_proportions(fields: Fields, n_columns: int, n_classes: int) -> Step:
    usual = fields.array("usual", "f4", (n_columns,), 0, 1) if "usual" in fields else None
    return Proportions(usual)


def write_proportions(step: Proportions) -> State:
    return {} if step.usual is None else {"usual": step.usual}
