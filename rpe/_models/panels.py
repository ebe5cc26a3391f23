"""Members lie side by side in panels of 16, along the last axis of their arrays."""

import numpy as np

from rpe._core.common.loops import PANEL
from rpe._models.record import aligned_empty


def count_panels(n_members: int) -> int:
    return -(-n_members // PANEL)


def by_member(array: np.ndarray, n_members: int) -> np.ndarray:
    """array[panel, ..., lane] as [member, ...]."""
    return np.moveaxis(array, -1, 1).reshape(-1, *array.shape[1:-1])[:n_members]


def in_panels(rows: np.ndarray) -> np.ndarray:
    """rows[member, feature] as [panel, feature, lane], with zeros in the lanes left over."""
    panels = aligned_empty((count_panels(len(rows)), rows.shape[1], PANEL), np.float64)
    panels[-1] = 0
    for lane in range(min(PANEL, len(rows))):
        panels[: len(rows[lane::PANEL]), :, lane] = rows[lane::PANEL]
    return panels
