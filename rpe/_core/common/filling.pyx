"""Fills a row's gaps with their conditional mean under a low-rank Gaussian model.

The standardised row is z = W t + e, with t standard normal and e of variance `noise`. Given the columns o that are
present, t has the mean inverse(W[o]'W[o] + noise) W[o]'z[o], and the covariance noise times that inverse.
"""

from cython.parallel cimport parallel, prange
from libc.math cimport isnan
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from rpe._core.common.algebra cimport factorise, solve_factorised
from rpe._core.common.loops cimport Loops, idx, loops_for
from rpe._core.common.workspace cimport Arena, close_arena, open_arena, stopped, take

cdef double FARTHEST = 1e100  # standard deviations; it keeps sums finite

cdef struct Model:
    idx n_columns
    idx rank
    const double* mean
    const double* deviation
    const double* loadings  # W as [column][component]
    const double* precision  # W'W + noise
    const double* reliance  # of the classifier on each column
    double noise


cdef inline void add_outer(double* matrix, const double* vector, idx n, double sign) noexcept nogil:
    cdef idx a, b
    cdef double factor
    for a in range(n):
        factor = sign * vector[a]
        for b in range(n):
            matrix[a * n + b] += factor * vector[b]


cdef double unknown_share(Model* m, const double* loading, const double* factor, double* spare) noexcept nogil:
    """The share of a column's variance that is left once the row's values are known. `factor` is its matrix's."""
    cdef const Loops* loops = loops_for(True)
    cdef idx r = m.rank, a
    for a in range(r):
        spare[a] = (loading[a] - loops.dot(factor + a * r, spare, a)) / factor[a * r + a]
    return m.noise * (1 + loops.dot(spare, spare, r)) / (m.noise + loops.dot(loading, loading, r))


cdef double fill_row(Model* m, double* row, double* matrix, double* factors, double* spare) noexcept nogil:
    """Returns the reliance that falls on what the fills cannot restore."""
    cdef idx r = m.rank, n_gaps = 0, j, a
    cdef const double* loading
    cdef double z, lost = 0
    for j in range(m.n_columns):
        n_gaps += isnan(row[j]) != 0
    if n_gaps == 0:
        return 0
    # The matrix is built from whichever are fewer: the gaps, or the values.
    cdef bint from_gaps = 2 * n_gaps <= m.n_columns
    memset(factors, 0, r * sizeof(double))
    if from_gaps:
        memcpy(matrix, m.precision, r * r * sizeof(double))
    else:
        memset(matrix, 0, r * r * sizeof(double))
        for a in range(r):
            matrix[a * r + a] = m.noise
    for j in range(m.n_columns):
        loading = m.loadings + j * r
        if (isnan(row[j]) != 0) == from_gaps:
            add_outer(matrix, loading, r, -1 if from_gaps else 1)
        if not isnan(row[j]) and m.deviation[j] > 0:
            z = max(-FARTHEST, min(FARTHEST, (row[j] - m.mean[j]) / m.deviation[j]))
            for a in range(r):
                factors[a] += z * loading[a]
    cdef bint solved = factorise(matrix, r)
    if solved:
        solve_factorised(matrix, r, factors)
    else:
        memset(factors, 0, r * sizeof(double))
    for j in range(m.n_columns):
        if isnan(row[j]):
            z = 0
            for a in range(r):
                z += factors[a] * m.loadings[j * r + a]
            row[j] = max(-1e308, min(1e308, m.mean[j] + z * m.deviation[j]))
            if m.reliance[j] > 0:
                lost += m.reliance[j] * (unknown_share(m, m.loadings + j * r, matrix, spare) if solved else 1)
    return lost


def fill_gaps(double[:, ::1] rows, *, const double[::1] mean, const double[::1] deviation,
              const double[:, ::1] loadings, const double[:, ::1] precision, double noise,
              const double[::1] reliance, double[::1] lost, int n_threads, uint8_t[::1] flags):
    """Replaces every NaN in `rows`. `precision` is W'W + noise. `lost` gets what `fill_row` returns."""
    cdef idx rank = loadings.shape[1], i
    cdef Model model = Model(rows.shape[1], rank, &mean[0], &deviation[0], &loadings[0, 0], &precision[0, 0],
                             &reliance[0], noise)
    cdef Arena arena
    cdef double* matrix
    cdef double* factors
    cdef double* spare
    with nogil, parallel(num_threads=n_threads):
        arena = open_arena(&flags[0])
        matrix = <double*>take(&arena, rank * rank, sizeof(double))
        factors = <double*>take(&arena, rank, sizeof(double))
        spare = <double*>take(&arena, rank, sizeof(double))
        for i in prange(rows.shape[0], schedule="dynamic"):
            if not stopped(&flags[0]):
                lost[i] = fill_row(&model, &rows[i, 0], matrix, factors, spare)
        close_arena(&arena)
