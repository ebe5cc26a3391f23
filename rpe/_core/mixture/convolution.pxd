cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from rpe._core.common.loops cimport idx
from rpe._core.common.workspace cimport Arena

cdef enum Pooling:  # in the order of POOLINGS
    FRACTIONS, RUNS, EXTREMES, WINS

cdef struct Slide:  # a pack's way along its signal
    idx size  # of the signal
    idx start  # where the first tap begins: before the signal, if padded
    idx n_positions
    idx span  # the values that are averaged into one

cdef struct Work:  # `signal`, `summed` and `averaged` have a margin on either side; it is zero in the first two
    float* channels  # [differenced][channel][step]
    float* signal
    double* summed
    double* averaged
    int32_t* counts
    float* pooled


cdef inline float bounded(double value) noexcept nogil:
    """Keeps a response, and the sum of very many, finite in float32."""
    return <float>max(-1e30, min(1e30, value))


@cython.final
cdef class Convolver:
    cdef const float[:, :, ::1] taps
    cdef const float[:, :, ::1] thresholds
    cdef const int64_t[::1] dilations
    cdef const int64_t[::1] differenced
    cdef const int64_t[::1] padded
    cdef const int64_t[:, ::1] channels
    cdef const int64_t[:, ::1] signs
    cdef const double[:, ::1] gains
    cdef Pooling pooling
    cdef bint centred, smoothed
    cdef idx n_channels, length, margin, n_features

    cdef Slide slide(self, idx pack) noexcept nogil
    cdef idx offset(self, idx pack, idx i) noexcept nogil
    cdef void* take_with_margins(self, Arena* arena, size_t size) noexcept nogil
    cdef Work open_work(self, Arena* arena) noexcept nogil
    cdef void load(self, const double* row, float* channels) noexcept nogil
    cdef const double* smooth(self, Work* work, const double* values, Slide slide, idx before) noexcept nogil
    cdef const float* make_signal(self, Work* work, const float* channels, idx pack) noexcept nogil
    cdef void pool(self, Work* work, const float* signal, idx pack, double* out) noexcept nogil
    cdef void transform_row(self, Work* work, const double* row, double* out, const uint8_t* flags) noexcept nogil
