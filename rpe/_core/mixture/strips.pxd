# Matrices held as strips of LANES columns, strip[row][lane], so that each step of an elimination is a product on the
# vector loops.

from rpe._core.common.loops cimport LANES, idx, loops_for

cdef enum:
    BLOCK = 96  # rows that are updated together, so that what they take from other rows stays in cache
    PIVOTS = 12  # rows of a block that are eliminated together

cdef struct Strips:
    double* values
    idx step  # from one strip to the next


cdef inline idx count_strips(idx n_columns) noexcept nogil:
    return (n_columns + LANES - 1) // LANES


cdef inline double* entry(Strips matrix, idx row, idx column) noexcept nogil:
    return matrix.values + <size_t>column // LANES * matrix.step + row * LANES + <size_t>column % LANES


cdef inline Strips from_corner(Strips matrix, idx row, idx strip) noexcept nogil:
    return Strips(matrix.values + strip * matrix.step + row * LANES, matrix.step)


cdef inline void transpose(Strips matrix, idx column, idx n_columns, idx n_rows, double sign,
                           double* out) noexcept nogil:
    """out[j][i] = sign * matrix[i][column + j]"""
    cdef const double* source
    cdef idx i, j
    for j in range(n_columns):
        source = entry(matrix, 0, column + j)
        for i in range(n_rows):
            out[j * n_rows + i] = sign * source[i * LANES]


cdef inline void add_product(Strips target, const double* multipliers, idx n_rows, idx depth, Strips source,
                             idx n_strips) noexcept nogil:
    """target[:n_rows] += multipliers[n_rows][depth] @ source[:depth]"""
    if depth:
        loops_for(True).product(multipliers, depth, 1, n_rows, depth, source.values, source.step, n_strips,
                                target.values, target.step, True)


cdef inline void scale_row(Strips matrix, idx row, double factor, idx n_strips) noexcept nogil:
    cdef idx strip, lane
    for strip in range(n_strips):
        for lane in range(LANES):
            matrix.values[strip * matrix.step + row * LANES + lane] *= factor
