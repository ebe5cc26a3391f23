"""What a mixture's importances need to know of its fit."""

from dataclasses import dataclass

import numpy as np

from rpe._models.record import Record


@dataclass(frozen=True, eq=False)
class Summary(Record):
    part_weights: list[np.ndarray]  # of the members of each part
    deviations: dict[str, np.ndarray]  # of each view's columns, by the view's name
    counts: np.ndarray  # of each class's rows
