"""Members lie side by side in packs of 16, along the last axis of their arrays."""

import numpy as np

from rpe._core.common.loops import PACK
from rpe._scoring.record import aligned_empty


def count_packs(n_members: int) -> int:
    return -(-n_members // PACK)


def by_member(array: np.ndarray, n_members: int) -> np.ndarray:
    """array[pack, ..., lane] as [member, ...]."""
    return np.moveaxis(array, -1, 1).reshape(-1, *array.shape[1:-1])[:n_members]


def in_packs(rows: np.ndarray) -> np.ndarray:
    """rows[member, feature] as [pack, feature, lane], with zeros in the lanes left over."""
    packs = aligned_empty((count_packs(len(rows)), rows.shape[1], PACK), np.float64)
    packs[-1] = 0
    for lane in range(min(PACK, len(rows))):
        packs[: len(rows[lane::PACK]), :, lane] = rows[lane::PACK]
    return packs
