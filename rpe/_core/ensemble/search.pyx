"""The search of each block: draw its candidates, count each one's errors, and keep the first with fewest."""

from cython.parallel cimport parallel, prange
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from rpe._core.ensemble.bags cimport TRAINING, VALIDATION
from rpe._core.ensemble.discriminant cimport Gaussians, fit_gaussians, gaussian_votes, open_gaussians
from rpe._core.ensemble.knn cimport Neighbors, least_knn_error, open_neighbors
from rpe._core.common.loops cimport CHUNK, CHUNK_STEP, LANES, ROW_BLOCK, idx, loops_for, real
from rpe._core.common.matrix cimport Matrix, column
from rpe._core.ensemble.narrow cimport NarrowRows, narrow_rows
from rpe._core.ensemble.plan cimport Plan
from rpe._core.common.projection cimport Scaling, multiply, take_row_buffer
from rpe._core.ensemble.sampling cimport Sampler, draw_dense
from rpe._core.common.workspace cimport DONE, Arena, close_arena, open_arena, stopped, take

cdef enum:
    MOST_IN_COLUMNS = 1 << 20  # values, for each thread
    GROUP_VALUES = 1 << 22  # up to four packs are projected together, while their scratch stays under this

cdef struct Winner:
    double error
    int64_t candidate
    int32_t k

cdef struct Columns:  # those that axis candidates have drawn so far, scaled, since most are drawn many times
    idx capacity  # 0 if none are kept
    idx count
    int32_t* places  # of each column of X, counted from 1; 0 if it is not kept
    double* values  # [place][row]

cdef struct Work:
    idx group  # candidates projected together
    idx step
    uint8_t* flags
    uint8_t* roles
    int64_t* pool
    int64_t* rows  # the training rows by class, then the validation rows by class
    int64_t* starts  # where each of those 2 K runs begins
    int64_t* features
    void* strips
    void* projected
    void* votes
    double* buffer
    Columns columns
    Gaussians gaussians
    Neighbors neighbors


cdef Columns open_columns(Arena* arena, Plan plan, Sampler sampler) noexcept nogil:
    """None are kept if a block reads few of a column's rows, or if most columns would be drawn once."""
    cdef idx n = plan.bags.n_rows, p = sampler.n_features, capacity = min(p + LANES, MOST_IN_COLUMNS // n)
    if not sampler.axis or n > 2 * plan.n_kept or capacity < LANES or (capacity < p and sampler.cumulative is None):
        return Columns(0, 0, NULL, NULL)
    return Columns(capacity, 0, <int32_t*>take(arena, p, sizeof(int32_t)),
                   <double*>take(arena, capacity * n, sizeof(double)))


cdef Work open_work(Arena* arena, Plan plan, Sampler sampler) noexcept nogil:
    cdef Work work
    cdef idx n = plan.bags.n_rows, K = plan.bags.n_classes, length = 0 if sampler.axis else sampler.length
    cdef idx packs = max(1, min(4, GROUP_VALUES // (plan.d * LANES * max(plan.n_kept, length))))
    work.group = LANES * (1 if sampler.axis else min(packs, (plan.n_candidates + LANES - 1) // LANES))
    work.step = ((plan.n_kept + ROW_BLOCK) | 1) * LANES
    work.flags, work.columns = arena.flags, open_columns(arena, plan, sampler)
    work.roles = <uint8_t*>take(arena, n, sizeof(uint8_t))
    work.pool = <int64_t*>take(arena, n, sizeof(int64_t))
    work.rows = <int64_t*>take(arena, n, sizeof(int64_t))
    work.starts = <int64_t*>take(arena, 2 * K + 1, sizeof(int64_t))
    work.features = <int64_t*>take(arena, plan.d * LANES, sizeof(int64_t))
    work.strips = take(arena, work.group * plan.d * length, sizeof(double))
    work.projected = take(arena, work.group // LANES * plan.d * work.step, sizeof(double))
    work.buffer = <double*>take(arena, n, sizeof(double)) if sampler.axis else take_row_buffer(arena, n)
    if plan.knn:
        work.neighbors = open_neighbors(arena, plan.d, K, plan.n_kept, plan.ks[plan.ks.shape[0] - 1],
                                        plan.ks.shape[0], &plan.weights[0])
        work.neighbors.starts = work.starts
    else:
        work.gaussians = open_gaussians(arena, plan.d, K, plan.pooled, True)
        work.votes = take(arena, K * CHUNK_STEP, sizeof(double))
    return work


cdef void choose_rows(Work* work, Plan plan, idx block) noexcept nogil:
    cdef idx K = plan.bags.n_classes, found = 0, run, i
    plan.bags.draw(block, work.roles, work.pool)
    for run in range(2 * K):
        for i in range(plan.bags.starts[run % K], plan.bags.starts[run % K + 1]):
            if work.roles[i] == (TRAINING if run < K else VALIDATION):
                work.rows[found] = plan.bags.order[i]
                found += 1
        work.starts[run + 1] = found


cdef const double* kept_column(Work* work, Matrix X, Scaling scaling, idx j) noexcept nogil:
    cdef Columns* kept = &work.columns
    cdef idx n = X.rows.n_rows, i, stride
    cdef const double* values
    if not kept.places[j]:
        values = column(X, j, work.buffer, &stride)
        for i in range(n):
            kept.values[kept.count * n + i] = (values[i * stride] - scaling.centre[j]) * scaling.scale[j]
        kept.count += 1
        kept.places[j] = <int32_t>kept.count
    return kept.values + (kept.places[j] - 1) * n


cdef void gather_kept(Work* work, idx n_rows, Matrix X, Scaling scaling, const int64_t* features, idx count,
                      real* strip) noexcept nogil:
    cdef const double* columns[LANES]
    cdef idx lane, i, row
    if work.columns.count + LANES > work.columns.capacity:
        work.columns.count = 0
        memset(work.columns.places, 0, X.rows.n_columns * sizeof(int32_t))
    for lane in range(LANES):
        columns[lane] = kept_column(work, X, scaling, features[min(lane, count - 1)])
    for i in range(n_rows):
        row = work.rows[i]
        for lane in range(LANES):
            strip[i * LANES + lane] = <real>columns[lane][row]


cdef void gather(Work* work, idx n_rows, Matrix X, Scaling scaling, const int64_t* features, idx count,
                 real* strip) noexcept nogil:
    """strip[row][lane] = the block's rows of the columns features[:count]."""
    cdef idx lane, i, j, stride
    cdef const double* values
    for lane in range(count):
        j = features[lane]
        values = column(X, j, work.buffer, &stride)
        for i in range(n_rows):
            strip[i * LANES + lane] = <real>((values[work.rows[i] * stride] - scaling.centre[j]) * scaling.scale[j])


cdef void gather_axes(Work* work, Plan plan, Sampler sampler, Matrix X, Scaling scaling, idx block, idx first,
                      idx count, real* out) noexcept nogil:
    cdef idx lane, a
    for lane in range(count):
        sampler.draw_axes(block, first + lane, work.features + lane)
    for a in range(plan.d):
        if work.columns.capacity:
            gather_kept(work, plan.n_kept, X, scaling, work.features + a * LANES, count, out + a * work.step)
        else:
            gather(work, plan.n_kept, X, scaling, work.features + a * LANES, count, out + a * work.step)


cdef inline void move_lane(real* strips, idx step, idx n_rows, idx source, idx target) noexcept nogil:
    cdef real* old = strips + source // LANES * step + source % LANES
    cdef real* new = strips + target // LANES * step + target % LANES
    cdef idx i
    for i in range(n_rows):
        new[i * LANES] = old[i * LANES]


cdef void project_group(Work* work, Plan plan, Sampler sampler, Matrix X, Scaling scaling, NarrowRows narrow,
                        idx block, idx first, idx count, real* out) noexcept nogil:
    """Projects the block's rows by `count` candidates in one product, as out[pack][d][row][lane]."""
    cdef uint32_t[LANES] blocks, candidates
    cdef idx d = plan.d, step = sampler.length * LANES, full = count // LANES, left = count % LANES, done, lane, i
    cdef real* strips = <real*>work.strips
    for done from 0 <= done < count by LANES:
        for lane in range(LANES):
            blocks[lane], candidates[lane] = <uint32_t>block, <uint32_t>(first + done + lane)
        # LDA and QDA are affine invariant, so only kNN needs its candidates orthonormal.
        draw_dense(sampler, blocks, candidates, <int>min(<idx>LANES, count - done), plan.knn,
                   strips + done // LANES * d * step)
    # A part-filled last pack is squeezed for the product, and spread out again after it.
    cdef idx columns = left * d if (left * d + LANES - 1) // LANES < d else 0
    cdef idx n_strips = full * d + ((columns + LANES - 1) // LANES if columns or not left else d)
    for i in range(left, columns):
        move_lane(strips + full * d * step, step, X.rows.n_columns, i // left * LANES + i % left, i)
    if real is float and narrow is not None:
        narrow.multiply(work.rows, plan.n_kept, <float*>strips, step, n_strips, <float*>out, work.step)
    else:
        multiply(&X.rows, scaling, work.rows, 0, plan.n_kept, strips, False, step, n_strips, out, work.step,
                 work.buffer)
    for i in range(columns - 1, left - 1, -1):
        move_lane(out + full * d * work.step, work.step, plan.n_kept, i, i // left * LANES + i % left)


cdef bint gaussian_errors(Work* work, Plan plan, const real* z, int count, double* errors) noexcept nogil:
    """Each lane's weighted error count. False if float32 is too coarse."""
    cdef idx K = plan.bags.n_classes, k, top, size, lane
    cdef const int64_t* counted = work.starts + (K if plan.split else 0)
    cdef real* votes = <real*>work.votes
    cdef double[LANES] right
    if not fit_gaussians(&work.gaussians, z, work.step, work.starts, <real*>NULL, &plan.bags.training[0],
                         &plan.weights[0], count):
        return False
    for lane in range(LANES):
        errors[lane] = 0
    for k in range(K):
        for lane in range(LANES):
            right[lane] = 0
        for top from counted[k] <= top < counted[k + 1] by CHUNK:
            size = min(<idx>CHUNK, counted[k + 1] - top)
            gaussian_votes(&work.gaussians, z + top * LANES, work.step, size, count, k if plan.leave_one_out else -1,
                           False, votes)
            loops_for(real is double).lane_dot(votes + k * CHUNK_STEP, NULL, size, right)
        for lane in range(count):
            errors[lane] += plan.weights[k] * (counted[k + 1] - counted[k] - right[lane])
    return True


cdef bint search_block(Work* work, Plan plan, Sampler sampler, Matrix X, Scaling scaling, NarrowRows narrow, idx block,
                       real* projected, Winner* winner) noexcept nogil:
    """False if the block must be searched again in float64."""
    cdef double[LANES] errors
    cdef idx first = 0, done, lane, size
    cdef int count
    cdef int32_t k = 0
    cdef real* z
    winner[0] = Winner(INFINITY, 0, plan.ks[0])
    while first < plan.n_candidates and winner.error > 0 and not stopped(work.flags):
        size = min(work.group, plan.n_candidates - first)
        if sampler.axis:
            gather_axes(work, plan, sampler, X, scaling, block, first, size, projected)
        else:
            project_group(work, plan, sampler, X, scaling, narrow, block, first, size, projected)
        for done from 0 <= done < size by LANES:
            z, count = projected + done // LANES * plan.d * work.step, <int>min(<idx>LANES, size - done)
            if not plan.knn and not gaussian_errors(work, plan, z, count, errors):
                return False
            for lane in range(count):
                if plan.knn:
                    errors[lane] = least_knn_error(
                        &work.neighbors, z + lane, work.step, work.starts + (plan.bags.n_classes if plan.split else 0),
                        &plan.ks[0], plan.ks.shape[0], winner.error, work.flags, &k)
                if errors[lane] < winner.error:
                    winner[0] = Winner(errors[lane], first + done + lane, k)
        first += size
    return True


cdef Winner best_candidate(Work* work, Plan plan, Sampler sampler, Matrix X, Scaling scaling, NarrowRows narrow,
                           idx block) noexcept nogil:
    cdef Winner winner
    choose_rows(work, plan, block)
    work.gaussians.least_variance = 0 if narrow is None else narrow.least_variance
    if plan.use_float64 or not search_block(work, plan, sampler, X, scaling, narrow, block, <float*>work.projected,
                                            &winner):
        search_block(work, plan, sampler, X, scaling, narrow, block, <double*>work.projected, &winner)
    return winner


def search_blocks(Plan plan, Sampler sampler, Matrix X, *, const double[::1] centre, const double[::1] scale,
                  idx first_block, int64_t[::1] winners, int32_t[::1] ks, double[::1] errors, int n_threads,
                  uint8_t[::1] flags):
    """Writes the winning candidate, its k and its weighted error count, for blocks from `first_block` on."""
    cdef Scaling scaling = Scaling(&centre[0], &scale[0])
    cdef NarrowRows narrow = None if sampler.axis or plan.use_float64 else narrow_rows(X, scaling, not plan.knn)
    cdef Arena arena
    cdef Work work
    cdef Winner winner
    cdef idx i
    with nogil, parallel(num_threads=n_threads):
        arena = open_arena(&flags[0])
        work = open_work(&arena, plan, sampler)
        for i in prange(winners.shape[0], schedule="dynamic"):
            if not stopped(&flags[0]):
                winner = best_candidate(&work, plan, sampler, X, scaling, narrow, first_block + i)
                winners[i], ks[i], errors[i] = winner.candidate, winner.k, winner.error
                flags[DONE + i] = 1
        close_arena(&arena)
