cimport cython
from libc.stdint cimport int64_t

from rpe._core.common.loops cimport idx, real
from rpe._core.common.matrix cimport Rows
from rpe._core.common.workspace cimport Arena

cdef enum:
    DEPTH = 248  # features taken at a time; not a power of two, so that rows do not share cache sets
    HEIGHT = 96  # rows taken at a time

cdef struct Scaling:  # the kernels see (x - centre) * scale
    const double* centre
    const double* scale


@cython.final
cdef class Projector:
    cdef idx n_packs, d
    cdef Scaling scaling
    cdef const void* matrices
    cdef bint in_float32
    cdef const int64_t* features
    cdef tuple owners

    cdef void apply(self, const Rows* X, const int64_t* rows, idx first, idx n_rows, idx first_pack, idx n_packs,
                    double* out, idx step, double* buffer) noexcept nogil


cdef double* take_row_buffer(Arena* arena, idx n_rows) noexcept nogil

cdef void load_rows(const Rows* X, Scaling scaling, const int64_t* rows, idx first, idx n_rows, idx start, idx depth,
                    real* out, double* spare) noexcept nogil

cdef void multiply(const Rows* X, Scaling scaling, const int64_t* rows, idx first, idx n_rows, const void* strips,
                   bint in_float32, idx strip_step, idx n_strips, real* out, idx step, double* buffer) noexcept nogil
