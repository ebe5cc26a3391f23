"""Scores rows: the share of members that vote for each class."""

cimport cython
from cython.parallel cimport parallel, prange
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from rpe._core.ensemble.discriminant cimport Gaussians, gaussian_votes, open_gaussians, whiten_means
from rpe._core.ensemble.knn cimport Neighbors, knn_votes, open_neighbors
from rpe._core.common.loops cimport (
    CHUNK, CHUNK_STEP, LANES, ROW_BLOCK, VOTE_HARD, VOTE_POSTERIOR, idx, loops_for, round_up,
)
from rpe._core.common.matrix cimport Matrix, Rows
from rpe._core.common.projection cimport Projector, take_row_buffer
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

import numpy as np

cdef enum:
    GROUP_STRIPS = 40  # strips projected together: enough to pay for reading the rows, few enough to stay in cache
    BATCH = 96  # rows that a thread takes through every member; CHUNK divides it

cdef enum Kind:
    GAUSSIAN, CONTRASTS, NEIGHBORS

cdef struct Work:
    idx group
    idx step
    uint8_t* flags
    double* projected
    double* votes
    double* totals  # [class][row][lane]
    double* buffer
    Gaussians gaussians
    Neighbors neighbors


@cython.final
cdef class Voters:
    """A fitted ensemble, with each array flattened to one row a pack. Build one with a static method."""

    cdef Kind kind
    cdef Projector projector
    cdef idx n_members, n_classes, largest_k
    cdef bint soft, pooled, use_float64
    cdef const double[:, ::1] means
    cdef const double[:, ::1] factors
    cdef const double[:, ::1] offsets
    cdef const uint8_t[:, ::1] points
    cdef const int32_t[:, ::1] ks
    cdef const int64_t[::1] starts
    cdef const double[::1] weights

    def __init__(self, Kind kind, Projector projector, n_members, n_classes, soft):
        self.kind, self.projector, self.soft = kind, projector, soft
        self.n_members, self.n_classes = n_members, n_classes

    @staticmethod
    def gaussian(projector, *, n_members, soft, means, factors, offsets):
        cdef Voters self = Voters(GAUSSIAN, projector, n_members, means.shape[1], soft)
        self.pooled = factors.shape[1] == 1
        self.means, self.factors, self.offsets = by_pack(means), by_pack(factors), by_pack(offsets)
        return self

    @staticmethod
    def contrasts(projector, *, n_members, soft, offsets):
        """LDA members whose K - 1 projections give each later class's cost less the first's."""
        cdef Voters self = Voters(CONTRASTS, projector, n_members, offsets.shape[1], soft)
        self.offsets = by_pack(offsets)
        return self

    @staticmethod
    def neighbors(projector, *, n_members, soft, points, ks, starts, weights):
        cdef Voters self = Voters(NEIGHBORS, projector, n_members, len(weights), soft)
        self.use_float64, self.points = points.dtype == np.float64, by_pack(points).view(np.uint8)
        self.ks, self.largest_k, self.starts, self.weights = ks, ks.max(), starts, weights
        return self

    cdef Work open_work(self, Arena* arena, idx n_rows) noexcept nogil:
        cdef Work work
        cdef idx d = self.projector.d, K = self.n_classes
        work.group, work.flags = max(1, GROUP_STRIPS // d), arena.flags
        work.step = (round_up(n_rows, ROW_BLOCK) + 1) * LANES
        work.projected = <double*>take(arena, work.group * d * work.step, sizeof(double))
        work.votes = <double*>take(arena, K * CHUNK_STEP, sizeof(double))
        work.totals = <double*>take(arena, K * work.step, sizeof(double))
        work.buffer = take_row_buffer(arena, n_rows)
        if self.kind == GAUSSIAN:
            work.gaussians = open_gaussians(arena, d, K, self.pooled, False)
        elif self.kind == NEIGHBORS:
            work.neighbors = open_neighbors(arena, d, K, self.starts[K], self.largest_k, 0, &self.weights[0])
            work.neighbors.starts = &self.starts[0]
        return work

    cdef void vote(self, Work* work, idx pack, const double* z, idx n_rows, bint new_pack) noexcept nogil:
        cdef idx k
        if self.kind == GAUSSIAN:
            if new_pack:
                work.gaussians.means = <void*>&self.means[pack, 0]
                work.gaussians.factors = <void*>&self.factors[pack, 0]
                work.gaussians.offsets = <void*>&self.offsets[pack, 0]
                if self.pooled:
                    whiten_means(&work.gaussians, work.votes, LANES)
            gaussian_votes(&work.gaussians, z, work.step, n_rows, LANES, -1, self.soft, work.votes)
        elif self.kind == CONTRASTS:
            memset(work.votes, 0, n_rows * LANES * sizeof(double))
            for k in range(1, self.n_classes):
                memcpy(work.votes + k * CHUNK_STEP, z + (k - 1) * work.step, n_rows * LANES * sizeof(double))
            loops_for(True).to_votes(work.votes, CHUNK_STEP, self.n_classes, n_rows, LANES, &self.offsets[pack, 0],
                                     VOTE_POSTERIOR if self.soft else VOTE_HARD)
        elif self.use_float64:
            knn_votes(&work.neighbors, <double*>&self.points[pack, 0], &self.ks[pack, 0], z, work.step, n_rows,
                      NULL, self.soft, work.votes)
        else:
            knn_votes(&work.neighbors, <float*>&self.points[pack, 0], &self.ks[pack, 0], z, work.step, n_rows,
                      NULL, self.soft, work.votes)

    cdef void score_batch(self, Work* work, const Rows* X, idx first, idx n_rows, double* out) noexcept nogil:
        cdef idx K = self.n_classes, n_packs = self.projector.n_packs, pack, top, size, k, i, lane
        cdef double[LANES] present
        cdef double total
        memset(work.totals, 0, K * work.step * sizeof(double))
        for pack in range(n_packs):
            if stopped(work.flags):
                return
            if pack % work.group == 0:
                self.projector.apply(X, NULL, first, n_rows, pack, min(work.group, n_packs - pack),
                                     work.projected, work.step, work.buffer)
            for lane in range(LANES):
                present[lane] = pack * LANES + lane < self.n_members
            for top from 0 <= top < n_rows by CHUNK:
                size = min(<idx>CHUNK, n_rows - top)
                self.vote(work, pack, work.projected + pack % work.group * self.projector.d * work.step
                          + top * LANES, size, top == 0)
                for k in range(K):
                    loops_for(True).lane_axpy(work.totals + k * work.step + top * LANES, 1, present,
                                              work.votes + k * CHUNK_STEP, size)
        for i in range(n_rows):
            for k in range(K):
                total = 0
                for lane in range(LANES):
                    total += work.totals[k * work.step + i * LANES + lane]
                out[i * K + k] = total / self.n_members

    def score(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags):
        cdef idx n = X.rows.n_rows, first
        cdef Arena arena
        cdef Work work
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            work = self.open_work(&arena, min(n, <idx>BATCH))
            for first in prange(0, n, BATCH, schedule="dynamic"):
                if not stopped(&flags[0]):
                    self.score_batch(&work, &X.rows, first, min(<idx>BATCH, n - first), &out[first, 0])
            close_arena(&arena)

    def member_votes(self, Matrix X, double[:, :, :, ::1] out, uint8_t[::1] flags):
        """Each member's own vote, as out[row, pack, class, lane]."""
        cdef idx n = X.rows.n_rows, pack, top, size, i, k
        cdef Arena arena = open_arena(&flags[0])
        cdef Work work = self.open_work(&arena, CHUNK)
        with nogil:
            for pack in range(0 if stopped(&flags[0]) else self.projector.n_packs):
                for top from 0 <= top < n by CHUNK:
                    size = min(<idx>CHUNK, n - top)
                    self.projector.apply(&X.rows, NULL, top, size, pack, 1, work.projected, work.step, work.buffer)
                    self.vote(&work, pack, work.projected, size, top == 0)
                    for i in range(size):
                        for k in range(self.n_classes):
                            memcpy(&out[top + i, pack, k, 0], work.votes + k * CHUNK_STEP + i * LANES,
                                   LANES * sizeof(double))
            close_arena(&arena)


cdef by_pack(array):
    return array.reshape(len(array), -1)
