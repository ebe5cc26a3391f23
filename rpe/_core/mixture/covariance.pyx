"""The small matrices behind the view of covariance, one for each window."""

from rpe._core.common.algebra cimport factorise, solve_factorised
from rpe._core.common.loops cimport idx, loops_for

import numpy as np


def covariances(const double[:, :, ::1] signals):
    """[row, signal, signal]: the mean products of signals[signal, row, step]."""
    cdef idx size = signals.shape[0], length = signals.shape[2], row, i, j
    cdef double[:, :, ::1] out = np.empty((signals.shape[1], size, size))
    with nogil:
        for row in range(signals.shape[1]):
            for i in range(size):
                for j in range(i + 1):
                    out[row, i, j] = loops_for(True).dot(&signals[i, row, 0], &signals[j, row, 0], length) / length
                    out[row, j, i] = out[row, i, j]
    return out.base


def inverses(const double[:, :, ::1] matrices):
    """The inverse of each positive definite matrix, and zeros for any other."""
    cdef idx size = matrices.shape[1], row, i
    cdef double[:, :, ::1] factors = np.array(matrices), out = np.zeros((matrices.shape[0], size, size))
    with nogil:
        for row in range(matrices.shape[0]):
            if factorise(&factors[row, 0, 0], size):
                for i in range(size):
                    out[row, i, i] = 1
                    solve_factorised(&factors[row, 0, 0], size, &out[row, i, 0])
    return out.base
