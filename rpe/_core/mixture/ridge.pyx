"""Kernel ridge regression with an intercept, and its exact leave-one-group-out residuals.

With A = kernel + ridge, u = inverse(A) 1 and G = inverse(A) - u u' / sum(u), the coefficients are G Y, and a group
g's residuals from a fit without it are inverse(G[g, g]) (G Y)[g].

Eliminating A = L L' carries the right-hand sides [1, Y] to inverse(L) [1, Y], and the identity to M = inverse(L). Then
inverse(A) = M'M.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t

from rpe._core.common.algebra cimport factorise, solve_factorised
from rpe._core.common.loops cimport LANES, Loops, idx, loops_for
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take
from rpe._core.mixture.strips cimport (
    BLOCK, PIVOTS, Strips, add_product, count_strips, entry, from_corner, scale_row, transpose,
)

import numpy as np

cdef struct System:
    idx n
    idx n_strips  # of A, and of M
    idx n_sides  # 1 + the columns of Y
    Strips upper  # A, then L'; the strips of the right-hand sides follow
    Strips inverse  # M
    double* known  # scratch for one block
    double* solved  # [side][row]: inverse(A) [1, Y]
    double* block  # G[g, g]


cdef System open_system(Arena* arena, idx n, idx n_sides, idx largest_group) noexcept nogil:
    cdef System s
    cdef idx step = (n | 1) * LANES, height = min(max(n, <idx>LANES), <idx>BLOCK)
    s.n, s.n_strips, s.n_sides = n, count_strips(n), n_sides
    s.upper = Strips(<double*>take(arena, (s.n_strips + count_strips(n_sides)) * step, sizeof(double)), step)
    s.inverse = Strips(<double*>take(arena, s.n_strips * step, sizeof(double)), step)
    s.known = <double*>take(arena, height * height, sizeof(double))
    s.solved = <double*>take(arena, n_sides * n, sizeof(double))
    s.block = <double*>take(arena, largest_group * largest_group, sizeof(double))
    return s


cdef void load(System* s, const double[:, ::1] kernel, const double[::1] ridge, const double[:, ::1] Y) noexcept nogil:
    cdef idx first_side = s.n_strips * LANES, i, j, strip
    cdef double* target
    for i in range(s.n):
        for strip in range(i // LANES, s.n_strips):
            target = entry(s.upper, i, strip * LANES)
            for j in range(min(<idx>LANES, s.n - strip * LANES)):
                target[j] = kernel[i, strip * LANES + j]
        entry(s.upper, i, i)[0] += ridge[i]
        entry(s.inverse, i, i)[0] = 1
        for j in range(s.n_sides):
            entry(s.upper, i, first_side + j)[0] = Y[i, j - 1] if j else 1


cdef void subtract(System* s, idx row, idx n_rows, idx first, idx last) noexcept nogil:
    """Takes the finished rows first:last from `n_rows` later rows, by the multipliers that L holds."""
    cdef idx strip = row // LANES
    transpose(from_corner(s.upper, first, 0), row, n_rows, last - first, -1, s.known)
    add_product(from_corner(s.upper, row, strip), s.known, n_rows, last - first, from_corner(s.upper, first, strip),
                s.n_strips + count_strips(s.n_sides) - strip)
    # M is lower triangular, so these rows of it end early.
    add_product(from_corner(s.inverse, row, 0), s.known, n_rows, last - first, from_corner(s.inverse, first, 0),
                count_strips(last))


cdef bint eliminate(System* s) noexcept nogil:
    """False if A is not positive definite."""
    cdef idx width = s.n_strips + count_strips(s.n_sides), top, bottom, first, row
    cdef double pivot
    for top from 0 <= top < s.n by BLOCK:
        bottom = min(top + BLOCK, s.n)
        for first from 0 <= first < top by BLOCK:
            subtract(s, top, bottom - top, first, first + BLOCK)
        for first from top <= first < bottom by PIVOTS:
            subtract(s, first, min(<idx>PIVOTS, bottom - first), top, first)
            for row in range(first, min(first + PIVOTS, bottom)):
                subtract(s, row, 1, first, row)
                pivot = entry(s.upper, row, row)[0]
                if not pivot > 0:
                    return False
                scale_row(from_corner(s.upper, 0, row // LANES), row, 1 / sqrt(pivot), width - row // LANES)
                scale_row(s.inverse, row, 1 / sqrt(pivot), count_strips(row + 1))
    return True


cdef inline void times_inverse(System* s, idx column, idx n_columns, idx strip) noexcept nogil:
    """known[c][lane] = column `column` + c of `upper`, which lie in one strip, times each column in a strip of M."""
    cdef idx top = strip * LANES
    loops_for(True).product(entry(s.upper, top, column), 1, LANES, n_columns, s.n - top, entry(s.inverse, top, top), 0,
                            1, s.known, 0, False)


cdef void solve_sides(System* s) noexcept nogil:
    cdef idx first, count, strip, side, lane
    for first from 0 <= first < s.n_sides by LANES:
        count = min(<idx>LANES, s.n_sides - first)
        for strip in range(s.n_strips):
            times_inverse(s, s.n_strips * LANES + first, count, strip)
            for side in range(count):
                for lane in range(min(<idx>LANES, s.n - strip * LANES)):
                    s.solved[(first + side) * s.n + strip * LANES + lane] = s.known[side * LANES + lane]


cdef bint factorise_group(System* s, idx first, idx last, double total) noexcept nogil:
    """Factorises G[g, g] for the rows first:last. `total` is sum(u)."""
    cdef const Loops* loops = loops_for(True)
    cdef const double* u = s.solved
    cdef idx size = last - first, i, j, strip
    for i in range(first, last):
        for strip in range(first // LANES, i // LANES + 1):
            # Column i of M starts at row i.
            loops.product(entry(s.inverse, i, i), 0, LANES, 1, s.n - i, entry(s.inverse, i, strip * LANES), 0, 1,
                          s.known, 0, False)
            for j in range(max(first, strip * LANES), min(i + 1, (strip + 1) * LANES)):
                s.block[(i - first) * size + j - first] = s.known[j % LANES] - u[i] * u[j] / total
    return factorise(s.block, size)


cdef void finish(System* s, const int64_t[::1] starts, double[:, ::1] coefficients, double[::1] intercept,
                 double[:, ::1] residuals) noexcept nogil:
    cdef const double* u = s.solved
    cdef const double* solved
    cdef double total = 0
    cdef idx i, k, group, first, last
    for i in range(s.n):
        total += u[i]
    for k in range(s.n_sides - 1):
        solved = s.solved + (k + 1) * s.n
        for i in range(s.n):
            intercept[k] += solved[i]
        intercept[k] /= total
        for i in range(s.n):
            coefficients[k, i] = solved[i] - u[i] * intercept[k]
    for group in range(starts.shape[0] - 1):
        first, last = starts[group], starts[group + 1]
        if last - first < s.n and factorise_group(s, first, last, total):
            for k in range(s.n_sides - 1):
                for i in range(first, last):
                    residuals[k, i] = coefficients[k, i]
                solve_factorised(s.block, last - first, &residuals[k, first])


def fit_ridge(*, const double[:, ::1] kernel, const double[::1] ridge, const double[:, ::1] Y,
              const int64_t[::1] starts):
    """coefficients[column of Y, row], the intercept and residuals[column of Y, row], or None if A is singular.

    `ridge` has one entry a row. Group g is the rows starts[g]:starts[g + 1]. One that cannot be left out gets NaN.
    """
    cdef idx n = Y.shape[0], K = Y.shape[1], largest_group = 0, group
    cdef double[:, ::1] coefficients = np.empty((K, n)), residuals = np.full((K, n), np.nan)
    cdef double[::1] intercept = np.zeros(K)
    cdef uint8_t[2] flags = [0, 0]
    cdef Arena arena = open_arena(flags)
    cdef System system
    cdef bint solvable = False
    with nogil:
        for group in range(starts.shape[0] - 1):
            largest_group = max(largest_group, <idx>(starts[group + 1] - starts[group]))
        system = open_system(&arena, n, K + 1, largest_group)
        if not stopped(flags):
            load(&system, kernel, ridge, Y)
            solvable = eliminate(&system)
        if solvable:
            solve_sides(&system)
            finish(&system, starts, coefficients, intercept, residuals)
        close_arena(&arena)
    if stopped(flags):
        raise MemoryError
    return (coefficients.base, intercept.base, residuals.base) if solvable else None
