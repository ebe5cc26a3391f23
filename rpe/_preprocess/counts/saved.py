"""The saved form of the step that takes counts."""

import numpy as np

from rpe._preprocess.counts.model import Proportions
from rpe._preprocess.step import Step
from rpe._scoring.fields import BIG, Fields, State, require, without_none


def read_proportions(fields: Fields, n_columns: int, n_classes: int) -> Step:
    abundant, n_usual = None, n_columns
    if "abundant" in fields:
        abundant = fields.array("abundant", "i8", (None,), 0, n_columns - 1)
        n_usual = len(abundant)
        require(n_usual < n_columns and (np.diff(abundant) > 0).all(), "'abundant' is not some columns, in order")
    usual = fields.array("usual", "f4", (n_usual,), 0, 1) if "usual" in fields else None
    if "depth" not in fields:
        return Proportions(usual, abundant)
    return Proportions(usual, abundant, fields.number("depth", 1, BIG), fields.integer("least_reads", 1))


def write_proportions(step: Proportions) -> State:
    rarefying = {} if step.depth is None else {"depth": step.depth, "least_reads": step.least_reads}
    return without_none({"usual": step.usual, "abundant": step.abundant}) | rarefying
