"""Local averaging over the training rows: by weights on their ranks, or among layered nearest neighbours.

A point is a layered neighbour unless another blocks it, by lying in the box between it and the query. A sparse
point's anchor is a column in which it is not zero and the query is. It can block only points that are not zero
there either, so each point is tried against those anchored in its own few columns, instead of against all.
"""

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
    # For sparse points alone. Points are counted from 1 in the lists, so that 0 ends one.
    int64_t* anchors  # by point, or -1
    int64_t* heads  # by column: the nearest point anchored there
    int64_t* links  # by point: the next nearest with the same anchor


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

    cdef idx weigh_layer(self, Work* work, const Ranked* ranked, idx size, const double* query,
                         double* out) noexcept nogil:
        """Lists the layered neighbours among `ranked` in work.layer, and returns their count.

        Whatever blocks a point is no farther than it, and is blocked by or is a layered neighbour.
        """
        cdef const Rows* points = &self.points.matrix.rows
        cdef idx found = 0, i, j, point
        cdef uint64_t mask
        for i in range(size):
            if stopped(work.flags):
                return 0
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
        return found

    cdef void weigh_sparse_layer(self, Work* work, idx size, const double* query, double* out) noexcept nogil:
        """Points without an anchor are blocked only by one another, so their layer is found first."""
        cdef const Rows* points = &self.points.matrix.rows
        cdef const Ranked* ranked = work.ranker.ranked
        cdef idx first_free = size, found, i, point, anchor
        for i in range(size - 1, -1, -1):
            point = ranked[i].point
            anchor = work.anchors[point] = find_anchor(points, point, query)
            if anchor < 0:
                first_free -= 1
                work.ranker.spare[first_free] = ranked[i]
            else:
                work.links[point], work.heads[anchor] = work.heads[anchor], point + 1
        found = self.weigh_layer(work, work.ranker.spare + first_free, size - first_free, query, out)
        for i in range(size):
            point = ranked[i].point
            if work.anchors[point] >= 0 and not stopped(work.flags):
                out[self.labels[point]] += not anchored_is_blocked(work, points, point, found, query)
        for i in range(size):
            anchor = work.anchors[ranked[i].point]
            if anchor >= 0:
                work.heads[anchor] = 0

    cdef void average_batch(self, Work* work, const Rows* X, idx first, const int64_t* groups,
                            const int64_t* skipped, double[:, ::1] out) noexcept nogil:
        cdef idx n_queries = min(<idx>QUERIES, X.n_rows - first), n = self.points.matrix.rows.n_rows, i, size
        cdef const double* query
        self.points.measure(&work.ranker, X, first, n_queries)
        for i in range(first, first + n_queries):
            memset(&out[i, 0], 0, out.shape[1] * sizeof(double))
            size = self.points.rank(&work.ranker, i - first, groups, 0 if skipped == NULL else skipped[i],
                                    n if self.cumulative is None else self.cumulative.shape[1] - 1)
            if self.cumulative is not None:
                self.weigh_ranks(work.ranker.ranked, size, &out[i, 0], out.shape[1] // self.cumulative.shape[0])
            else:
                query = segment(X, i, 0, X.n_columns, work.ranker.row)
                if self.points.matrix.rows.starts == NULL:
                    self.weigh_layer(work, work.ranker.ranked, size, query, &out[i, 0])
                else:
                    self.weigh_sparse_layer(work, size, query, &out[i, 0])
            if skipped != NULL:
                work.flags[DONE + i] = 1

    cdef Work open_work(self, Arena* arena, idx n_queries) noexcept nogil:
        cdef idx n = self.points.matrix.rows.n_rows if self.cumulative is None else 0
        cdef idx p = self.points.matrix.rows.n_columns if n and self.points.matrix.rows.starts != NULL else 0
        return Work(self.points.open_ranker(arena, n_queries), arena.flags,
                    <uint64_t*>take(arena, n, sizeof(uint64_t)), <int64_t*>take(arena, n, sizeof(int64_t)),
                    <int64_t*>take(arena, n, sizeof(int64_t)), <int64_t*>take(arena, p, sizeof(int64_t)),
                    <int64_t*>take(arena, n, sizeof(int64_t)))

    def average(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags,
                *, const int64_t[::1] groups=None, const int64_t[::1] skipped=None):
        """Total weights, not scaled to sum to 1.

        Given each point's group, row i does not see the group skipped[i], and reports progress.
        """
        cdef Arena arena
        cdef Work work
        cdef idx first
        cdef const int64_t* own = NULL
        cdef const int64_t* group_of = NULL
        if skipped is not None:
            own, group_of = &skipped[0], &groups[0]
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            work = self.open_work(&arena, X.rows.n_rows)
            for first in prange(0, X.rows.n_rows, QUERIES, schedule="dynamic"):
                if not stopped(&flags[0]):
                    self.average_batch(&work, &X.rows, first, group_of, own, out)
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


cdef inline idx find_anchor(const Rows* points, idx point, const double* query) noexcept nogil:
    cdef idx at
    for at in range(points.starts[point + 1] - 1, points.starts[point] - 1, -1):
        if points.values[at] != 0 and query[points.columns[at]] == 0:
            return points.columns[at]
    return -1


cdef bint anchored_is_blocked(const Work* work, const Rows* points, idx point, idx n_layered,
                              const double* query) noexcept nogil:
    """By one of work.layer[:n_layered], or by a point that is anchored in one of this point's columns."""
    cdef uint64_t mask = sides(points, point, query) if n_layered else 0
    cdef idx i, at, link
    for i in range(n_layered):
        if not (work.masks[i] & ~mask) and blocks(points, work.layer[i], point, query):
            return True
    for at in range(points.starts[point], points.starts[point + 1]):
        link = work.heads[points.columns[at]]
        while link:
            if link - 1 != point and blocks(points, link - 1, point, query):
                return True
            link = work.links[link - 1]
    return False


cdef inline bint blocks(const Rows* points, idx blocker, idx point, const double* query) noexcept nogil:
    """Whether `blocker` lies in the closed box between the query and `point`, and is not a copy of `point`."""
    if points.starts != NULL:
        return blocks_sparse(points, blocker, point, query)
    cdef bint differs = False
    cdef double inner, outer
    cdef idx p = points.n_columns, j
    for j in range(p):
        inner, outer = points.values[blocker * p + j], points.values[point * p + j]
        if inner < min(outer, query[j]) or inner > max(outer, query[j]):
            return False
        differs |= inner != outer
    return differs


cdef bint blocks_sparse(const Rows* points, idx blocker, idx point, const double* query) noexcept nogil:
    """`blocks`, over the columns that either row stores. In the others the two rows are equal."""
    cdef idx a = points.starts[blocker], a_stop = points.starts[blocker + 1]
    cdef idx b = points.starts[point], b_stop = points.starts[point + 1]
    cdef idx j
    cdef bint differs = False
    cdef double inner, outer
    while a < a_stop or b < b_stop:
        j = min(points.columns[a] if a < a_stop else points.n_columns,
                points.columns[b] if b < b_stop else points.n_columns)
        inner = outer = 0
        if a < a_stop and points.columns[a] == j:
            inner = points.values[a]
            a += 1
        if b < b_stop and points.columns[b] == j:
            outer = points.values[b]
            b += 1
        if inner < min(outer, query[j]) or inner > max(outer, query[j]):
            return False
        differs |= inner != outer
    return differs
