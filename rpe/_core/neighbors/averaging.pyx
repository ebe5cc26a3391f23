"""Local averaging over the training rows: by weights on their ranks, or among layered nearest neighbours."""

cimport cython
from cython.parallel cimport parallel, prange
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

from rpe._core.common.loops cimport idx
from rpe._core.common.matrix cimport Matrix, Rows, segment, value_at
from rpe._core.neighbors.ranking cimport QUERIES, Points, Ranked, Ranker
from rpe._core.common.workspace cimport DONE, Arena, close_arena, open_arena, stopped, take

cdef enum:
    SIGNED = 32  # features whose side of the query goes into a point's 64-bit mask

cdef struct Work:
    Ranker ranker
    uint8_t* flags
    uint64_t* masks
    int64_t* layer


@cython.final
cdef class Averager:
    """Adds each point's weight to the column labels[point].

    cumulative[rule, i] is the total weight that a rule gives the i nearest, and each rule has its own run of
    columns. Equidistant points share their weights. With None, the layered nearest neighbours weigh equally.
    """

    cdef Points points
    cdef const int64_t[::1] labels
    cdef const double[:, ::1] cumulative

    def __init__(self, points, labels, cumulative):
        self.points, self.labels, self.cumulative = points, labels, cumulative

    cdef void weigh_ranks(self, const Ranked* ranked, idx size, double* out, idx width) noexcept nogil:
        cdef idx reach = self.cumulative.shape[1] - 1, n_rules = self.cumulative.shape[0], start = 0, stop, rule, i
        cdef double weight
        while start < min(size, reach):
            stop = start + 1
            while stop < size and ranked[stop].key == ranked[start].key:
                stop += 1
            for rule in range(n_rules):
                weight = self.cumulative[rule, min(stop, reach)] - self.cumulative[rule, start]
                if stop - start > 1:
                    weight /= stop - start
                for i in range(start, stop):
                    out[rule * width + self.labels[ranked[i].point]] += weight
            start = stop

    cdef void weigh_layer(self, Work* work, const double* query, idx size, double* out) noexcept nogil:
        """Whatever blocks a point is no farther than it, and is blocked by or is a layered neighbour."""
        cdef const Rows* points = &self.points.matrix.rows
        cdef const Ranked* ranked = work.ranker.ranked
        cdef idx found = 0, i, j, point
        cdef uint64_t mask
        for i in range(size):
            if stopped(work.flags):
                return
            point = ranked[i].point
            mask = sides(points, point, query)
            for j in range(found):
                if not (work.masks[j] & ~mask) and blocks(points, work.layer[j], point, query):
                    break
            else:
                j = i + 1  # rounding can give a blocker the same distance, and a later place
                while j < size and ranked[j].key == ranked[i].key and not blocks(points, ranked[j].point, point, query):
                    j += 1
                if j == size or ranked[j].key != ranked[i].key:
                    work.layer[found], work.masks[found] = point, mask
                    found += 1
        for i in range(found):
            out[self.labels[work.layer[i]]] += 1

    cdef void average_batch(self, Work* work, const Rows* X, idx first, const int64_t* skipped,
                            double[:, ::1] out) noexcept nogil:
        cdef idx n_queries = min(<idx>QUERIES, X.n_rows - first), n = self.points.matrix.rows.n_rows, i, size
        self.points.measure(&work.ranker, X, first, n_queries)
        for i in range(first, first + n_queries):
            memset(&out[i, 0], 0, out.shape[1] * sizeof(double))
            size = self.points.rank(&work.ranker, i - first, -1 if skipped == NULL else skipped[i],
                                    n if self.cumulative is None else self.cumulative.shape[1] - 1)
            if self.cumulative is None:
                self.weigh_layer(work, segment(X, i, 0, X.n_columns, work.ranker.row), size, &out[i, 0])
            else:
                self.weigh_ranks(work.ranker.ranked, size, &out[i, 0], out.shape[1] // self.cumulative.shape[0])
            if skipped != NULL:
                work.flags[DONE + i] = 1

    cdef Work open_work(self, Arena* arena, idx n_queries) noexcept nogil:
        cdef idx n = self.points.matrix.rows.n_rows if self.cumulative is None else 0
        return Work(self.points.open_ranker(arena, n_queries), arena.flags,
                    <uint64_t*>take(arena, n, sizeof(uint64_t)), <int64_t*>take(arena, n, sizeof(int64_t)))

    def average(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags,
                const int64_t[::1] skipped=None):
        """Total weights, not scaled to sum to 1. Row i does not see point skipped[i], and then reports progress."""
        cdef Arena arena
        cdef Work work
        cdef idx first
        cdef const int64_t* own = NULL
        if skipped is not None:
            own = &skipped[0]
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            work = self.open_work(&arena, X.rows.n_rows)
            for first in prange(0, X.rows.n_rows, QUERIES, schedule="dynamic"):
                if not stopped(&flags[0]):
                    self.average_batch(&work, &X.rows, first, own, out)
            close_arena(&arena)


cdef inline uint64_t sides(const Rows* points, idx point, const double* query) noexcept nogil:
    """Two bits a feature, for below and above the query. A blocker sets no bit that the blocked point does not."""
    cdef uint64_t mask = 0
    cdef double value
    cdef idx j
    for j in range(min(points.n_columns, <idx>SIGNED)):
        value = value_at(points, point, j)
        mask = mask << 2 | <uint64_t>(value < query[j]) << 1 | <uint64_t>(value > query[j])
    return mask


cdef inline bint blocks(const Rows* points, idx blocker, idx point, const double* query) noexcept nogil:
    """Whether `blocker` lies in the closed box between the query and `point`, and is not a copy of `point`."""
    cdef bint differs = False
    cdef double inner, outer
    cdef idx j
    for j in range(points.n_columns):
        inner, outer = value_at(points, blocker, j), value_at(points, point, j)
        if inner < min(outer, query[j]) or inner > max(outer, query[j]):
            return False
        differs |= inner != outer
    return differs
