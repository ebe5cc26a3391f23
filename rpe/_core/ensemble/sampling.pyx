"""Draws Haar, Gaussian and axis-aligned projections, each from its own (seed, block, candidate) key."""

cimport cython
from cython.parallel cimport parallel, prange
from libc.math cimport sqrt
from libc.stdint cimport uint8_t

from rpe._core.common.loops cimport LANES, Loops, loops_for
from rpe._core.common.streams cimport FOR_AXES, FOR_CHI, Stream, below, chi, keyed, uniform
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take


@cython.final
cdef class Sampler:
    """Projector of one kind. Block b draws its axes by cumulative[b % len(cumulative)], if that is given.

    With a `rank` r, a dense projection is drawn as r coordinates in the span of the rows, and d more in
    the d directions outside it that the projection touches. `span.lift` turns that into p coordinates.
    """

    def __init__(self, kind, n_features, d, seed, rank=0, cumulative=None):
        self.axis, self.haar = kind == "axis", kind == "haar"
        self.n_features, self.d, self.seed, self.rank, self.cumulative = n_features, d, seed, rank, cumulative
        self.length = rank + d if rank else n_features

    cdef void draw_axes(self, idx block, idx candidate, int64_t* out) noexcept nogil:
        """d different features, at out[0], out[LANES] and so on."""
        cdef Stream stream = keyed(self.seed, FOR_AXES, block, candidate)
        cdef idx a = 0, b, feature
        while a < self.d:
            if self.cumulative is None:
                feature = below(&stream, self.n_features)
            else:
                feature = weighted(&stream, &self.cumulative[block % self.cumulative.shape[0], 0], self.n_features)
            for b in range(a):
                if out[b * LANES] == feature:
                    break
            else:
                out[a * LANES] = feature
                a += 1


cdef inline idx weighted(Stream* stream, const double* cumulative, idx n) noexcept nogil:
    cdef double target = uniform(stream) * cumulative[n - 1]
    cdef idx low = 0, high = n - 1, middle
    while low < high:
        middle = (low + high) >> 1
        if cumulative[middle] <= target:
            low = middle + 1
        else:
            high = middle
    return low


cdef void draw_dense(Sampler sampler, const uint32_t* blocks, const uint32_t* candidates, int count, bint exact,
                     real* out) noexcept nogil:
    """A pack out[d][length][lane]. Unless `exact`, it is right only up to an invertible map of the d axes."""
    cdef const Loops* loops = loops_for(real is double)
    cdef idx step = sampler.length * LANES, a, i
    for a in range(sampler.d):
        loops.normals(sampler.seed, blocks, candidates, <uint32_t>a, 0, sampler.length, out + a * step)
    if not exact:
        return
    if sampler.rank:
        bartlett(sampler, blocks, candidates, count, out)
    if sampler.haar:
        orthonormalise(out, sampler.d, sampler.length)
    else:
        for i in range(sampler.d * step):
            out[i] *= <real>(1 / sqrt(<double>sampler.n_features))


cdef void bartlett(Sampler sampler, const uint32_t* blocks, const uint32_t* candidates, int count,
                   real* out) noexcept nogil:
    """Makes the last d rows the triangular factor of a Gaussian (p - r) x d matrix: the part outside the span."""
    cdef idx a, b, lane
    cdef real* tail
    cdef Stream stream
    for lane in range(count):
        stream = keyed(sampler.seed, FOR_CHI, blocks[lane], candidates[lane])
        for a in range(sampler.d):
            tail = out + (a * sampler.length + sampler.rank) * LANES + lane
            tail[a * LANES] = <real>chi(&stream, sampler.n_features - sampler.rank - a)
            for b in range(a + 1, sampler.d):
                tail[b * LANES] = 0


cdef void orthonormalise(real* strips, idx d, idx length) noexcept nogil:
    """Modified Gram-Schmidt. A nearly square Gaussian matrix is ill-conditioned, and takes a second pass."""
    cdef const Loops* loops = loops_for(real is double)
    cdef double[LANES] factor
    cdef idx step = length * LANES, a, b, lane
    for a in range(d):
        for _ in range(2 if 2 * a >= length else 1):
            for b in range(a):
                for lane in range(LANES):
                    factor[lane] = 0
                loops.lane_dot(strips + a * step, strips + b * step, length, factor)
                for lane in range(LANES):
                    factor[lane] = -factor[lane]
                loops.lane_axpy(strips + a * step, 1, factor, strips + b * step, length)
        for lane in range(LANES):
            factor[lane] = 0
        loops.lane_dot(strips + a * step, strips + a * step, length, factor)
        for lane in range(LANES):
            factor[lane] = 1 / sqrt(factor[lane]) if factor[lane] > 0 else 0
        loops.lane_axpy(strips + a * step, 0, factor, strips + a * step, length)


cdef void pack_keys(const int64_t[::1] all_blocks, const int64_t[::1] winners, idx pack, uint32_t* blocks,
                    uint32_t* candidates) noexcept nogil:
    """The keys of a pack's winners. Lanes past the last block repeat it."""
    cdef idx lane, at
    for lane in range(LANES):
        at = min(pack * LANES + lane, winners.shape[0] - 1)
        blocks[lane], candidates[lane] = <uint32_t>all_blocks[at], <uint32_t>winners[at]


def draw_features(Sampler sampler, const int64_t[::1] all_blocks, const int64_t[::1] winners,
                  int64_t[:, :, ::1] out):
    """Redraws candidate winners[i] of block all_blocks[i] as out[pack, dimension, lane]."""
    cdef uint32_t[LANES] blocks, candidates
    cdef idx pack, lane
    with nogil:
        for pack in range(out.shape[0]):
            pack_keys(all_blocks, winners, pack, blocks, candidates)
            for lane in range(LANES):
                sampler.draw_axes(blocks[lane], candidates[lane], &out[pack, 0, lane])


def draw_matrices(Sampler sampler, const int64_t[::1] all_blocks, const int64_t[::1] winners,
                  real[:, :, :, ::1] out, int n_threads, uint8_t[::1] flags):
    """The same for dense projections, as out[pack, dimension, feature, lane], computed in float64."""
    cdef idx size = sampler.d * sampler.length * LANES, pack, i
    cdef Arena arena
    cdef double* exact
    cdef uint32_t* keys
    with nogil, parallel(num_threads=n_threads):
        arena = open_arena(&flags[0])
        exact = <double*>take(&arena, size, sizeof(double))
        keys = <uint32_t*>take(&arena, 2 * LANES, sizeof(uint32_t))
        for pack in prange(out.shape[0], schedule="dynamic"):
            if not stopped(&flags[0]):
                pack_keys(all_blocks, winners, pack, keys, keys + LANES)
                draw_dense(sampler, keys, keys + LANES, LANES, True, exact)
                for i in range(size):
                    (&out[pack, 0, 0, 0])[i] = <real>exact[i]
        close_arena(&arena)
