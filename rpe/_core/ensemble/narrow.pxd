cimport cython
from libc.stdint cimport int64_t

from rpe._core.common.loops cimport idx
from rpe._core.common.matrix cimport Matrix
from rpe._core.common.projection cimport Scaling


@cython.final
cdef class NarrowRows:
    cdef const float[:, ::1] values  # or pairs of int16
    cdef idx n_columns
    cdef bint in_pairs
    cdef double least_variance  # of a projection, in any direction, that the rounding of the rows does not blur

    cdef void multiply(self, const int64_t* rows, idx n_rows, float* strips, idx step, idx n_strips, float* out,
                       idx out_step) noexcept nogil


cdef NarrowRows narrow_rows(Matrix X, Scaling scaling, bint may_round)
