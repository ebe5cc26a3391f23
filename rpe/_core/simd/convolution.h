/* The loops of random convolutions, one filter per lane. Included once per precision. */

#ifndef POSITIONS
#define POSITIONS 4 /* taken together, so that their chains of multiply-adds overlap */
#endif

INLINE void NAME(responses)(const int count, const REAL *window, idx dilation, const REAL *taps, VEC *out) {
    EACH_ROW(t, count) out[t] = v_mul(v_set(window[t]), v_load(taps));
    UNROLL for (int k = 1; k < TAPS; k++) {
        VEC tap = v_load(taps + k * LANES);
        EACH_ROW(t, count) out[t] = v_fma(v_set(window[k * dilation + t]), tap, out[t]);
    }
}

INLINE void NAME(count_some)(const int count, const REAL *window, idx dilation, const REAL *taps,
                             const REAL *thresholds, VEC *counts) {
    VEC responses[POSITIONS];
    NAME(responses)(count, window, dilation, taps, responses);
    EACH_ROW(k, THRESHOLDS) {
        VEC level = v_load(thresholds + k * LANES);
        EACH_ROW(t, count) counts[k] = v_count_if_lt(level, responses[t], counts[k]);
    }
}

static void NAME(count_responses)(const void *signal_, idx n_positions, idx dilation, const void *taps_,
                                  const void *thresholds_, void *counts_) {
    const REAL *signal = signal_, *taps = taps_, *thresholds = thresholds_;
    EACH_VECTOR(lane, LANES) {
        VEC counts[THRESHOLDS];
        idx t = 0;
        EACH_ROW(k, THRESHOLDS) counts[k] = v_set(0);
        for (; t + POSITIONS <= n_positions; t += POSITIONS)
            NAME(count_some)(POSITIONS, signal + t, dilation, taps + lane, thresholds + lane, counts);
        for (; t < n_positions; t++) NAME(count_some)(1, signal + t, dilation, taps + lane, thresholds + lane, counts);
        EACH_ROW(k, THRESHOLDS) memcpy((BITS *)counts_ + k * LANES + lane, &counts[k], sizeof(VEC));
    }
}

static void NAME(weigh_responses)(const void *signal_, idx n_positions, idx dilation, const void *taps_,
                                  const void *thresholds_, const void *weights_, void *out_) {
    const REAL *signal = signal_, *taps = taps_, *thresholds = thresholds_, *weights = weights_;
    REAL *out = out_;
    for (idx t = 0; t < n_positions; t++) EACH_VECTOR(lane, LANES) {
        VEC response, sum = v_set(0);
        NAME(responses)(1, signal + t, dilation, taps + lane, &response);
        EACH_ROW(k, THRESHOLDS) {
            const int at = k * LANES + lane;
            sum = v_add(sum, v_if_lt(v_load(thresholds + at), response, v_load(weights + at)));
        }
        v_store(out + t * LANES + lane, sum);
    }
}
