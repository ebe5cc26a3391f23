from rpe._core.common.loops cimport idx


cdef void solve_lower(const double* factor, idx stride, idx n, double* strip, bint transposed) noexcept nogil

cdef bint factorise(double* matrix, idx n) noexcept nogil

cdef void solve_factorised(const double* factor, idx n, double* vector) noexcept nogil
