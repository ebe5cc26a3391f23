"""Fills a row's gaps with their conditional mean under a low-rank Gaussian model.

The standardised row is z = W t + e, with t standard normal and e of variance `noise`. Given the columns o that are
present, t has the mean inverse(W[o]'W[o] + noise) W[o]'z[o], and the covariance noise times that inverse.

Along a spectrum or a signal e is smooth, and a gap that was given W t alone would be a spike. So e is taken for a
first-order autoregression, and a gap also gets the mean of its e given that of the nearest value on either side.
"""

from cython.parallel cimport parallel, prange
from libc.math cimport isnan, pow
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
    double smoothness  # the correlation of e in neighbouring columns
    bint discounts  # whether what the fills restore is left out of the reliance that is lost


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


cdef inline double expected(Model* m, const double* factors, idx j) noexcept nogil:
    cdef double z = 0
    cdef idx a
    for a in range(m.rank):
        z += factors[a] * m.loadings[j * m.rank + a]
    return z


cdef inline double z_score(Model* m, const double* row, idx j) noexcept nogil:
    return max(-FARTHEST, min(FARTHEST, (row[j] - m.mean[j]) / m.deviation[j]))


cdef inline double residual(Model* m, const double* row, const double* factors, idx j) noexcept nogil:
    return z_score(m, row, j) - expected(m, factors, j) if m.deviation[j] > 0 else 0


cdef void fill_run(Model* m, double* row, const double* factors, idx first, idx last) noexcept nogil:
    """Columns first to last - 1 are gaps, and those beside them are not."""
    cdef bint has_left = first > 0 and m.smoothness > 0, has_right = last < m.n_columns and m.smoothness > 0
    cdef double left = residual(m, row, factors, first - 1) if has_left else 0
    cdef double right = residual(m, row, factors, last) if has_right else 0
    cdef double z, a, b
    cdef idx j
    for j in range(first, last):
        a = pow(m.smoothness, <double>(j - first + 1)) if has_left else 0
        b = pow(m.smoothness, <double>(last - j)) if has_right else 0
        z = expected(m, factors, j) + (a * (1 - b * b) * left + b * (1 - a * a) * right) / (1 - a * a * b * b)
        row[j] = max(-1e308, min(1e308, m.mean[j] + z * m.deviation[j]))


cdef double fill_row(Model* m, double* row, double* matrix, double* factors, double* spare) noexcept nogil:
    """Returns the reliance that falls on the gaps."""
    cdef idx r = m.rank, n_gaps = 0, first = 0, j, a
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
            z = z_score(m, row, j)
            for a in range(r):
                factors[a] += z * loading[a]
    cdef bint solved = factorise(matrix, r)
    if solved:
        solve_factorised(matrix, r, factors)
    else:
        memset(factors, 0, r * sizeof(double))
    for j in range(m.n_columns):
        if not isnan(row[j]):
            first = j + 1
            continue
        if m.reliance[j] > 0:
            z = unknown_share(m, m.loadings + j * r, matrix, spare) if solved and m.discounts else 1
            lost += m.reliance[j] * z
        if j + 1 == m.n_columns or not isnan(row[j + 1]):
            fill_run(m, row, factors, first, j + 1)
    return lost


def fill_gaps(double[:, ::1] rows, *, const double[::1] mean, const double[::1] deviation,
              const double[:, ::1] loadings, const double[:, ::1] precision, double noise, double smoothness,
              const double[::1] reliance, bint discounts, double[::1] lost, int n_threads, uint8_t[::1] flags):
    """Replaces every NaN in `rows`. `precision` is W'W + noise. `lost` gets what `fill_row` returns."""
    cdef idx rank = loadings.shape[1], i
    cdef Model model = Model(rows.shape[1], rank, &mean[0], &deviation[0], &loadings[0, 0], &precision[0, 0],
                             &reliance[0], noise, smoothness, discounts)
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
