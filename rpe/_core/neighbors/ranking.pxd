cimport cython
from libc.stdint cimport int64_t, uint64_t

from rpe._core.common.loops cimport idx
from rpe._core.common.matrix cimport Matrix, Rows
from rpe._core.common.workspace cimport Arena

cdef enum:
    QUERIES = 8  # rows measured in one pass over the points

cdef struct Ranked:
    uint64_t key  # the bits of a squared distance, which order as the distance does
    int64_t point

cdef struct Ranker:
    idx stride
    double* queries  # [feature][query], or one dense row
    double* row
    double* tile
    double* distances  # [query][point]
    Ranked* ranked
    Ranked* spare


@cython.final
cdef class Points:
    cdef Matrix matrix
    cdef double scale
    cdef const double[:, :, ::1] packs

    cdef Ranker open_ranker(self, Arena* arena, idx n_queries) noexcept nogil
    cdef void measure(self, Ranker* ranker, const Rows* X, idx first, idx n_queries) noexcept nogil
    cdef idx rank(self, Ranker* ranker, idx query, const int64_t* groups, idx skipped, idx wanted) noexcept nogil
