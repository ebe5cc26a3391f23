cimport cython
from libc.stdint cimport int64_t, uint8_t, uint64_t

from rpe._core.common.loops cimport idx

cdef enum Role:
    LEFT_OUT, TRAINING, VALIDATION, UNUSED  # an unused row is related to one that the block keeps


@cython.final
cdef class Bags:
    cdef idx n_rows, n_classes, period
    cdef uint64_t seed
    cdef const int64_t[::1] order
    cdef const int64_t[::1] starts
    cdef const int64_t[::1] kept
    cdef const int64_t[::1] training
    cdef const uint8_t[:, ::1] table

    cdef void draw(self, idx block, uint8_t* roles, int64_t* pool) noexcept nogil
