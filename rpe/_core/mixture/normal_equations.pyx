"""Least squares on any number of rows, through the sums of the products of their columns.

Those sums form a symmetric matrix, of which the upper triangle is held in one flat array: a block of BLOCK rows after
another, each as strips from its own diagonal on. Triangles of one size can be added and scaled as plain arrays.
"""

from libc.math cimport sqrt
from libc.stdint cimport uint8_t

from rpe._core.common.loops cimport LANES, idx, loops_for
from rpe._core.common.workspace cimport stopped
from rpe._core.mixture.strips cimport (
    BLOCK, PIVOTS, Strips, add_product, count_strips, entry, from_corner, scale_row, transpose,
)

import numpy as np

cdef enum:
    BLOCK_STRIPS = 6  # BLOCK / LANES
    DEPTH = 383  # rows added at a time; odd, so that the strips do not share cache sets

ROWS_AT_A_TIME = DEPTH

cdef struct Triangle:
    double* values
    idx size
    idx n_strips


cdef inline idx values_before(idx block, idx n_strips) noexcept nogil:
    return (block * n_strips - block * (block - 1) // 2 * BLOCK_STRIPS) * BLOCK * LANES


cdef inline idx count_values(idx size) noexcept nogil:
    return values_before((size + BLOCK - 1) // BLOCK, count_strips(size))


cdef Triangle as_triangle(const double[::1] values, idx size) except *:
    if values.shape[0] != count_values(size):
        raise ValueError(f"These are not the sums of {size} columns.")
    return Triangle(<double*>&values[0], size, count_strips(size))


cdef inline Strips block_at(Triangle t, idx top) noexcept nogil:
    """The block whose first row is `top`. Its rows and columns both count from there."""
    return Strips(t.values + values_before(top // BLOCK, t.n_strips), BLOCK * LANES)


cdef inline double* cell(Triangle t, idx row, idx column) noexcept nogil:
    cdef idx top = row // BLOCK * BLOCK
    return entry(block_at(t, top), row - top, column - top)


def empty_sums(idx size):
    """The triangle of no rows, which starts on a cache line."""
    spare = np.zeros(count_values(size) + 8)
    return spare[-spare.ctypes.data % 64 // 8:][:count_values(size)]


def as_sums(const double[:, :] matrix, idx size):
    """The triangle that has a symmetric matrix in its first rows and columns, and zeros elsewhere."""
    sums = empty_sums(size)
    cdef Triangle t = as_triangle(sums, size)
    cdef idx n = min(matrix.shape[0], matrix.shape[1], size), i, j
    with nogil:
        for i in range(n):
            for j in range(i, n):
                cell(t, i, j)[0] = matrix[i, j]
    return sums


def diagonal_places(idx size):
    """Where a triangle holds its diagonal."""
    cdef idx[::1] places = np.empty(size, np.intp)
    cdef idx i
    for i in range(size):
        places[i] = (values_before(i // BLOCK, count_strips(size))
                     + (i % BLOCK // LANES * BLOCK + i % BLOCK) * LANES + i % LANES)
    return places.base


def new_scratch(idx size):
    """For `add_rows`, to a triangle of at most this size."""
    return np.zeros((count_strips(size) * LANES + BLOCK) * DEPTH + 8)


cdef inline void load_row(Strips rows, idx i, const double* values, const double* centre, idx n,
                          double factor) noexcept nogil:
    cdef double* target
    cdef idx first, lane
    for first from 0 <= first < n by LANES:
        target = entry(rows, i, first)
        for lane in range(min(<idx>LANES, n - first)):
            target[lane] = factor * (values[first + lane] - centre[first + lane])


def add_rows(double[::1] sums, const double[:, ::1] features, const double[:, ::1] extras, const double[::1] centre,
             const double[::1] weights, double[::1] scratch):
    """Adds the weighted products of the columns of [features - centre, extras]."""
    cdef idx n = features.shape[0], m = features.shape[1], first, depth, top, height, i, j
    cdef Triangle t = as_triangle(sums, m + extras.shape[1])
    cdef Strips rows = Strips(<double*>((<size_t>&scratch[0] + 63) // 64 * 64), DEPTH * LANES)
    cdef double* multipliers = rows.values + t.n_strips * rows.step
    cdef double root
    if extras.shape[0] != n or weights.shape[0] != n or centre.shape[0] != m:
        raise ValueError("The shapes do not agree.")
    if scratch.shape[0] < (t.n_strips * LANES + BLOCK) * DEPTH + 8:
        raise ValueError("The scratch is too small.")
    with nogil:
        for first from 0 <= first < n by DEPTH:
            depth = min(<idx>DEPTH, n - first)
            for i in range(depth):
                root = sqrt(weights[first + i])
                load_row(rows, i, &features[first + i, 0], &centre[0], m, root)
                for j in range(m, t.n_strips * LANES):
                    entry(rows, i, j)[0] = root * extras[first + i, j - m] if j < t.size else 0
            for top from 0 <= top < t.size by BLOCK:
                height = min(<idx>BLOCK, t.size - top)
                transpose(rows, top, height, depth, 1, multipliers)
                add_product(block_at(t, top), multipliers, height, depth, from_corner(rows, 0, top // LANES),
                            t.n_strips - top // LANES)


cdef void subtract_within(Strips block, idx n_strips, idx row, idx n_rows, idx first,
                          double* multipliers) noexcept nogil:
    """Takes a block's finished rows first:row from the next `n_rows`."""
    cdef idx strip = row // LANES
    transpose(from_corner(block, first, 0), row, n_rows, row - first, -1, multipliers)
    add_product(from_corner(block, row, strip), multipliers, n_rows, row - first, from_corner(block, first, strip),
                n_strips - strip)


cdef void eliminate_block(Triangle t, idx top, idx height, double* multipliers) noexcept nogil:
    """Turns some rows into those of the Cholesky factor. A row without a positive pivot becomes zero."""
    cdef Strips block = block_at(t, top), earlier
    cdef idx n_strips = t.n_strips - top // LANES, above, first, row
    cdef double pivot
    for above from 0 <= above < top by BLOCK:
        earlier = from_corner(block_at(t, above), 0, (top - above) // LANES)
        transpose(earlier, 0, height, BLOCK, -1, multipliers)
        add_product(block, multipliers, height, BLOCK, earlier, n_strips)
    for first from 0 <= first < height by PIVOTS:
        subtract_within(block, n_strips, first, min(<idx>PIVOTS, height - first), 0, multipliers)
        for row in range(first, min(first + PIVOTS, height)):
            subtract_within(block, n_strips, row, 1, first, multipliers)
            pivot = entry(block, row, row)[0]
            scale_row(block, row, 1 / sqrt(pivot) if pivot > 0 else 0, n_strips)


cdef void substitute(Triangle t, idx n, double[:, ::1] solution, double* row) noexcept nogil:
    cdef Strips block
    cdef idx top, i, j, k
    for i in range(n - 1, -1, -1):
        top = i // BLOCK * BLOCK
        block = block_at(t, top)
        for j in range(i, t.size):
            row[j] = entry(block, i - top, j - top)[0]
        if row[i] > 0:
            for k in range(t.size - n):
                solution[k, i] = (row[n + k] - loops_for(True).dot(row + i, &solution[k, i], n - i)) / row[i]


def solve_sums(double[::1] sums, idx n_unknowns, idx n_targets, uint8_t[::1] flags):
    """coefficients[target, unknown]: the regression of the last columns on the first. It overwrites `sums`.

    An unknown that adds nothing to those before it gets 0.
    """
    cdef Triangle t = as_triangle(sums, n_unknowns + n_targets)
    cdef double[:, ::1] solution = np.zeros((n_targets, n_unknowns))
    cdef double[::1] scratch = np.empty(max(BLOCK * BLOCK, t.size))
    cdef idx top
    with nogil:
        for top from 0 <= top < n_unknowns by BLOCK:
            if not stopped(&flags[0]):
                eliminate_block(t, top, min(<idx>BLOCK, n_unknowns - top), &scratch[0])
        substitute(t, n_unknowns, solution, &scratch[0])
    return solution.base
