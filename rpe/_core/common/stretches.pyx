"""Numbers the shapes of the stretches of a row, so that one which recurs elsewhere can be looked up."""

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint64_t

from rpe._core.common.loops cimport idx

import numpy as np

cdef uint64_t MULTIPLIER = 0x9E3779B97F4A7C15  # 2 ** 64 over the golden ratio


def shapes_of(const double[:, ::1] rows, idx length, int n_steps):
    """[row, start]: a hash of `length` finite values, divided by the largest in size and rounded to 1 / n_steps."""
    cdef int64_t[:, ::1] out = np.empty((rows.shape[0], rows.shape[1] - length + 1), np.int64)
    cdef idx i, start, j
    cdef double size, scale
    cdef uint64_t key
    with nogil:
        for i in range(out.shape[0]):
            for start in range(out.shape[1]):
                size, key = 1e-300, 0
                for j in range(start, start + length):
                    size = max(size, fabs(rows[i, j]))
                scale = n_steps / size
                for j in range(start, start + length):
                    # Just over a half, so that no ratio of small whole numbers lies where two steps meet.
                    key = key * MULTIPLIER + <uint64_t><int64_t>(rows[i, j] * scale + n_steps + 0.5001)
                out[i, start] = <int64_t>key
    return out.base
