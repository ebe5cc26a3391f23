"""Scores each column by how far it tells the classes apart on its own: twice a Gaussian log likelihood ratio."""

from libc.math cimport log
from libc.stdint cimport int64_t

from rpe._core.common.loops cimport idx, loops_for

import numpy as np

cdef enum:
    WIDTH = 256  # columns taken down all the rows together

# A class's variance gains this many imaginary rows that are spread like all the rows together.
cdef double IMAGINARY_ROWS = 2

cdef struct Sums:
    double[WIDTH] values
    double[WIDTH] squares


cdef inline void add_rows(const double* X, idx stride, const int64_t* rows, idx n_rows, const double* centre,
                          const double* scale, idx width, Sums* sums) noexcept nogil:
    cdef double[WIDTH] counts
    cdef idx i, j
    for j in range(width):
        counts[j] = sums.values[j] = sums.squares[j] = 0
    for i in range(n_rows):
        loops_for(True).add_powers(X + rows[i] * stride, centre, scale, width, counts, sums.values, sums.squares)


def separation(const double[:, ::1] X, *, const int64_t[::1] rows, const int64_t[::1] starts,
               const double[::1] centre, const double[::1] scale, bint by_spread):
    """Class k is rows[starts[k]:starts[k + 1]]. With `by_spread` the classes' variances may differ too.

    Without it, the score is the share of the variance that lies between the classes, which ranks columns alike.
    """
    cdef idx p = X.shape[1], K = starts.shape[0] - 1, n = starts[K], first, width, size, j, k
    cdef double[::1] out = np.zeros(p)
    cdef double[:, ::1] scatters = np.empty((K, WIDTH))
    cdef double variance, within
    cdef Sums own, total
    with nogil:
        for first from 0 <= first < p by WIDTH:
            width = min(<idx>WIDTH, p - first)
            add_rows(NULL, 0, NULL, 0, NULL, NULL, width, &total)
            for k in range(K):
                size = starts[k + 1] - starts[k]
                add_rows(&X[0, first], p, &rows[starts[k]], size, &centre[first], &scale[first], width, &own)
                for j in range(width):
                    scatters[k, j] = max(own.squares[j] - own.values[j] * own.values[j] / size, 0)
                    total.values[j] += own.values[j]
                    total.squares[j] += own.squares[j]
            for j in range(width):
                variance, within = (total.squares[j] - total.values[j] * total.values[j] / n) / n, 0
                if not variance > 1e-12 * total.squares[j] / n:
                    continue
                for k in range(K):
                    size = starts[k + 1] - starts[k]
                    within += scatters[k, j]
                    if by_spread:
                        out[first + j] -= size * log((scatters[k, j] / variance + IMAGINARY_ROWS)
                                                     / (size + IMAGINARY_ROWS))
                if not by_spread:
                    out[first + j] = 1 - within / (n * variance)
    return out.base
