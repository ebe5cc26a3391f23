"""Kernel ridge regression with an intercept, and its exact leave-one-group-out residuals.

With A = kernel + ridge, u = inverse(A) 1 and G = inverse(A) - u u' / sum(u), the coefficients are G Y, and a group
g's residuals from a fit without it are inverse(G[g, g]) (G Y)[g].

Matrices are held as strips of LANES columns, so that every step is a product on the vector loops. Eliminating
A = L L' carries the right-hand sides [1, Y] to inverse(L) [1, Y], and the identity to M = inverse(L). Then
inverse(A) = M'M.
"""

from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t

from rpe._core.common.algebra cimport factorise, solve_factorised
from rpe._core.common.loops cimport LANES, Loops, idx, loops_for
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

import numpy as np

cdef struct System:
    idx n
    idx n_strips  # of A, and of M
    idx n_sides  # 1 + the columns of Y
    idx step
    double* upper  # A, then L'; the strips of the right-hand sides follow
    double* inverse  # M
    double* known  # [strip][LANES][lane]: what earlier rows take from one block of rows
    double* solved  # [side][row]: inverse(A) [1, Y]
    double* block  # G[g, g]


cdef inline idx count_strips(idx n_columns) noexcept nogil:
    return (n_columns + LANES - 1) // LANES


cdef inline double* entry(double* strips, idx step, idx row, idx column) noexcept nogil:
    return strips + column // LANES * step + row * LANES + column % LANES


cdef System open_system(Arena* arena, idx n, idx n_sides, idx largest_group) noexcept nogil:
    cdef System s
    cdef idx width = count_strips(n) + count_strips(n_sides)
    s.n, s.n_strips, s.n_sides, s.step = n, count_strips(n), n_sides, (n | 1) * LANES
    s.upper = <double*>take(arena, width * s.step, sizeof(double))
    s.inverse = <double*>take(arena, s.n_strips * s.step, sizeof(double))
    s.known = <double*>take(arena, width * LANES * LANES, sizeof(double))
    s.solved = <double*>take(arena, n_sides * n, sizeof(double))
    s.block = <double*>take(arena, largest_group * largest_group, sizeof(double))
    return s


cdef void load(System* s, const double[:, ::1] kernel, const double[::1] ridge, const double[:, ::1] Y) noexcept nogil:
    cdef idx first_side = s.n_strips * LANES, i, j, strip
    cdef double* target
    for i in range(s.n):
        for strip in range(i // LANES, s.n_strips):
            target = s.upper + strip * s.step + i * LANES
            for j in range(min(<idx>LANES, s.n - strip * LANES)):
                target[j] = kernel[i, strip * LANES + j]
        entry(s.upper, s.step, i, i)[0] += ridge[i]
        entry(s.inverse, s.step, i, i)[0] = 1
        for j in range(s.n_sides):
            entry(s.upper, s.step, i, first_side + j)[0] = Y[i, j - 1] if j else 1


cdef void subtract(System* s, idx row, idx n_rows, idx first, idx last, double* strips, idx n_strips) noexcept nogil:
    """Takes rows first:last of some strips from `n_rows` later rows, by the multipliers that L holds."""
    cdef idx strip, i
    cdef double* target
    cdef const double* known
    if first >= last:
        return
    loops_for(True).product(entry(s.upper, s.step, first, row), 1, LANES, n_rows, last - first, strips + first * LANES,
                            s.step, n_strips, s.known, LANES * LANES, False)
    for strip in range(n_strips):
        target, known = strips + strip * s.step + row * LANES, s.known + strip * LANES * LANES
        for i in range(n_rows * LANES):
            target[i] -= known[i]


cdef inline void scale_row(System* s, idx row, double factor, double* strips, idx n_strips) noexcept nogil:
    cdef idx strip, lane
    for strip in range(n_strips):
        for lane in range(LANES):
            strips[strip * s.step + row * LANES + lane] *= factor


cdef bint eliminate(System* s) noexcept nogil:
    """A block of LANES rows at a time. False if A is not positive definite."""
    cdef idx block, top, height, n_right, strip, row
    cdef double* right
    cdef double pivot
    for block in range(s.n_strips):
        top, right = block * LANES, s.upper + block * s.step
        height, n_right = min(<idx>LANES, s.n - top), s.n_strips - block + count_strips(s.n_sides)
        subtract(s, top, height, 0, top, right, n_right)
        for strip from 0 <= strip < block by 2:  # M is lower triangular, so its strips start late
            subtract(s, top, height, strip * LANES, top, s.inverse + strip * s.step, min(2, block - strip))
        for row in range(top, top + height):
            subtract(s, row, 1, top, row, s.inverse, block + 1)
            subtract(s, row, 1, top, row, right, n_right)
            pivot = entry(s.upper, s.step, row, row)[0]
            if not pivot > 0:
                return False
            scale_row(s, row, 1 / sqrt(pivot), right, n_right)
            scale_row(s, row, 1 / sqrt(pivot), s.inverse, block + 1)
    return True


cdef inline void times_inverse(System* s, const double* columns, idx n_columns, idx strip) noexcept nogil:
    """known[c][lane] = column c of `columns`, which lie in one strip, times each column in a strip of M."""
    cdef idx skipped = strip * LANES * LANES
    loops_for(True).product(columns + skipped, 1, LANES, n_columns, s.n - strip * LANES,
                            s.inverse + strip * s.step + skipped, 0, 1, s.known, 0, False)


cdef void solve_sides(System* s) noexcept nogil:
    cdef idx first, count, strip, side, lane
    for first from 0 <= first < s.n_sides by LANES:
        count = min(<idx>LANES, s.n_sides - first)
        for strip in range(s.n_strips):
            times_inverse(s, s.upper + (s.n_strips + first // LANES) * s.step, count, strip)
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
            loops.product(entry(s.inverse, s.step, i, i), 0, LANES, 1, s.n - i, s.inverse + strip * s.step + i * LANES,
                          0, 1, s.known, 0, False)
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
