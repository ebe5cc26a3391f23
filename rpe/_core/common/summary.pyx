"""Summarises the columns of the training data."""

from libc.math cimport fabs, sqrt

from rpe._core.common.loops cimport idx
from rpe._core.common.matrix cimport Matrix, Rows, value_at

import numpy as np

cdef enum:
    SAMPLE = 9  # rows whose median is a column's centre
    WIDTH = 1024  # dense columns taken down all the rows together, so that their sums stay in cache

cdef struct Sums:
    double* centre
    double* typical
    double* reach
    double* total
    double* squares
    double* stored  # how many values are not zero
    double* inverse  # of the reach


cdef inline double median(double* values, idx n) noexcept nogil:
    cdef idx i, j
    for i in range(1, n):
        for j in range(i, 0, -1):
            values[j - 1], values[j] = min(values[j - 1], values[j]), max(values[j - 1], values[j])
    return values[(n - 1) // 2]


cdef inline void find_centre(const Rows* X, Sums s, idx j, const idx* rows, idx size) noexcept nogil:
    cdef double[SAMPLE] sample
    cdef idx i
    for i in range(size):
        sample[i] = value_at(X, rows[i], j)
    s.centre[j] = median(sample, size)
    for i in range(size):
        sample[i] = fabs(sample[i] / 2 - s.centre[j] / 2)
    s.typical[j] = median(sample, size)


cdef inline void add(Sums s, bint moments, idx j, double value) noexcept nogil:
    cdef double counts = 1.0 if value != 0 else 0.0, gap = (value / 2 - s.centre[j] / 2) * counts
    if moments:
        gap *= s.inverse[j]
        s.total[j] += gap
        s.squares[j] += gap * gap
    else:
        s.reach[j] = max(s.reach[j], fabs(gap))
        s.stored[j] += counts


cdef inline void sweep(const Rows* X, Sums s, bint moments, idx first, idx last) noexcept nogil:
    cdef const double* row
    cdef idx i, j
    for i in range(X.n_rows):
        if X.starts == NULL:
            row = X.values + i * X.n_columns
            for j in range(first, last):
                add(s, moments, j, row[j])
        else:
            for j in range(X.starts[i], X.starts[i + 1]):
                add(s, moments, X.columns[j], X.values[j])


cdef void summarise_columns(const Rows* X, Sums s, idx first, idx last) noexcept nogil:
    cdef idx n = X.n_rows, size = min(n, <idx>SAMPLE), j
    cdef idx[SAMPLE] rows
    cdef double zero, mean, variance
    for j in range(size):
        rows[j] = (2 * j + 1) * n // (2 * size)
    for j in range(first, last):
        if size == SAMPLE:  # a constant lets the compiler unroll the sort
            find_centre(X, s, j, rows, SAMPLE)
        else:
            find_centre(X, s, j, rows, size)
    sweep(X, s, False, first, last)
    for j in range(first, last):
        if s.stored[j] < n:
            s.reach[j] = max(s.reach[j], fabs(s.centre[j] / 2))
        s.inverse[j] = 1 / s.reach[j] if s.reach[j] > 1e-305 else 0
    sweep(X, s, True, first, last)
    for j in range(first, last):
        zero = -s.centre[j] / 2 * s.inverse[j] if s.stored[j] < n else 0
        mean = (s.total[j] + (n - s.stored[j]) * zero) / n
        variance = (s.squares[j] + (n - s.stored[j]) * zero * zero) / n - mean * mean
        s.squares[j] = 2 * (s.reach[j] * sqrt(max(variance, 0)))
        s.total[j] = 2 * (s.centre[j] / 2 + s.reach[j] * mean)


def summarise(Matrix matrix):
    """Each column's centre, typical and greatest distance from it, mean and standard deviation.

    The centre is the median of a few evenly spaced rows. Outliers do not move it, and as a value of
    the column it leaves integers exact. Distances are halved, so that none overflows. Zeros are counted
    apart from other values, which gives dense and sparse data the same bits.
    """
    cdef idx p = matrix.rows.n_columns, width = WIDTH if matrix.rows.starts == NULL else p, part
    cdef double[:, ::1] out = np.zeros((7, p))
    cdef Sums sums = Sums(&out[0, 0], &out[1, 0], &out[2, 0], &out[3, 0], &out[4, 0], &out[5, 0], &out[6, 0])
    with nogil:
        for part in range((p + width - 1) // width):
            summarise_columns(&matrix.rows, sums, part * width, min(p, (part + 1) * width))
    return tuple(out.base[:5])
