"""The means and standard deviations of columns that may have gaps."""

from libc.math cimport INFINITY, sqrt

from rpe._core.common.loops cimport Loops, idx, loops_for

import numpy as np

cdef enum:
    WIDTH = 256  # columns taken down all the rows together, so that they stay in cache


cdef void find_moments(const double* values, idx n, idx stride, idx width, double* mean, double* deviation,
                       double* count) noexcept nogil:
    """Values are summed as fractions of their column's range, so that no square overflows."""
    cdef double[WIDTH] least, most, inverse, total, squares, present
    cdef const Loops* loops = loops_for(True)
    cdef double offset, half_range
    cdef idx i, j
    for j in range(width):
        least[j], most[j], total[j], squares[j], present[j] = INFINITY, -INFINITY, 0, 0, 0
    for i in range(n):
        loops.widen_ranges(values + i * stride, width, least, most)
    for j in range(width):
        half_range = most[j] / 2 - least[j] / 2
        inverse[j] = 1 / half_range if half_range > 1e-300 else 0
    for i in range(n):
        loops.add_powers(values + i * stride, least, inverse, width, present, total, squares)
    for j in range(width):
        if present[j]:
            half_range, offset = most[j] / 2 - least[j] / 2, total[j] / present[j]
            mean[j], count[j] = 2 * (least[j] / 2 + half_range * offset), present[j]
            deviation[j] = 2 * (half_range * sqrt(max(squares[j] / present[j] - offset * offset, 0)))


def moments(const double[:, ::1] rows):
    """Each column's mean, standard deviation and number of values. All three are 0 for an empty one."""
    cdef idx p = rows.shape[1], j
    cdef double[:, ::1] out = np.zeros((3, p))
    with nogil:
        for j from 0 <= j < p by WIDTH:
            find_moments(&rows[0, j], rows.shape[0], p, min(<idx>WIDTH, p - j), &out[0, j], &out[1, j], &out[2, j])
    return out.base
