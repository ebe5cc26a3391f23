from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from rpe._core.common.loops cimport idx, real
from rpe._core.common.workspace cimport Arena

# Scratch for nearest-neighbour votes among points that are sorted by class. Each `void*` fits either precision.
cdef struct Neighbors:
    idx d
    idx n_classes
    const int64_t* starts
    const double* weights
    void* keys
    void* sorted
    void* costs
    void* query
    void* spare
    # Only while searching:
    void* coordinates
    uint32_t* labels
    int* tied
    double* errors

cdef Neighbors open_neighbors(Arena* arena, idx d, idx n_classes, idx n_rows, idx largest_k, idx n_ks,
                              const double* weights) noexcept nogil

cdef double least_knn_error(Neighbors* nb, const real* z, idx step, const int64_t* counted, const int32_t* ks,
                            idx n_ks, double bound, const uint8_t* flags, int32_t* best_k) noexcept nogil

cdef void knn_votes(Neighbors* nb, const real* points, const int32_t* ks, const double* z, idx step, idx n_rows,
                    const int64_t* leave_out, bint soft, double* votes) noexcept nogil
