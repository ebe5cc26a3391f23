"""Dense linear algebra on the vector loops. BLAS would make a model's last bits depend on its thread count."""

from cython.parallel cimport parallel, prange
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from rpe._core.common.loops cimport LANES, Loops, loops_for
from rpe._core.common.matrix cimport Matrix
from rpe._core.common.projection cimport DEPTH, Scaling, load_rows
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

import numpy as np

cdef enum:
    STRIPS = 4  # of a product, computed together


cdef void gram_columns(Matrix X, Scaling scaling, idx first, idx last, double* work, double[:, ::1] out) noexcept nogil:
    """The products of rows first:last with every row up to `last`, and their mirror images."""
    cdef idx n_strips = (last - first + LANES - 1) // LANES, start, depth, i, j
    cdef double* strips = work + DEPTH
    cdef double* loaded = strips + STRIPS * DEPTH * LANES
    cdef double* sums = loaded + last * DEPTH
    for start from 0 <= start < X.rows.n_columns by DEPTH:
        depth = min(<idx>DEPTH, X.rows.n_columns - start)
        load_rows(&X.rows, scaling, NULL, 0, last, start, depth, loaded, work)
        for i in range(last - first):
            for j in range(depth):
                strips[(i // LANES * DEPTH + j) * LANES + i % LANES] = loaded[(first + i) * DEPTH + j]
        loops_for(True).product(loaded, DEPTH, 1, last, depth, strips, DEPTH * LANES, n_strips, sums, last * LANES,
                                start > 0)
    for i in range(last - first):
        for j in range(first + i + 1):
            out[first + i, j] = out[j, first + i] = sums[(i // LANES * last + j) * LANES + i % LANES]


def gram(Matrix X, const double[::1] centre, const double[::1] scale, double[:, ::1] out, int n_threads,
         uint8_t[::1] flags):
    """The inner products of the centred and scaled rows."""
    cdef idx n = X.rows.n_rows, width = STRIPS * LANES, first
    cdef Scaling scaling = Scaling(&centre[0], &scale[0])
    cdef Arena arena
    cdef double* work
    with nogil, parallel(num_threads=n_threads):
        arena = open_arena(&flags[0])
        work = <double*>take(&arena, (1 + width + n) * DEPTH + width * n, sizeof(double))
        for first in prange(0, n, width, schedule="dynamic"):
            if not stopped(&flags[0]):
                gram_columns(X, scaling, first, min(first + width, n), work, out)
        close_arena(&arena)


def pivoted_cholesky(const double[:, ::1] matrix, double tolerance, double[:, ::1] factor, uint8_t[::1] flags):
    """Fills the zeroed `factor` so that matrix = factor factor', and returns the rows that span the rest.

    The next pivot is the row with the largest share of its squared length still unexplained, until no
    share exceeds `tolerance`. factor[pivots, :len(pivots)] is lower triangular.
    """
    cdef idx n = matrix.shape[0], rank = 0, i, best
    cdef const Loops* loops = loops_for(True)
    cdef double[::1] left = np.array(np.diagonal(matrix))
    cdef int64_t[::1] pivots = np.empty(n, np.int64)
    cdef double share, root
    with nogil:
        while rank < n and not stopped(&flags[0]):
            best, share = -1, tolerance
            for i in range(n):
                if left[i] > share * matrix[i, i]:
                    best, share = i, left[i] / matrix[i, i]
            if best < 0:
                break
            root, left[best], pivots[rank] = sqrt(left[best]), 0, best
            for i in range(n):
                if left[i] > 0:
                    factor[i, rank] = (matrix[best, i] - loops.dot(&factor[i, 0], &factor[best, 0], rank)) / root
                    left[i] -= factor[i, rank] * factor[i, rank]
            factor[best, rank] = root
            rank += 1
    return np.asarray(pivots[:rank])


cdef void solve_lower(const double* factor, idx stride, idx n, double* strip, bint transposed) noexcept nogil:
    """Solves L x = strip[n][lane], or L' x = strip, in place."""
    cdef const Loops* loops = loops_for(True)
    cdef double[LANES] known
    cdef idx done, i, lane
    for done in range(n):
        i = n - 1 - done if transposed else done
        if transposed and done:
            loops.product(factor + (i + 1) * stride + i, 0, stride, 1, done, strip + (i + 1) * LANES, 0, 1, known, 0,
                          False)
        else:
            loops.product(factor + i * stride, 0, 1, 1, done, strip, 0, 1, known, 0, False)
        for lane in range(LANES):
            strip[i * LANES + lane] = (strip[i * LANES + lane] - known[lane]) / factor[i * stride + i]


cdef bint factorise(double* matrix, idx n) noexcept nogil:
    """Turns a matrix's lower triangle into its Cholesky factor L. False if it is not positive definite."""
    cdef const Loops* loops = loops_for(True)
    cdef idx i, j
    cdef double rest
    for j in range(n):
        rest = matrix[j * n + j] - loops.dot(matrix + j * n, matrix + j * n, j)
        if not rest > 0:
            return False
        matrix[j * n + j] = sqrt(rest)
        for i in range(j + 1, n):
            matrix[i * n + j] = (matrix[i * n + j] - loops.dot(matrix + i * n, matrix + j * n, j)) / matrix[j * n + j]
    return True


cdef void solve_factorised(const double* factor, idx n, double* vector) noexcept nogil:
    """Solves L L' x = vector in place."""
    cdef idx i, j
    for i in range(n):
        vector[i] = (vector[i] - loops_for(True).dot(factor + i * n, vector, i)) / factor[i * n + i]
    for i in range(n - 1, -1, -1):
        vector[i] /= factor[i * n + i]
        for j in range(i):
            vector[j] -= factor[i * n + j] * vector[i]


def cholesky(matrix):
    """The lower factor L of a positive definite matrix, or None if it is not one."""
    cdef double[:, ::1] factor = np.ascontiguousarray(np.tril(matrix.T))
    cdef bint definite
    with nogil:
        definite = factorise(&factor[0, 0], factor.shape[0])
    return factor.base if definite else None


def solve(const double[:, ::1] factor, const double[:, :] right):
    """The solution of L L' x = right."""
    cdef idx n = factor.shape[0], m = right.shape[1], i, j, first
    cdef double[:, ::1] strip = np.zeros((n, LANES)), out = np.empty((n, m))
    with nogil:
        for first from 0 <= first < m by LANES:
            for i in range(n):
                for j in range(LANES):
                    strip[i, j] = right[i, first + j] if first + j < m else 0
            solve_lower(&factor[0, 0], n, n, &strip[0, 0], False)
            solve_lower(&factor[0, 0], n, n, &strip[0, 0], True)
            for i in range(n):
                for j in range(min(<idx>LANES, m - first)):
                    out[i, first + j] = strip[i, j]
    return out.base


cdef inline void copy_lanes(const double* values, idx size, double* out) noexcept nogil:
    if size == LANES:  # a constant size is copied in place, without a call
        memcpy(out, values, LANES * sizeof(double))
    else:
        memcpy(out, values, size * sizeof(double))


cdef inline void load_strip(const char* corner, idx down, idx across, idx depth, idx size, double* out) noexcept nogil:
    """out[row][lane] for `size` columns of a matrix, whose strides are in bytes. The other lanes are zero."""
    cdef idx i, lane
    if size < LANES:
        memset(out, 0, depth * LANES * sizeof(double))
    for i in range(depth):
        if across == sizeof(double):
            copy_lanes(<const double*>(corner + i * down), size, out + i * LANES)
        else:
            for lane in range(size):
                out[i * LANES + lane] = (<const double*>(corner + i * down + lane * across))[0]


cdef void multiply_columns(const double[:, ::1] left, const double[:, :] right, idx first, double* strips, double* sums,
                           double[:, ::1] out) noexcept nogil:
    """Up to STRIPS strips of the product, from column `first` on."""
    cdef idx n = left.shape[0], width = min(STRIPS * LANES, right.shape[1] - first), start, depth, strip, size, i
    cdef idx n_strips = (width + LANES - 1) // LANES
    for start from 0 <= start < right.shape[0] by DEPTH:
        depth = min(<idx>DEPTH, right.shape[0] - start)
        for strip in range(n_strips):
            load_strip(<const char*>&right[start, first + strip * LANES], right.strides[0], right.strides[1], depth,
                       min(<idx>LANES, width - strip * LANES), strips + strip * DEPTH * LANES)
        loops_for(True).product(&left[0, start], left.shape[1], 1, n, depth, strips, DEPTH * LANES, n_strips, sums,
                                n * LANES, start > 0)
    for strip in range(n_strips):
        size = min(<idx>LANES, width - strip * LANES)
        for i in range(n):
            copy_lanes(sums + (strip * n + i) * LANES, size, &out[i, first + strip * LANES])


def matmul(left, const double[:, :] right):
    """left @ right, with every entry summed in one order whatever the other rows and columns are."""
    cdef const double[:, ::1] rows = np.ascontiguousarray(left)
    cdef double[:, ::1] out = np.empty((rows.shape[0], right.shape[1]))
    cdef double[::1] strips = np.empty(STRIPS * DEPTH * LANES), sums = np.zeros(STRIPS * LANES * (rows.shape[0] + 1))
    cdef idx first
    if rows.shape[1] != right.shape[0]:
        raise ValueError(f"Cannot multiply {rows.shape[1]} columns by {right.shape[0]} rows.")
    with nogil:
        for first from 0 <= first < right.shape[1] by STRIPS * LANES:
            multiply_columns(rows, right, first, &strips[0], &sums[0], out)
    return out.base


def row_dots(const double[:, ::1] rows, const double[:, ::1] vectors):
    """rows @ vectors.T for a few long vectors. No row's result depends on another row."""
    cdef double[:, ::1] out = np.empty((rows.shape[0], vectors.shape[0]))
    cdef idx i, k
    if rows.shape[1] != vectors.shape[1]:
        raise ValueError(f"Cannot multiply rows of {rows.shape[1]} by vectors of {vectors.shape[1]}.")
    with nogil:
        for i in range(rows.shape[0]):
            for k in range(vectors.shape[0]):
                out[i, k] = loops_for(True).dot(&rows[i, 0], &vectors[k, 0], rows.shape[1])
    return out.base
