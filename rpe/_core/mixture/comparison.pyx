"""Compares rows with the training rows that a kernel discriminant holds, and scores them."""

cimport cython
from cython.parallel cimport parallel, prange
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from rpe._core.common.loops cimport LANES, Loops, idx, loops_for
from rpe._core.common.matrix cimport Matrix, Rows
from rpe._core.common.projection cimport DEPTH, HEIGHT, Scaling, load_rows
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

import numpy as np

cdef struct Work:
    idx step
    double* loaded  # [row][DEPTH]
    double* spare
    double* strips  # [pack][row][lane]: inner products
    double* lengths  # squared, of the rows in hand
    double* products  # of one of them, with every landmark
    double* values  # of its kernel


@cython.final
cdef class Landmarks:
    """Training rows as (x - centre) * scale, rounded to float32, in packs[pack, column, lane].

    `packs` is filled here, and must start on a cache line. Products are summed in float64.
    """

    cdef readonly idx n_rows
    cdef float[:, :, ::1] packs
    cdef double[::1] lengths  # squared
    cdef const double[::1] centre
    cdef const double[::1] scale

    def __init__(self, *, Matrix rows, centre, scale, packs):
        self.n_rows, self.centre, self.scale, self.packs = rows.rows.n_rows, centre, scale, packs
        self.lengths = np.zeros(self.packs.shape[0] * LANES)
        cdef double[::1] buffer = np.zeros((2 * LANES + 1) * DEPTH)
        cdef idx pack
        with nogil:
            for pack in range(self.packs.shape[0]):
                self.fill_pack(&rows.rows, pack, &buffer[0])

    cdef inline Scaling scaling(self) noexcept nogil:
        return Scaling(&self.centre[0], &self.scale[0])

    cdef void fill_pack(self, const Rows* X, idx pack, double* loaded) noexcept nogil:
        cdef idx count = min(<idx>LANES, X.n_rows - pack * LANES), start, depth, j, lane
        cdef double* strip = loaded + LANES * DEPTH
        cdef float* out
        for j in range(count * DEPTH, LANES * DEPTH):
            loaded[j] = 0
        for start from 0 <= start < X.n_columns by DEPTH:
            depth, out = min(<idx>DEPTH, X.n_columns - start), &self.packs[pack, start, 0]
            load_rows(X, self.scaling(), NULL, pack * LANES, count, start, depth, loaded, strip + LANES * DEPTH)
            for j in range(depth):
                for lane in range(LANES):
                    out[j * LANES + lane] = <float>loaded[lane * DEPTH + j]
            for j in range(depth * LANES):
                strip[j] = out[j]
            loops_for(True).lane_dot(strip, strip, depth, &self.lengths[pack * LANES])

    @property
    def squared_lengths(self):
        return np.asarray(self.lengths[:self.n_rows])

    def rows(self):
        """The landmarks as [row, column]."""
        by_lane = np.ascontiguousarray(np.transpose(self.packs, (0, 2, 1)), float)
        return by_lane.reshape(-1, self.packs.shape[1])[:self.n_rows]

    def gram(self, uint8_t[::1] flags):
        """The landmarks' products with each other."""
        cdef idx n_packs = self.packs.shape[0], p = self.packs.shape[1], tile = LANES * LANES
        cdef idx start, depth, pack, i, j
        cdef double[:, ::1] tiles = np.zeros((n_packs, n_packs * tile)), out = np.empty((self.n_rows, self.n_rows))
        cdef double[::1] strip = np.empty(DEPTH * LANES)
        cdef const float* source
        with nogil:
            for start from 0 <= start < p by DEPTH:
                if stopped(&flags[0]):
                    break
                depth = min(<idx>DEPTH, p - start)
                for pack in range(n_packs):
                    source = &self.packs[pack, start, 0]
                    for j in range(depth * LANES):
                        strip[j] = source[j]
                    loops_for(True).product_float32(&strip[0], 1, LANES, LANES, depth, &self.packs[0, start, 0],
                                                    p * LANES, pack + 1, &tiles[pack, 0], tile, True)
            for i in range(self.n_rows):
                for j in range(i + 1):
                    out[i, j] = out[j, i] = tiles[i // LANES, j // LANES * tile + i % LANES * LANES + j % LANES]
        return out.base

    cdef Work open_work(self, Arena* arena, idx n_rows) noexcept nogil:
        cdef Work work
        cdef idx height = min(n_rows, <idx>HEIGHT), n_packs = self.packs.shape[0]
        work.step = (height | 1) * LANES
        work.loaded = <double*>take(arena, height * DEPTH, sizeof(double))
        work.spare = <double*>take(arena, DEPTH, sizeof(double))
        work.strips = <double*>take(arena, n_packs * work.step, sizeof(double))
        work.lengths = <double*>take(arena, height, sizeof(double))
        work.products = <double*>take(arena, n_packs * LANES, sizeof(double))
        work.values = <double*>take(arena, n_packs * LANES, sizeof(double))
        return work

    cdef void multiply(self, Work* work, const Rows* X, idx first, idx height) noexcept nogil:
        """Fills work.strips and work.lengths for up to HEIGHT rows."""
        cdef const Loops* loops = loops_for(True)
        cdef idx start, depth, i
        for i in range(height):
            work.lengths[i] = 0
        for start from 0 <= start < X.n_columns by DEPTH:
            depth = min(<idx>DEPTH, X.n_columns - start)
            load_rows(X, self.scaling(), NULL, first, height, start, depth, work.loaded, work.spare)
            for i in range(height):
                work.lengths[i] += loops.dot(work.loaded + i * DEPTH, work.loaded + i * DEPTH, depth)
            loops.product_float32(work.loaded, DEPTH, 1, height, depth, &self.packs[0, start, 0],
                                  X.n_columns * LANES, self.packs.shape[0], work.strips, work.step, start > 0)

    cdef void take_products(self, Work* work, idx i) noexcept nogil:
        cdef idx pack
        for pack in range(self.packs.shape[0]):
            memcpy(work.products + pack * LANES, work.strips + pack * work.step + i * LANES, LANES * sizeof(double))

    def compare(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags):
        """out[row] = its product with each landmark, and then its own squared length."""
        cdef idx n = X.rows.n_rows, first, i
        cdef Arena arena
        cdef Work work
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            work = self.open_work(&arena, n)
            for first in prange(0, n, HEIGHT, schedule="dynamic"):
                if not stopped(&flags[0]):
                    self.multiply(&work, &X.rows, first, min(<idx>HEIGHT, n - first))
                    for i in range(min(<idx>HEIGHT, n - first)):
                        self.take_products(&work, i)
                        memcpy(&out[first + i, 0], work.products, self.n_rows * sizeof(double))
                        out[first + i, self.n_rows] = work.lengths[i]
            close_arena(&arena)


@cython.final
cdef class Discriminants:
    """The sum over m of weights[m] * (coefficients[m] @ kernel + intercepts[m], held within `limit` of zero).

    The kernel is exp(-gammas[m] * squared distance) or, where that gamma is 0, the inner product.
    """

    cdef Landmarks landmarks
    cdef const double[::1] gammas
    cdef const double[::1] weights
    cdef const double[:, :, ::1] coefficients
    cdef const double[:, ::1] intercepts
    cdef double limit

    def __init__(self, Landmarks landmarks, *, gammas, weights, coefficients, intercepts, limit):
        self.landmarks, self.gammas, self.weights = landmarks, gammas, weights
        self.coefficients, self.intercepts, self.limit = coefficients, intercepts, limit

    cdef void score_row(self, Work* work, double length, double* out) noexcept nogil:
        cdef const Loops* loops = loops_for(True)
        cdef idx n = self.landmarks.n_rows, padded = self.landmarks.lengths.shape[0], m, k, i
        cdef const double* lengths = &self.landmarks.lengths[0]
        cdef const double* kernel
        cdef double score, gamma
        for k in range(self.intercepts.shape[1]):
            out[k] = 0
        for m in range(self.gammas.shape[0]):
            kernel, gamma = work.products, self.gammas[m]
            if gamma:
                for i in range(padded):
                    work.values[i] = -gamma * max(length + lengths[i] - 2 * work.products[i], 0)
                loops.exponentials(work.values, padded)
                kernel = work.values
            for k in range(self.intercepts.shape[1]):
                score = loops.dot(kernel, &self.coefficients[m, k, 0], n) + self.intercepts[m, k]
                out[k] += self.weights[m] * (score if -self.limit < score < self.limit
                                             else self.limit if score > 0 else -self.limit)

    def score(self, Matrix X, double[:, ::1] out, int n_threads, uint8_t[::1] flags):
        cdef idx n = X.rows.n_rows, first, i
        cdef Arena arena
        cdef Work work
        with nogil, parallel(num_threads=n_threads):
            arena = open_arena(&flags[0])
            work = self.landmarks.open_work(&arena, n)
            for first in prange(0, n, HEIGHT, schedule="dynamic"):
                if not stopped(&flags[0]):
                    self.landmarks.multiply(&work, &X.rows, first, min(<idx>HEIGHT, n - first))
                    for i in range(min(<idx>HEIGHT, n - first)):
                        self.landmarks.take_products(&work, i)
                        self.score_row(&work, work.lengths[i], &out[first + i, 0])
            close_arena(&arena)
