cimport cython
from libc.stdint cimport int32_t

from rpe._core.ensemble.bags cimport Bags
from rpe._core.common.loops cimport idx


@cython.final
cdef class Plan:
    cdef Bags bags
    cdef idx d, n_candidates, n_kept, n_training
    cdef bint knn, pooled, leave_one_out, split, use_float64, soft
    cdef const int32_t[::1] ks
    cdef const double[::1] weights
