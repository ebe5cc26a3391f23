"""Brute-force k nearest neighbours.

Ties favour no label and no row: points as far as the k-th share the places that are left, and classes
with equal counts share the vote.
"""

from libc.math cimport INFINITY
from libc.string cimport memset

from rpe._core.common.loops cimport (
    CHUNK_STEP, LANES, SORT_BLOCK, VOTE_HARD, VOTE_PROPORTION, Loops, loops_for, round_up,
)
from rpe._core.common.workspace cimport stopped, take

cdef double FAR = 2.0 ** 126  # beyond every distance, and with no bit set where a label goes
cdef double REACH = 1e15  # a query is pulled in to here, so that its distances stay under FAR


cdef inline idx list_length(idx n) noexcept nogil:
    cdef idx length = SORT_BLOCK
    while length < n:
        length *= 2
    return length


cdef Neighbors open_neighbors(Arena* arena, idx d, idx n_classes, idx n_rows, idx largest_k, idx n_ks,
                              const double* weights) noexcept nogil:
    """`n_ks` is the number of values of k that a search tries, or 0 for voting. The caller sets `starts`."""
    cdef Neighbors nb
    cdef idx padded = round_up(n_rows, SORT_BLOCK), strip = LANES * sizeof(double)
    memset(&nb, 0, sizeof(nb))
    nb.d, nb.n_classes, nb.weights = d, n_classes, weights
    nb.keys = take(arena, padded, strip)
    nb.sorted = take(arena, list_length(largest_k + 1), strip)
    nb.costs = take(arena, n_classes * max(n_ks, 1), strip)
    nb.query = take(arena, d, strip)
    nb.spare = take(arena, n_classes + 2, strip)
    if n_ks:
        nb.coordinates = take(arena, d * (n_rows + LANES), sizeof(double))
        nb.labels = <uint32_t*>take(arena, padded, sizeof(uint32_t))
        nb.tied = <int*>take(arena, n_ks, sizeof(int))
        nb.errors = <double*>take(arena, n_ks * (n_classes + 1), sizeof(double))
    return nb


cdef inline void pad_keys(real* keys, idx n_points) noexcept nogil:
    cdef idx i
    for i in range(n_points * LANES, round_up(n_points, SORT_BLOCK) * LANES):
        keys[i] = <real>FAR


cdef inline real without_label(real key, uint32_t mask) noexcept nogil:
    cdef unsigned char* low_bytes = <unsigned char*>&key  # both architectures are little-endian
    cdef int i
    for i in range(4):
        low_bytes[i] &= ~(mask >> 8 * i)
    return key


cdef double least_knn_error(Neighbors* nb, const real* z, idx step, const int64_t* counted, const int32_t* ks,
                            idx n_ks, double bound, const uint8_t* flags, int32_t* best_k) noexcept nogil:
    """The weighted error count of the best of the increasing `ks`, for the candidate in the first lane of z.

    The rows of class c that are judged are counted[c]:counted[c + 1]; one that is also a point is left out.
    Sixteen are judged at a time. One sorted list each, with labels in the keys' lowest bits, answers every
    k. Returns infinity as soon as no k can stay under `bound`.
    """
    cdef const Loops* loops = loops_for(real is double)
    cdef idx K = nb.n_classes, n_points = nb.starts[K], stop = counted[K], stride = max(n_points, stop) + LANES
    cdef idx a, i, j, c, lane, first, last, label = 0, class_step = n_ks * LANES
    cdef real* keys = <real*>nb.keys
    cdef real* costs = <real*>nb.costs
    cdef real* edge = <real*>nb.spare
    cdef real* coordinates = <real*>nb.coordinates
    cdef double* running = nb.errors + K * n_ks
    cdef double least = 0, missed
    cdef uint32_t mask = 1
    while mask < K - 1:
        mask = 2 * mask + 1
    for a in range(nb.d):
        for i in range(stride - LANES):
            coordinates[a * stride + i] = z[a * step + i * LANES]
    for c in range(K):
        for i in range(nb.starts[c], nb.starts[c + 1]):
            nb.labels[i] = <uint32_t>c
    for j in range(n_ks * (K + 1)):
        nb.errors[j] = 0
    pad_keys(keys, n_points)
    best_k[0] = ks[0]
    for first from counted[0] <= first < stop by LANES:
        last = min(first + LANES, stop)
        loops.distances(coordinates + first, stride, coordinates, stride, nb.d, n_points, True, mask, keys)
        for i in range(first, min(last, n_points)):
            keys[i * LANES + i - first] = <real>FAR
        loops.smallest(keys, round_up(n_points, SORT_BLOCK), nb.labels, list_length(ks[n_ks - 1] + 1), nb.sorted)
        loops.count_labels(nb.sorted, ks, n_ks, mask, nb.weights, K, costs, class_step, nb.tied)
        for j in range(n_ks):
            if nb.tied[j]:
                for lane in range(LANES):
                    edge[lane] = without_label((<real*>nb.sorted)[(ks[j] - 1) * LANES + lane], mask)
                    edge[LANES + lane] = <real>ks[j]
                loops.count_within(keys, nb.starts, nb.weights, K, edge, edge + LANES, costs + j * LANES, class_step,
                                   edge + 2 * LANES)
        loops.to_votes(costs, class_step, K, n_ks, LANES, NULL, VOTE_HARD)
        i = first
        while i < last:
            while counted[label + 1] <= i:
                label += 1
            a = min(last, <idx>counted[label + 1])
            for lane in range(LANES):
                edge[lane] = i <= first + lane < a
            for j in range(n_ks):
                missed = a - i - loops.dot(costs + label * class_step + j * LANES, edge, LANES)
                nb.errors[label * n_ks + j] += missed
                running[j] += nb.weights[label] * missed
            i = a
        least = running[0]
        for j in range(n_ks):
            least = min(least, running[j])
        if least > bound * (1 + 1e-9) or bound == 0 or stopped(flags):
            return INFINITY
    # Weighted once, from whole counts, so that equal counts give equal errors whatever their order.
    least = INFINITY
    for j in range(n_ks):
        missed = 0
        for c in range(K):
            missed += nb.weights[c] * nb.errors[c * n_ks + j]
        if missed < least:
            least, best_k[0] = missed, ks[j]
    return least


cdef void knn_votes(Neighbors* nb, const real* points, const int32_t* ks, const double* z, idx step, idx n_rows,
                    const int64_t* leave_out, bint soft, double* votes) noexcept nogil:
    """votes[class][CHUNK][lane] of a pack of members, which hold points[d][point][lane] and use ks[lane].

    Row i does not see point leave_out[i][lane], unless that is -1 or `leave_out` is NULL.
    """
    cdef const Loops* loops = loops_for(real is double)
    cdef idx K = nb.n_classes, n_points = nb.starts[K], largest = 1, i, a, lane
    cdef real* keys = <real*>nb.keys
    cdef real* query = <real*>nb.query
    cdef real* edge = <real*>nb.spare
    for lane in range(LANES):
        largest = max(largest, <idx>ks[lane])
        edge[LANES + lane] = <real>ks[lane]
    pad_keys(keys, n_points)
    for i in range(n_rows):
        for a in range(nb.d):
            for lane in range(LANES):
                query[a * LANES + lane] = <real>max(min(z[a * step + i * LANES + lane], REACH), -REACH)
        loops.distances(query, LANES, points, n_points * LANES, nb.d, n_points, False, 0, keys)
        if leave_out != NULL:
            for lane in range(LANES):
                if leave_out[i * LANES + lane] >= 0:
                    keys[leave_out[i * LANES + lane] * LANES + lane] = <real>FAR
        loops.smallest(keys, round_up(n_points, SORT_BLOCK), NULL, list_length(largest), nb.sorted)
        for lane in range(LANES):
            edge[lane] = (<real*>nb.sorted)[(ks[lane] - 1) * LANES + lane]
        loops.count_within(keys, nb.starts, nb.weights, K, edge, edge + LANES, nb.costs, LANES, edge + 2 * LANES)
        for a in range(K):
            for lane in range(LANES):
                # The tiny count gives equal votes when only classes of weight zero are near.
                votes[a * CHUNK_STEP + i * LANES + lane] = (<real*>nb.costs)[a * LANES + lane] - 1e-200
    loops_for(True).to_votes(votes, CHUNK_STEP, K, n_rows, LANES, NULL, VOTE_PROPORTION if soft else VOTE_HARD)
