"""Ranks the training rows by Euclidean distance from a query, in all features."""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport UINT64_MAX, int32_t
from libc.string cimport memcpy, memset

from rpe._core.common.loops cimport LANES, loops_for, round_up
from rpe._core.common.matrix cimport segment
from rpe._core.common.workspace cimport take

cdef enum:
    BUCKETS = 2048
    SHORT = 24
    SAMPLE = 256


@cython.final
cdef class Points:
    """Training rows, and a power of two that brings them within 1 of zero.

    Dense rows also come as packs[pack, feature, lane], already scaled.
    """

    def __init__(self, Matrix matrix, scale, packs):
        self.matrix, self.scale, self.packs = matrix, scale, packs

    cdef Ranker open_ranker(self, Arena* arena, idx n_queries) noexcept nogil:
        cdef idx n = round_up(self.matrix.rows.n_rows, LANES), p = self.matrix.rows.n_columns
        n_queries = min(n_queries, <idx>QUERIES)
        return Ranker(
            n, <double*>take(arena, p * (1 if self.packs is None else n_queries), sizeof(double)),
            <double*>take(arena, p, sizeof(double)), <double*>take(arena, QUERIES * LANES, sizeof(double)),
            <double*>take(arena, n_queries * n, sizeof(double)),
            <Ranked*>take(arena, n, sizeof(Ranked)), <Ranked*>take(arena, n, sizeof(Ranked)),
        )

    cdef void measure(self, Ranker* ranker, const Rows* X, idx first, idx n_queries) noexcept nogil:
        """The squared distances of up to QUERIES rows of X from every point."""
        cdef idx p = X.n_columns, step = 1 if self.packs is None else n_queries, i, j, pack
        cdef const double* row
        cdef double* query
        for i in range(n_queries):
            row, query = segment(X, first + i, 0, p, ranker.row), ranker.queries + i % step
            for j in range(p):
                query[j * step] = max(min(row[j] * self.scale, 1e100), -1e100)
            if self.packs is None:
                measure_sparse(&self.matrix.rows, self.scale, query, ranker.distances + i * ranker.stride)
        if self.packs is not None:
            for pack in range(self.packs.shape[0]):
                loops_for(True).distances(&self.packs[pack, 0, 0], LANES, ranker.queries, n_queries, p, n_queries,
                                          True, 0, ranker.tile)
                for i in range(n_queries):
                    memcpy(ranker.distances + i * ranker.stride + pack * LANES, ranker.tile + i * LANES,
                           LANES * sizeof(double))

    cdef idx rank(self, Ranker* ranker, idx query, const int64_t* groups, idx skipped, idx wanted) noexcept nogil:
        """Sorts the `wanted` nearest, and all that tie with the last, into `ranked`. Returns how many that is.

        Unless `groups` is NULL, the points of the group `skipped` are passed over.
        """
        cdef idx n = self.matrix.rows.n_rows, size
        cdef const double* distances = ranker.distances + query * ranker.stride
        if n >= 4 * max(wanted, <idx>SAMPLE):
            # A sample suggests a radius, with three deviations to spare, that saves sorting most points.
            size = gather(distances, n, n // SAMPLE, NULL, 0, UINT64_MAX, ranker.ranked)
            size = sort_front(ranker.ranked, ranker.spare, size,
                              <idx>((sqrt(<double>wanted * size / n) + 1.5) ** 2) + 1)
            size = gather(distances, n, 1, groups, skipped, ranker.ranked[size - 1].key, ranker.ranked)
            if size >= wanted:
                return sort_front(ranker.ranked, ranker.spare, size, wanted)
        size = gather(distances, n, 1, groups, skipped, UINT64_MAX, ranker.ranked)
        return sort_front(ranker.ranked, ranker.spare, size, wanted)


cdef inline idx gather(const double* distances, idx n, idx step, const int64_t* groups, idx skipped, uint64_t radius,
                       Ranked* out) noexcept nogil:
    cdef idx size = 0, i
    cdef uint64_t key = 0
    for i from 0 <= i < n by step:
        memcpy(&key, distances + i, sizeof(double))
        out[size] = Ranked(key, i)
        size += (key <= radius) & (groups == NULL or groups[i] != skipped)
    return size


cdef void measure_sparse(const Rows* points, double scale, const double* query, double* out) noexcept nogil:
    cdef double length = 0, shared, total, gap
    cdef idx i, at
    for i in range(points.n_columns):
        length += query[i] * query[i]
    for i in range(points.n_rows):
        shared = total = 0
        for at in range(points.starts[i], points.starts[i + 1]):
            gap = query[points.columns[at]]
            shared += gap * gap
            gap -= points.values[at] * scale
            total += gap * gap
        out[i] = total + max(length - shared, 0)


cdef idx sort_front(Ranked* items, Ranked* spare, idx size, idx wanted) noexcept nogil:
    """A radix sort on the keys' range that drops the buckets after the `wanted` first items."""
    cdef int32_t[BUCKETS + 1] ends
    cdef uint64_t low = items[0].key, high = low
    cdef idx i, j, start = 0, last = 0, n_buckets = min(<idx>BUCKETS, 2 * size)
    cdef int shift = 0
    cdef Ranked item
    if size <= SHORT:
        for i in range(1, size):
            item, j = items[i], i
            while j and items[j - 1].key > item.key:
                items[j] = items[j - 1]
                j -= 1
            items[j] = item
        return size
    for i in range(size):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if low == high:
        return size
    while (high - low) >> shift >= <uint64_t>n_buckets:
        shift += 1
    memset(ends, 0, (n_buckets + 1) * sizeof(int32_t))
    for i in range(size):
        ends[((items[i].key - low) >> shift) + 1] += 1
    while True:
        ends[last + 1] += ends[last]
        if ends[last + 1] >= min(wanted, size):
            break
        last += 1
    for i in range(size):
        j = <idx>((items[i].key - low) >> shift)
        if j <= last:
            spare[ends[j]] = items[i]
            ends[j] += 1
    memcpy(items, spare, ends[last] * sizeof(Ranked))
    for j in range(last):
        if ends[j] - start > 1:
            sort_front(items + start, spare, ends[j] - start, size)
        start = ends[j]
    return start + sort_front(items + start, spare, ends[last] - start, wanted - start)
