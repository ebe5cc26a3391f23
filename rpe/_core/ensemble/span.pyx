"""Lifts winners from the span of the rows back to all p features, with exactly the right distribution.

Let the r pivot rows be X = L V', with V an orthonormal basis. The search drew a candidate as A (r x d,
inside the span) over T (d x d, outside it). Given those, the projection is V A + Q T for a uniformly
random orthonormal Q perpendicular to V. For Gaussian H and C = V'H, that is Q = (H - V C) inverse(R),
where R'R = H'H - C'C. So with M = inverse(R) T, the projection is

    X' inverse(L') (A - C M) + H M.

H is drawn twice, a slice at a time, instead of being stored, and V is never formed.
"""

from cython.parallel cimport parallel, prange
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memset

from rpe._core.common.algebra cimport solve_lower
from rpe._core.common.loops cimport LANES, Loops, idx, loops_for
from rpe._core.common.matrix cimport Matrix
from rpe._core.common.projection cimport DEPTH, Scaling, load_rows
from rpe._core.ensemble.sampling cimport Sampler, draw_dense, pack_keys
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

cdef enum:
    SLICE_STEP = 3968  # DEPTH * LANES

cdef struct Work:
    uint8_t* flags
    uint32_t[LANES] blocks
    uint32_t[LANES] candidates
    double* drawn  # A over T
    double* inside  # C
    double* gram  # [a][b]: H'H, then R
    double* mixing  # [a][b]: column a of M
    double* noise  # a slice of H
    double* lifted
    double* loaded
    double* spare


cdef Work open_work(Arena* arena, idx d, idx rank) noexcept nogil:
    cdef Work work
    work.flags = arena.flags
    work.drawn = <double*>take(arena, d * (rank + d) * LANES, sizeof(double))
    work.inside = <double*>take(arena, d * rank * LANES, sizeof(double))
    work.gram = <double*>take(arena, d * d * LANES, sizeof(double))
    work.mixing = <double*>take(arena, d * d * LANES, sizeof(double))
    work.noise = <double*>take(arena, d * SLICE_STEP, sizeof(double))
    work.lifted = <double*>take(arena, d * SLICE_STEP, sizeof(double))
    work.loaded = <double*>take(arena, rank * DEPTH, sizeof(double))
    work.spare = <double*>take(arena, DEPTH, sizeof(double))
    return work


cdef void load_slice(Work* work, Sampler sampler, Matrix X, Scaling scaling, const int64_t* pivots, idx start,
                     idx depth) noexcept nogil:
    cdef idx a
    load_rows(&X.rows, scaling, pivots, 0, sampler.rank, start, depth, work.loaded, work.spare)
    for a in range(sampler.d):  # the streams below d belong to the candidate itself
        loops_for(True).normals(sampler.seed, work.blocks, work.candidates, <uint32_t>(sampler.d + a), start, depth,
                                work.noise + a * SLICE_STEP)


cdef void solve_mixing(Work* work, idx d, idx rank, idx lane) noexcept nogil:
    """Factorises one lane's R'R in place, with R[b, a] at gram[a][b], and solves R M = T."""
    cdef double* R = work.gram + lane
    cdef double* M = work.mixing + lane
    cdef double total
    cdef idx a, b, c
    for a in range(d):
        for b in range(a + 1):
            total = R[(a * d + b) * LANES]
            for c in range(b):
                total -= R[(a * d + c) * LANES] * R[(b * d + c) * LANES]
            R[(a * d + b) * LANES] = sqrt(total) if a == b else total / R[(b * d + b) * LANES]
        for b in range(a, -1, -1):
            total = work.drawn[(a * (rank + d) + rank + b) * LANES + lane]
            for c in range(b + 1, a + 1):
                total -= R[(c * d + b) * LANES] * M[(a * d + c) * LANES]
            M[(a * d + b) * LANES] = total / R[(b * d + b) * LANES]


cdef void lift_pack(Work* work, Sampler sampler, Matrix X, Scaling scaling, const int64_t* pivots,
                    const double* factor, float* out) noexcept nogil:
    cdef const Loops* loops = loops_for(True)
    cdef idx d = sampler.d, r = sampler.rank, p = sampler.n_features, drawn_step = (r + d) * LANES
    cdef idx start, depth, a, b, i
    cdef double[LANES] values
    draw_dense(sampler, work.blocks, work.candidates, LANES, True, work.drawn)
    memset(work.gram, 0, d * d * LANES * sizeof(double))
    for start from 0 <= start < p by DEPTH:
        if stopped(work.flags):
            return
        depth = min(<idx>DEPTH, p - start)
        load_slice(work, sampler, X, scaling, pivots, start, depth)
        loops.product(work.loaded, DEPTH, 1, r, depth, work.noise, SLICE_STEP, d, work.inside, r * LANES, start > 0)
        for a in range(d):
            for b in range(a + 1):
                loops.lane_dot(work.noise + a * SLICE_STEP, work.noise + b * SLICE_STEP, depth,
                               work.gram + (a * d + b) * LANES)
    for a in range(d):
        solve_lower(factor, r, r, work.inside + a * r * LANES, False)
        for b in range(a + 1):
            memset(values, 0, sizeof(values))
            loops.lane_dot(work.inside + a * r * LANES, work.inside + b * r * LANES, r, values)
            for i in range(LANES):
                work.gram[(a * d + b) * LANES + i] -= values[i]
    for i in range(LANES):
        solve_mixing(work, d, r, i)
    for a in range(d):
        for b in range(a + 1):
            for i in range(LANES):
                values[i] = -work.mixing[(a * d + b) * LANES + i]
            loops.lane_axpy(work.drawn + a * drawn_step, 1, values, work.inside + b * r * LANES, r)
        solve_lower(factor, r, r, work.drawn + a * drawn_step, True)
    for start from 0 <= start < p by DEPTH:
        if stopped(work.flags):
            return
        depth = min(<idx>DEPTH, p - start)
        load_slice(work, sampler, X, scaling, pivots, start, depth)
        loops.product(work.loaded, 1, DEPTH, depth, r, work.drawn, drawn_step, d, work.lifted, SLICE_STEP, False)
        for a in range(d):
            for b in range(a + 1):
                loops.lane_axpy(work.lifted + a * SLICE_STEP, 1, work.mixing + (a * d + b) * LANES,
                                work.noise + b * SLICE_STEP, depth)
            for i in range(depth * LANES):
                out[(a * p + start) * LANES + i] = <float>work.lifted[a * SLICE_STEP + i]


def lift(Sampler sampler, Matrix X, *, const double[::1] centre, const double[::1] scale, const int64_t[::1] pivots,
         const double[:, ::1] factor, const int64_t[::1] all_blocks, const int64_t[::1] winners,
         float[:, :, :, ::1] out, int n_threads, uint8_t[::1] flags):
    """Writes the winners' projections as out[pack, dimension, feature, lane]. `factor` is L."""
    cdef Scaling scaling = Scaling(&centre[0], &scale[0])
    cdef Arena arena
    cdef Work work
    cdef idx pack
    with nogil, parallel(num_threads=n_threads):
        arena = open_arena(&flags[0])
        work = open_work(&arena, sampler.d, sampler.rank)
        for pack in prange(out.shape[0], schedule="dynamic"):
            if not stopped(&flags[0]):
                pack_keys(all_blocks, winners, pack, work.blocks, work.candidates)
                lift_pack(&work, sampler, X, scaling, &pivots[0], &factor[0, 0], &out[pack, 0, 0, 0])
        close_arena(&arena)
