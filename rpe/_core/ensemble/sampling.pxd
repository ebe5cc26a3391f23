cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t

from rpe._core.common.loops cimport idx, real


@cython.final
cdef class Sampler:
    cdef uint64_t seed
    cdef idx n_features, d
    cdef idx rank  # of the span that the search runs in, or 0
    cdef idx length  # rows in a drawn strip
    cdef bint axis, haar
    cdef const double[:, ::1] cumulative

    cdef void draw_axes(self, idx block, idx candidate, int64_t* out) noexcept nogil


cdef void draw_dense(Sampler sampler, const uint32_t* blocks, const uint32_t* candidates, int count, bint exact,
                     real* out) noexcept nogil

cdef void pack_keys(const int64_t[::1] all_blocks, const int64_t[::1] winners, idx pack, uint32_t* blocks,
                    uint32_t* candidates) noexcept nogil
