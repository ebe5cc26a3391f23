"""The steps of scoring that treat each row alone, each in one pass."""

cimport cython
from libc.stdint cimport int64_t

from rpe._core.common.loops cimport Loops, idx, loops_for

import numpy as np


def rescaled(const double[:, ::1] rows, double limit, double unit):
    """A copy, held within `limit` of zero and then multiplied by `unit`."""
    result = np.empty((rows.shape[0], rows.shape[1]))
    cdef double[:, ::1] out = result
    with nogil:
        loops_for(True).rescale(&rows[0, 0], rows.shape[0] * rows.shape[1], limit, unit, &out[0, 0])
    return result


def unit_roots(const double[:, ::1] rows):
    """Each row's signed square roots, at unit length."""
    result = np.empty((rows.shape[0], rows.shape[1]))
    cdef double[:, ::1] out = result
    cdef idx i
    with nogil:
        for i in range(rows.shape[0]):
            loops_for(True).unit_roots(&rows[i, 0], rows.shape[1], &out[i, 0])
    return result


@cython.final
cdef class LinearScorer:
    """weight * (rows[:, columns] @ coefficients.T + intercept, held within `limit` of zero).

    Coefficients that float32 holds exactly are read in that form, which gives the same bits from half the memory.
    """

    cdef const double[:, ::1] wide
    cdef const float[:, ::1] narrow
    cdef const double[::1] intercept
    cdef const int64_t[::1] columns
    cdef double weight, limit

    def __init__(self, coefficients, *, intercept, columns, weight, limit):
        with np.errstate(all="ignore"):
            narrow = coefficients.astype(np.float32)
        self.wide, self.narrow = coefficients, narrow if np.array_equal(narrow, coefficients) else None
        self.intercept, self.columns, self.weight, self.limit = intercept, columns, weight, limit

    cdef void score_row(self, const double* row, double* out) noexcept nogil:
        cdef const Loops* loops = loops_for(True)
        cdef idx K = self.wide.shape[0], width = self.wide.shape[1], k
        cdef double score
        if self.narrow is not None:
            loops.dots(row, &self.narrow[0, 0], width, K, out)
        for k in range(K):
            score = (loops.dot(row, &self.wide[k, 0], width) if self.narrow is None else out[k]) + self.intercept[k]
            # The NaN of an overflow gets the lower limit.
            out[k] = self.weight * (min(score, self.limit) if score > -self.limit else -self.limit)

    def score(self, const double[:, ::1] rows):
        cdef idx K = self.wide.shape[0], i, j
        result = np.empty((rows.shape[0], K))
        cdef double[:, ::1] out = result
        cdef double[::1] taken = None if self.columns is None else np.empty(self.columns.shape[0])
        with nogil:
            for i in range(rows.shape[0]):
                if taken is not None:
                    for j in range(taken.shape[0]):
                        taken[j] = rows[i, self.columns[j]]
                self.score_row(&rows[i, 0] if taken is None else &taken[0], &out[i, 0])
        return result
