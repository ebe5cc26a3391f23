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

INLINE void NAME(run_some)(const int count, const REAL *window, idx dilation, const REAL *taps, const REAL *thresholds,
                           VEC *current, VEC *longest) {
    VEC responses[POSITIONS];
    NAME(responses)(count, window, dilation, taps, responses);
    EACH_ROW(k, THRESHOLDS) {
        VEC level = v_load(thresholds + k * LANES);
        EACH_ROW(t, count) {
            VEC longer = v_add(current[k], v_set(1));
            current[k] = k < THRESHOLDS / 2 ? v_if_lt(responses[t], level, longer) : v_if_lt(level, responses[t], longer);
            longest[k] = v_max(longest[k], current[k]);
        }
    }
}

static void NAME(longest_runs)(const void *signal_, idx n_positions, idx dilation, const void *taps_,
                               const void *thresholds_, void *out_) {
    const REAL *signal = signal_, *taps = taps_, *thresholds = thresholds_;
    EACH_VECTOR(lane, LANES) {
        VEC current[THRESHOLDS], longest[THRESHOLDS];
        idx t = 0;
        EACH_ROW(k, THRESHOLDS) current[k] = longest[k] = v_set(0);
        for (; t + POSITIONS <= n_positions; t += POSITIONS)
            NAME(run_some)(POSITIONS, signal + t, dilation, taps + lane, thresholds + lane, current, longest);
        for (; t < n_positions; t++)
            NAME(run_some)(1, signal + t, dilation, taps + lane, thresholds + lane, current, longest);
        EACH_ROW(k, THRESHOLDS) v_store((REAL *)out_ + k * LANES + lane, longest[k]);
    }
}

static void NAME(extreme_responses)(const void *signal_, idx n_positions, idx dilation, const void *taps_, void *out_) {
    const REAL *signal = signal_, *taps = taps_;
    EACH_VECTOR(lane, LANES) {
        VEC responses[POSITIONS], highest, lowest;
        idx t = 1;
        NAME(responses)(1, signal, dilation, taps + lane, responses);
        highest = lowest = responses[0];
        for (; t + POSITIONS <= n_positions; t += POSITIONS) {
            NAME(responses)(POSITIONS, signal + t, dilation, taps + lane, responses);
            EACH_ROW(i, POSITIONS) highest = v_max(highest, responses[i]), lowest = v_min(lowest, responses[i]);
        }
        for (; t < n_positions; t++) {
            NAME(responses)(1, signal + t, dilation, taps + lane, responses);
            highest = v_max(highest, responses[0]), lowest = v_min(lowest, responses[0]);
        }
        v_store((REAL *)out_ + lane, highest);
        v_store((REAL *)out_ + LANES + lane, lowest);
    }
}

/* Filters are compared with each other, so from here on a vector holds positions, and not filters. */
typedef struct {
    VEC responses[RIVALS], highest, high, low; /* a response wins if it is above `high`, or below `low` */
} NAME(Contest);

INLINE NAME(Contest) NAME(contest)(const REAL *window, idx dilation, const REAL *taps) {
    NAME(Contest) c;
    VEC lowest = v_set(-FAINT_RESPONSE);
    c.highest = v_set(0);
    EACH_ROW(f, RIVALS) c.responses[f] = v_set(0);
    UNROLL for (int k = 0; k < TAPS; k++) {
        VEC values = v_load(window + k * dilation);
        EACH_ROW(f, RIVALS) c.responses[f] = v_fma(values, v_set(taps[k * LANES + f]), c.responses[f]);
    }
    EACH_ROW(f, RIVALS) c.highest = v_max(c.highest, c.responses[f]), lowest = v_min(lowest, c.responses[f]);
    c.high = v_mul(c.highest, v_set(TIE)), c.low = v_mul(lowest, v_set(TIE));
    return c;
}

static void NAME(tally_wins)(const void *signal_, idx n_positions, idx dilation, const void *taps_, void *out_) {
    static const REAL offsets[LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const REAL *signal = signal_, *taps = taps_;
    for (int first = 0; first < LANES; first += RIVALS) EACH_VECTOR(lane, LANES) {
        REAL *out = (REAL *)out_ + first * LANES + lane;
        VEC sums[RIVALS], counts[RIVALS];
        EACH_ROW(f, RIVALS) sums[f] = v_load(out + f * LANES), counts[f] = v_load(out + (LANES + f) * LANES);
        for (idx t = lane; t < n_positions; t += LANES) {
            VEC inside = v_if_lt(v_load(offsets), v_set(n_positions - t), v_set(1));
            NAME(Contest) c = NAME(contest)(signal + t, dilation, taps + first);
            VEC prize = v_mul(c.highest, inside);
            EACH_ROW(f, RIVALS) {
                sums[f] = v_add(sums[f], v_if_lt(c.high, c.responses[f], prize));
                counts[f] = v_add(counts[f], v_if_lt(c.responses[f], c.low, inside));
            }
        }
        EACH_ROW(f, RIVALS) v_store(out + f * LANES, sums[f]), v_store(out + (LANES + f) * LANES, counts[f]);
    }
}

static void NAME(weigh_wins)(const void *signal_, idx n_positions, idx dilation, const void *taps_,
                             const void *weights_, void *out_) {
    const REAL *signal = signal_, *taps = taps_, *weights = weights_;
    for (idx t = 0; t < n_positions; t += WIDTH) {
        VEC sum = v_set(0);
        for (int first = 0; first < LANES; first += RIVALS) {
            NAME(Contest) c = NAME(contest)(signal + t, dilation, taps + first);
            VEC highs = v_set(0), lows = v_set(0);
            EACH_ROW(f, RIVALS) {
                highs = v_add(highs, v_if_lt(c.high, c.responses[f], v_set(weights[first + f])));
                lows = v_add(lows, v_if_lt(c.responses[f], c.low, v_set(weights[LANES + first + f])));
            }
            sum = v_add(sum, v_add(v_mul(highs, c.highest), lows));
        }
        v_store((REAL *)out_ + t, sum);
    }
}
