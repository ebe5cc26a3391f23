/* Passes over rows of float64, which every row meets when it is fitted or scored. Included once.
 * These are plain loops, which compilers vectorise. Running results are kept in a fixed number of places and nothing
 * is fused, so every instruction set gives the same bits.
 */
enum { PLACES = 8 };
#define LEAST(a, b) ((a) < (b) ? (a) : (b)) /* b if a is NaN */
#define MOST(a, b) ((a) > (b) ? (a) : (b))

static int all_finite(const double *x, idx n) {
    uint64_t carries = 0;
    for (idx j = 0; j < n; j++) {
        uint64_t bits;
        memcpy(&bits, x + j, sizeof bits);
        carries |= (bits & 0x7ff0000000000000) + 0x0010000000000000; /* only the highest exponent reaches the top bit */
    }
    return !(carries >> 63);
}

static void tally_extent(const double *restrict x, idx n, double share, double *restrict tally) {
    double total[PLACES], least[PLACES], most[PLACES];
    memcpy(total, tally, sizeof total), memcpy(least, tally + PLACES, sizeof least);
    memcpy(most, tally + 2 * PLACES, sizeof most);
    for (; n >= PLACES; n -= PLACES, x += PLACES) {
        AS_VECTOR for (int at = 0; at < PLACES; at++) {
            total[at] += fabs(x[at]) * share;
            least[at] = LEAST(x[at], least[at]), most[at] = MOST(x[at], most[at]);
        }
    }
    memcpy(tally, total, sizeof total), memcpy(tally + PLACES, least, sizeof least);
    memcpy(tally + 2 * PLACES, most, sizeof most);
}

static void rescale(const double *restrict x, idx n, double limit, double unit, double *restrict out) {
    for (idx j = 0; j < n; j++) out[j] = MOST(-limit, LEAST(limit, x[j])) * unit;
}

static void gather(const double *restrict x, const int64_t *restrict columns, const double *restrict centre,
                   const double *restrict scale, idx n_strips, double *restrict out, idx step) {
    for (idx at = 0; at < n_strips * LANES; at += LANES, out += step) {
        AS_VECTOR for (int lane = 0; lane < LANES; lane++) {
            double value = (x[columns[at + lane]] - centre[at + lane]) * scale[at + lane];
            out[lane] = fabs(value) < 1e100 ? value : copysign(1e100, value);
        }
    }
}

static void unit_roots(const double *restrict x, idx n, double *restrict out) {
    double totals[PLACES] = {0}, total = 0;
    idx j = 0;
    for (; j + PLACES <= n; j += PLACES) {
        AS_VECTOR for (int at = 0; at < PLACES; at++) totals[at] += fabs(x[j + at]);
    }
    for (; j < n; j++) total += fabs(x[j]);
    for (int at = 0; at < PLACES; at++) total += totals[at];
    const double scale = total > 0 ? 1 / sqrt(total) : 1;
    for (j = 0; j < n; j++) out[j] = copysign(sqrt(fabs(x[j])), x[j]) * scale;
}

static void ramp(const double *restrict x, const double *restrict start, const double *restrict slope, idx n,
                 int accumulate, double *restrict out) {
    for (idx j = 0; j < n; j++) {
        double height = LEAST(1.0, MOST(0.0, (x[j] - start[j]) * slope[j]));
        out[j] = accumulate ? out[j] + height : height;
    }
}

static void widen_ranges(const double *restrict x, idx n, double *restrict least, double *restrict most) {
    for (idx j = 0; j < n; j++) least[j] = LEAST(x[j], least[j]), most[j] = MOST(x[j], most[j]);
}

static void add_powers(const double *restrict x, const double *restrict origin, const double *restrict scale, idx n,
                       double *restrict count, double *restrict total, double *restrict squares) {
    for (idx j = 0; j < n; j++) {
        double offset = (x[j] / 2 - origin[j] / 2) * scale[j], known = offset == offset ? offset : 0;
        count[j] += offset == offset ? 1 : 0, total[j] += known, squares[j] += known * known;
    }
}
