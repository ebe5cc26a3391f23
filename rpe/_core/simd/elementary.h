/* Elementwise functions. Included once per precision. */

INLINE VEC NAME(v_bits)(BITS bits) {
    REAL x;
    memcpy(&x, &bits, sizeof x);
    return v_set(x);
}

/* For positive normal x = 2^e m with m in [0.707, 1.414): e log 2 + 2 atanh((m - 1) / (m + 1)). */
INLINE VEC NAME(v_log)(VEC x) {
    const REAL magic = (REAL)((BITS)1 << MANTISSA);
    VEC power = v_and(v_mul(x, v_set(1.4142135623730951)), NAME(v_bits)((BITS)(2 * BIAS + 1) << MANTISSA));
    VEC e = v_sub(v_or(v_shift_right(power, MANTISSA), v_set(magic)), v_set(magic + BIAS));
    VEC s = v_div(v_sub(x, power), v_add(x, power)), s2 = v_mul(s, s), sum = v_set(2.0 / PICK(9, 21));
    UNROLL for (int n = PICK(7, 19); n > 0; n -= 2) sum = v_fma(sum, s2, v_set(2.0 / n));
    return v_fma(e, v_set(0.6931471805599453), v_mul(s, sum));
}

/* For x <= 0: 2^n exp(r) with |r| <= log(2) / 2. Adding `magic` rounds n into the lowest bits. */
INLINE VEC NAME(v_exp)(VEC x) {
    const VEC magic = v_set(1.5 * (double)((BITS)1 << MANTISSA) + BIAS);
    x = v_max(x, v_set(PICK(-60, -300)));
    VEC rounded = v_fma(x, v_set(1.4426950408889634), magic), sum = v_set(1);
    VEC r = v_fnma(v_sub(rounded, magic), v_set(0.6931471805599453), x);
    UNROLL for (int n = PICK(7, 12); n > 0; n--) sum = v_fma(v_mul(r, v_set(1.0 / n)), sum, v_set(1));
    return v_mul(sum, v_shift_left(rounded, MANTISSA));
}

static void NAME(normals)(uint64_t seed, const uint32_t *blocks, const uint32_t *candidates, uint32_t stream,
                          idx first, idx n, void *out_) {
    REAL *out = out_;
    float batch[4 * COUNTERS][LANES];
    for (idx done = 0; done < n; done += 4 * COUNTERS) {
        int size = n - done < 4 * COUNTERS ? (int)(n - done) : 4 * COUNTERS;
        normal_batch(seed, blocks, candidates, stream, (uint32_t)((first + done) / 4), (size + 3) / 4, batch);
        for (int i = 0; i < size * LANES; i++) out[done * LANES + i] = ((const float *)batch)[i];
    }
}

static void NAME(normalise)(const double *x, const double *centre, const double *scale, idx n, void *out_) {
    REAL *out = out_;
    for (idx j = 0; j < n; j++) {
        double value = (x[j] - centre[j]) * scale[j];
        /* Only training rows, which are scaled to a known range, are taken to float32. */
        if (PICK(0, 1)) value = fabs(value) < 1e100 ? value : copysign(1e100, value);
        out[j] = (REAL)value;
    }
}

static void NAME(exponentials)(void *x_, idx n) {
    REAL *x = x_;
    for (idx i = 0; i < n; i += WIDTH) v_store(x + i, NAME(v_exp)(v_load(x + i)));
}
