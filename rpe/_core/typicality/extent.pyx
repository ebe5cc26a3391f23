"""Two numbers that tell a blank row, or one in other units, from an ordinary one.

A row's *size* is its mean absolute value. Its *spread* is its largest value less its least or, if it holds several
channels, the mean of that over the channels. Both are halved, so that neither overflows.
"""

from libc.math cimport INFINITY, fabs

from rpe._core.common.loops cimport idx, loops_for
from rpe._core.common.matrix cimport Matrix, Rows

import numpy as np

cdef enum:
    LANES = 8  # running results, as `tally_extent` keeps them

cdef struct Extent:
    double size
    double spread

cdef struct Tally:
    double[LANES] total
    double[LANES] least
    double[LANES] most


cdef inline void start(Tally* tally) noexcept nogil:
    cdef idx lane
    for lane in range(LANES):
        tally.total[lane], tally.least[lane], tally.most[lane] = 0, INFINITY, -INFINITY


cdef inline void add(Tally* tally, idx lane, double value, double share) noexcept nogil:
    tally.total[lane] += fabs(value) * share
    tally.least[lane] = value if value < tally.least[lane] else tally.least[lane]
    tally.most[lane] = value if value > tally.most[lane] else tally.most[lane]


cdef inline Extent finish(Tally* tally) noexcept nogil:
    cdef double total = 0, least = INFINITY, most = -INFINITY
    cdef idx lane
    for lane in range(LANES):
        total, least, most = total + tally.total[lane], min(least, tally.least[lane]), max(most, tally.most[lane])
    return Extent(total, most / 2 - least / 2)


cdef Extent of_values(const double* values, idx n) noexcept nogil:
    cdef Tally tally
    cdef double share = 0.5 / n
    cdef idx lane
    start(&tally)
    loops_for(True).tally_extent(values, n, share, <double*>&tally)
    for lane in range(n % LANES):
        add(&tally, lane, values[n - n % LANES + lane], share)
    return finish(&tally)


cdef Extent of_sparse_row(const Rows* X, idx i) noexcept nogil:
    """Each value goes to the lane that it would in a dense row, which gives the same bits."""
    cdef Tally tally
    cdef idx at
    start(&tally)
    for at in range(X.starts[i], X.starts[i + 1]):
        add(&tally, X.columns[at] % LANES, X.values[at], 0.5 / X.n_columns)
    if X.starts[i + 1] - X.starts[i] < X.n_columns:
        add(&tally, 0, 0, 0)
    return finish(&tally)


cdef Extent of_row(const Rows* X, idx i, idx length) noexcept nogil:
    if X.starts != NULL:
        return of_sparse_row(X, i)
    cdef idx n_channels = X.n_columns // length, channel
    cdef Extent own, mean = Extent(0, 0)
    for channel in range(n_channels):
        own = of_values(X.values + i * X.n_columns + channel * length, length)
        mean.size += own.size / n_channels
        mean.spread += own.spread / n_channels
    return mean


def extents(Matrix rows, idx length):
    """The rows' sizes and their spreads. A dense row is read as channels of `length` columns, from 1 to all."""
    cdef double[:, ::1] out = np.empty((2, rows.rows.n_rows))
    cdef Extent extent
    cdef idx i
    with nogil:
        for i in range(rows.rows.n_rows):
            extent = of_row(&rows.rows, i, length)
            out[0, i], out[1, i] = extent.size, extent.spread
    return out.base


def all_within(Matrix rows, idx length, double least_size, double most_size, double least_spread):
    """Whether every row's `extents` are within these bounds. Unlike them, it makes no array."""
    cdef Extent extent
    cdef bint within = True
    cdef idx i
    with nogil:
        for i in range(rows.rows.n_rows):
            extent = of_row(&rows.rows, i, length)
            within &= least_size <= extent.size <= most_size and least_spread <= extent.spread
    return within
