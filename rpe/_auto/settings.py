"""The checked arguments of one fit of the self-tuning classifier."""

from typing import NamedTuple

from rpe._preprocess.fit import StageSettings


class AutoSettings(NamedTuple):
    stage: StageSettings
    ordered: bool | None  # None to judge from X
    keep_rows: bool
    panel_size: int | None  # None for a model of every column
    seed: int
