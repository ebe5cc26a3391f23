/* Matrix and lane-wise products. Included once per precision. */
#ifndef TILE_COLUMNS
enum { PLAIN, B_IN_FLOAT32, PAIRS }; /* what the factors of a product hold */
#define TILE_ROWS 6
#if VECTOR_BYTES == 64 || !defined(RPE_X86)
#define TILE_COLUMNS 4 /* 32 registers */
#else
#define TILE_COLUMNS 2
#endif
#define PRODUCT_PARAMETERS                                                                                    \
    const void *a, idx a_row, idx a_col, idx n_rows, idx depth, const void *b, idx b_step, idx n_strips,      \
        void *out, idx out_step, int accumulate
#define PRODUCT_ARGUMENTS a, a_row, a_col, n_rows, depth, b, b_step, n_strips, out, out_step, accumulate
#define TILE(rows, columns) \
    NAME(tile)(rows, columns, kind, chosen, i, column, a, a_row, a_col, depth, b, b_step, out, out_step, accumulate)
#endif

/* `rows` x `columns` vectors of the product, held in registers. A column is one vector of a strip. */
INLINE void NAME(tile)(const int rows, const int columns, const int kind, const int64_t *chosen, idx row,
                       idx column, const REAL *a, idx a_row, idx a_col, idx depth, const void *b, idx b_step, REAL *out,
                       idx out_step, int accumulate) {
    VEC sums[TILE_ROWS][8], values[8];
    idx from[8], to[8], starts[TILE_ROWS];
    UNROLL for (int c = 0; c < columns; c++) {
        size_t strip = (size_t)(column + c) * WIDTH / LANES, lane = (size_t)(column + c) * WIDTH % LANES;
        from[c] = (idx)strip * b_step + (idx)lane;
        to[c] = (idx)strip * out_step + (idx)lane + row * LANES;
        UNROLL for (int r = 0; r < rows; r++)
            sums[r][c] = accumulate && kind != PAIRS ? v_load(out + to[c] + r * LANES) : v_set(0);
    }
    UNROLL for (int r = 0; r < rows; r++) starts[r] = (chosen ? (idx)chosen[row + r] : row + r) * a_row;
    for (idx j = 0; j < depth; j++, a += a_col) {
        UNROLL for (int c = 0; c < columns; c++) {
            idx at = from[c] + j * LANES;
            values[c] =
                kind == B_IN_FLOAT32 ? PICK(v_load, v_widen)((const float *)b + at) : v_load((const REAL *)b + at);
        }
        UNROLL for (int r = 0; r < rows; r++) {
            VEC factor = v_set(a[starts[r]]);
            UNROLL for (int c = 0; c < columns; c++) {
                sums[r][c] = kind == PAIRS ? PICK(v_add_pairs, v_fma)(factor, values[c], sums[r][c])
                                           : v_fma(factor, values[c], sums[r][c]);
            }
        }
    }
    UNROLL for (int c = 0; c < columns; c++) {
        UNROLL for (int r = 0; r < rows; r++) {
            REAL *place = out + to[c] + r * LANES;
            if (kind != PAIRS) v_store(place, sums[r][c]);
            else v_store(place, v_add(PICK(v_from_int32, )(sums[r][c]), accumulate ? v_load(place) : v_set(0)));
        }
    }
}

/* Covers as many columns as it can in groups of `columns`, and returns the first that is left. */
INLINE idx NAME(sweep)(const int columns, const int kind, const int64_t *chosen, idx column,
                       PRODUCT_PARAMETERS) {
    for (; column + columns <= n_strips * (LANES / WIDTH); column += columns) {
        idx i = 0;
        if (columns <= TILE_COLUMNS) {
            for (; i + TILE_ROWS <= n_rows; i += TILE_ROWS) TILE(TILE_ROWS, columns);
            for (; i + 2 <= n_rows; i += 2) TILE(2, columns);
        }
        for (; i < n_rows; i++) TILE(1, columns);
    }
    return column;
}

INLINE void NAME(sweeps)(const int kind, const int64_t *chosen, PRODUCT_PARAMETERS) {
    idx column = n_rows == 1 ? NAME(sweep)(8, kind, chosen, 0, PRODUCT_ARGUMENTS) : 0;
    column = NAME(sweep)(TILE_COLUMNS, kind, chosen, column, PRODUCT_ARGUMENTS);
    if (LANES / WIDTH < TILE_COLUMNS) column = NAME(sweep)(2, kind, chosen, column, PRODUCT_ARGUMENTS);
    if (LANES / WIDTH < 2) NAME(sweep)(1, kind, chosen, column, PRODUCT_ARGUMENTS);
}

static void NAME(product)(PRODUCT_PARAMETERS) { NAME(sweeps)(PLAIN, NULL, PRODUCT_ARGUMENTS); }

static void NAME(product_of_rows)(const int64_t *rows, PRODUCT_PARAMETERS) {
    NAME(sweeps)(PLAIN, rows, PRODUCT_ARGUMENTS);
}

static void NAME(product_float32)(PRODUCT_PARAMETERS) {
    if (PICK(1, 0)) NAME(product)(PRODUCT_ARGUMENTS);
    else NAME(sweeps)(B_IN_FLOAT32, NULL, PRODUCT_ARGUMENTS);
}

static void NAME(lane_dot)(const void *a_, const void *b_, idx n_rows, double *out) {
    const REAL *a = a_, *b = b_;
    REAL total[LANES];
    EACH_VECTOR(lane, LANES) {
        VEC sums[4] = {v_set(0), v_set(0), v_set(0), v_set(0)};
        idx at = lane, end = n_rows * LANES;
        for (; at + 3 * LANES < end; at += 4 * LANES) {
            UNROLL for (int r = 0; r < 4; r++)
                sums[r] = v_fma(v_load(a + at + r * LANES), b ? v_load(b + at + r * LANES) : v_set(1), sums[r]);
        }
        for (; at < end; at += LANES) sums[0] = v_fma(v_load(a + at), b ? v_load(b + at) : v_set(1), sums[0]);
        v_store(total + lane, v_add(v_add(sums[0], sums[1]), v_add(sums[2], sums[3])));
    }
    for (int lane = 0; lane < LANES; lane++) out[lane] += total[lane];
}

static void NAME(lane_axpy)(void *y_, double keep, const double *factor, const void *x_, idx n_rows) {
    REAL *y = y_, factors[LANES];
    const REAL *x = x_;
    for (int lane = 0; lane < LANES; lane++) factors[lane] = (REAL)factor[lane];
    for (idx at = 0; at < n_rows * LANES; at += LANES) {
        UNROLL EACH_VECTOR(lane, LANES) {
            VEC kept = v_mul(v_set(keep), v_load(y + at + lane));
            v_store(y + at + lane, v_fma(v_load(factors + lane), v_load(x + at + lane), kept));
        }
    }
}

static double NAME(dot)(const void *a_, const void *b_, idx n) {
    const REAL *a = a_, *b = b_;
    REAL parts[LANES];
    VEC sums[LANES / WIDTH];
    double total = 0;
    idx i = 0;
    UNROLL EACH_VECTOR(lane, LANES) sums[lane / WIDTH] = v_set(0);
    for (; i + LANES <= n; i += LANES) {
        UNROLL EACH_VECTOR(lane, LANES)
            sums[lane / WIDTH] = v_fma(v_load(a + i + lane), v_load(b + i + lane), sums[lane / WIDTH]);
    }
    UNROLL EACH_VECTOR(lane, LANES) v_store(parts + lane, sums[lane / WIDTH]);
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        for (int lane = 0; lane < half; lane++) parts[lane] += parts[lane + half];
    }
    for (; i < n; i++) total += (double)a[i] * b[i];
    return total + parts[0];
}

INLINE void NAME(dot_block)(const int block, const REAL *x, const float *vectors, idx n, double *out) {
    VEC sums[4][LANES / WIDTH];
    REAL parts[LANES];
    idx i = 0;
    UNROLL for (int k = 0; k < block; k++) UNROLL EACH_VECTOR(lane, LANES) sums[k][lane / WIDTH] = v_set(0);
    for (; i + LANES <= n; i += LANES) {
        UNROLL EACH_VECTOR(lane, LANES) UNROLL for (int k = 0; k < block; k++) {
            VEC factor = PICK(v_load, v_widen)(vectors + k * n + i + lane);
            sums[k][lane / WIDTH] = v_fma(v_load(x + i + lane), factor, sums[k][lane / WIDTH]);
        }
    }
    UNROLL for (int k = 0; k < block; k++) {
        UNROLL EACH_VECTOR(lane, LANES) v_store(parts + lane, sums[k][lane / WIDTH]);
        UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
            for (int lane = 0; lane < half; lane++) parts[lane] += parts[lane + half];
        }
        double total = 0;
        for (idx j = i; j < n; j++) total += (double)x[j] * vectors[k * n + j];
        out[k] = total + parts[0];
    }
}

static void NAME(dots)(const void *x, const float *vectors, idx n, idx n_vectors, double *out) {
    idx k = 0;
    for (; k + 3 <= n_vectors; k += 3) NAME(dot_block)(3, x, vectors + k * n, n, out + k);
    if (k + 2 == n_vectors) NAME(dot_block)(2, x, vectors + k * n, n, out + k);
    else if (k < n_vectors) NAME(dot_block)(1, x, vectors + k * n, n, out + k);
}
