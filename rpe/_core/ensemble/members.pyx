"""Fits each block's winner in float64, and collects its votes on the training rows.

Votes are summed as integers, in units of 1 / VOTE_UNIT, so the order of the blocks cannot matter.
"""

from cython.parallel cimport parallel, prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from rpe._core.ensemble.bags cimport LEFT_OUT, TRAINING, VALIDATION
from rpe._core.ensemble.discriminant cimport Gaussians, fit_gaussians, gaussian_votes, open_gaussians
from rpe._core.ensemble.knn cimport Neighbors, knn_votes, open_neighbors
from rpe._core.common.loops cimport CHUNK, CHUNK_STEP, LANES, ROW_BLOCK, idx, real
from rpe._core.common.matrix cimport Matrix
from rpe._core.ensemble.plan cimport Plan
from rpe._core.common.projection cimport Projector, take_row_buffer
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

cdef double UNIT = 2.0 ** 32
VOTE_UNIT = UNIT

cdef struct Work:
    idx step
    idx n_members  # lanes that are no padding
    uint8_t* flags
    uint8_t* roles  # [lane][position]
    int64_t* pool
    int64_t* starts
    int64_t* point_of  # [position][lane], or -1
    double* mask
    double* projected
    double* votes
    double* buffer
    void* points
    const int32_t* ks
    Gaussians gaussians
    Neighbors neighbors


cdef Work open_work(Arena* arena, Plan plan) noexcept nogil:
    cdef Work work
    cdef idx n = plan.bags.n_rows, K = plan.bags.n_classes
    work.step, work.flags = ((n + ROW_BLOCK) | 1) * LANES, arena.flags
    work.roles = <uint8_t*>take(arena, n * LANES, sizeof(uint8_t))
    work.pool = <int64_t*>take(arena, n, sizeof(int64_t))
    work.projected = <double*>take(arena, plan.d * work.step, sizeof(double))
    work.votes = <double*>take(arena, K * CHUNK_STEP, sizeof(double))
    work.buffer = take_row_buffer(arena, n)
    if plan.knn:
        work.starts = <int64_t*>take(arena, K + 1, sizeof(int64_t))
        work.point_of = <int64_t*>take(arena, n * LANES, sizeof(int64_t))
        work.neighbors = open_neighbors(arena, plan.d, K, plan.n_kept, plan.ks[plan.ks.shape[0] - 1], 0,
                                        &plan.weights[0])
        work.neighbors.starts = work.starts
    else:
        work.mask = <double*>take(arena, n * LANES, sizeof(double))
        work.gaussians = open_gaussians(arena, plan.d, K, plan.pooled, True)
    return work


cdef inline bint is_used(uint8_t role, bint training_only) noexcept nogil:
    return role == TRAINING or role == VALIDATION and not training_only


cdef void store_points(Work* work, Plan plan, bint training_only, real* points) noexcept nogil:
    cdef idx n = plan.bags.n_rows, n_points = plan.n_training if training_only else plan.n_kept, lane, i, a, found
    cdef const double* z = work.projected
    for lane in range(LANES):
        found = 0
        for i in range(n):
            work.point_of[i * LANES + lane] = -1
            if is_used(work.roles[lane * n + i], training_only):
                for a in range(plan.d):
                    points[(a * n_points + found) * LANES + lane] = <real>z[a * work.step + i * LANES + lane]
                work.point_of[i * LANES + lane] = found
                found += 1


cdef void fit_pack(Work* work, Plan plan, bint training_only) noexcept nogil:
    cdef const int64_t* sizes = &plan.bags.training[0] if training_only else &plan.bags.kept[0]
    cdef idx n = plan.bags.n_rows, i, lane
    if plan.knn:
        for i in range(plan.bags.n_classes):
            work.starts[i + 1] = work.starts[i] + sizes[i]
        if plan.use_float64:
            store_points(work, plan, training_only, <double*>work.points)
        else:
            store_points(work, plan, training_only, <float*>work.points)
        return
    for i in range(n):
        for lane in range(LANES):
            work.mask[i * LANES + lane] = is_used(work.roles[lane * n + i], training_only)
    fit_gaussians(&work.gaussians, work.projected, work.step, &plan.bags.starts[0], work.mask, sizes,
                  &plan.weights[0], LANES)


cdef void add_votes(Work* work, Plan plan, uint8_t role, bint leave_out, int64_t* totals) noexcept nogil:
    """Adds each member's votes on the rows that have `role` in its block to totals[row][class]."""
    cdef idx n = plan.bags.n_rows, K = plan.bags.n_classes, label, top, size, i, lane, k
    cdef const int64_t* own_points
    cdef const double* z
    cdef int64_t* row
    for label in range(K):
        for top from plan.bags.starts[label] <= top < plan.bags.starts[label + 1] by CHUNK:
            if stopped(work.flags):
                return
            size, z = min(<idx>CHUNK, plan.bags.starts[label + 1] - top), work.projected + top * LANES
            if plan.knn:
                own_points = work.point_of + top * LANES if leave_out else NULL
                if plan.use_float64:
                    knn_votes(&work.neighbors, <double*>work.points, work.ks, z, work.step, size, own_points,
                              plan.soft, work.votes)
                else:
                    knn_votes(&work.neighbors, <float*>work.points, work.ks, z, work.step, size, own_points,
                              plan.soft, work.votes)
            else:
                gaussian_votes(&work.gaussians, z, work.step, size, LANES, label if leave_out else -1, plan.soft,
                               work.votes)
            for i in range(size):
                row = totals + plan.bags.order[top + i] * K
                for lane in range(work.n_members):
                    if work.roles[lane * n + top + i] == role:
                        for k in range(K):
                            row[k] += <int64_t>(work.votes[k * CHUNK_STEP + i * LANES + lane] * UNIT + 0.5)


cdef void finish_pack(Work* work, Plan plan, Projector projector, Matrix X, idx first_block, idx n_blocks,
                      idx pack, void* points, const int32_t* ks, int64_t* out_of_bag,
                      int64_t* counted) noexcept nogil:
    cdef idx n = plan.bags.n_rows, lane
    work.points, work.ks, work.n_members = points, ks, min(<idx>LANES, n_blocks - pack * LANES)
    for lane in range(LANES):
        plan.bags.draw(first_block + min(pack * LANES + lane, n_blocks - 1), work.roles + lane * n, work.pool)
    projector.apply(&X.rows, &plan.bags.order[0], 0, n, pack, 1, work.projected, work.step, work.buffer)
    if counted != NULL:
        fit_pack(work, plan, True)
        add_votes(work, plan, VALIDATION if plan.split else TRAINING, plan.leave_one_out, counted)
    if counted == NULL or plan.split:
        fit_pack(work, plan, False)
    if plan.n_kept < n:
        add_votes(work, plan, LEFT_OUT, False, out_of_bag)


def fit_members(Plan plan, Projector projector, Matrix X, *, idx first_block, idx n_blocks,
                const int32_t[:, ::1] ks, int64_t[:, :, ::1] out_of_bag, int64_t[:, :, ::1] counted, int n_threads,
                uint8_t[::1] flags, uint8_t[:, ::1] points=None, double[:, ::1] means=None,
                double[:, ::1] factors=None, double[:, ::1] offsets=None):
    """Fills `points` (kNN, as bytes) or means, factors and offsets, each flattened to one row a pack.

    out_of_bag[thread, row, class] gains the votes on rows left out. `counted`, unless None, gains the votes
    that the error estimate counted.
    """
    cdef Arena arena
    cdef Work work
    cdef idx pack
    with nogil, parallel(num_threads=n_threads):
        arena = open_arena(&flags[0])
        work = open_work(&arena, plan)
        for pack in prange(projector.n_packs, schedule="dynamic"):
            if stopped(&flags[0]):
                continue
            finish_pack(&work, plan, projector, X, first_block, n_blocks, pack,
                        &points[pack, 0] if plan.knn else NULL, &ks[pack, 0], &out_of_bag[threadid(), 0, 0],
                        NULL if counted is None else &counted[threadid(), 0, 0])
            if not plan.knn:
                memcpy(&means[pack, 0], work.gaussians.means, means.shape[1] * sizeof(double))
                memcpy(&factors[pack, 0], work.gaussians.factors, factors.shape[1] * sizeof(double))
                memcpy(&offsets[pack, 0], work.gaussians.offsets, offsets.shape[1] * sizeof(double))
        close_arena(&arena)
