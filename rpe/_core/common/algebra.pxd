from rpe._core.common.loops cimport idx


cdef void solve_lower(const double* factor, idx stride, idx n, double* strip, bint transposed) noexcept nogil
