/* The vector loops that the Cython kernels call, as one table per instruction set and precision.
 *
 * Data is laid out in strips of LANES values: strip[row][lane]. A lane is a candidate, a member or
 * a query, and lanes never mix, so a result does not depend on what the other lanes or rows hold.
 * A `step` is the distance, in elements, from one strip to the next. `void *` points to the table's
 * own precision. `count` is the number of lanes in use; others may be computed or left alone.
 * Loops marked "padded" may read and write up to ROW_BLOCK - 1 rows past `n_rows`.
 */
#ifndef RPE_LOOPS_H
#define RPE_LOOPS_H

#include <stddef.h>
#include <stdint.h>

#if defined(__x86_64__) || defined(_M_X64)
#define RPE_X86 1
#endif

enum { LANES = 16, ROW_BLOCK = 4, MOMENT_BLOCK = 8, SORT_BLOCK = 16, TAPS = 9, THRESHOLDS = 8 };
/* In `tally_wins`: the filters that compete, the fraction of the best response that ties with it, and the size below
   which a response may be rounding error. The last two keep a change of units from picking other winners. */
enum { RIVALS = 8 };
#define TIE 0.9999f
#define FAINT_RESPONSE 1e-4f
enum { VOTE_HARD, VOTE_POSTERIOR, VOTE_PROPORTION };
enum { ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_AVX512_VNNI };

typedef ptrdiff_t idx;

typedef struct {
    /* out[i][lane] = normal number first + i of the stream (seed, block, candidate, stream); 4 divides first. */
    void (*normals)(uint64_t seed, const uint32_t *blocks, const uint32_t *candidates, uint32_t stream,
                    idx first, idx n, void *out);
    /* out = (x - centre) * scale, clipped so that later squares stay finite. */
    void (*normalise)(const double *x, const double *centre, const double *scale, idx n, void *out);
    /* out[strip][i] (+)= sum over j of a[i * a_row + j * a_col] * b[strip][j], summed in the order of j. */
    void (*product)(const void *a, idx a_row, idx a_col, idx n_rows, idx depth, const void *b, idx b_step,
                    idx n_strips, void *out, idx out_step, int accumulate);
    /* The same, with b in float32. */
    void (*product_float32)(const void *a, idx a_row, idx a_col, idx n_rows, idx depth, const void *b, idx b_step,
                            idx n_strips, void *out, idx out_step, int accumulate);
    /* out[lane] += sum of a * b over the rows; b may be NULL for ones. */
    void (*lane_dot)(const void *a, const void *b, idx n_rows, double *out);
    /* y = keep * y + factor[lane] * x. */
    void (*lane_axpy)(void *y, double keep, const double *factor, const void *x, idx n_rows);
    double (*dot)(const void *a, const void *b, idx n);

    /* Mean and packed lower scatter matrix of the `size` rows whose mask is 1 (NULL: every row). */
    void (*moments)(const void *z, idx step, idx d, idx n_rows, const void *mask, idx size, int count,
                    void *mean, void *scatter, void *work);
    /* u = inverse(L) (z - mean) and q = |u|^2. `factor` packs L with reciprocals on its diagonal. Padded. */
    void (*whiten)(const void *z, idx step, idx d, idx n_rows, int count, const void *mean, const void *factor,
                   void *u, idx u_step, void *q);
    /* q = |u - mean|^2. Padded. */
    void (*separation)(const void *u, idx step, idx d, idx n_rows, int count, const void *mean, idx mean_step,
                       void *q);
    /* Rank-one downdates of q for rows of a class of `size`; discriminant.pyx gives the formulas. */
    void (*downdate_own)(void *q, idx n_rows, int count, idx size, const void *dof, const void *shift, int pooled);
    void (*downdate_other)(void *q, const void *q_own, idx n_rows, int count, idx size, const void *dof,
                           const void *between);
    /* Turns costs[class][row] + offsets[class] (NULL: none) into votes that sum to 1, in place. */
    void (*to_votes)(void *costs, idx step, idx n_classes, idx n_rows, int count, const void *offsets, int mode);

    /* keys[i] = squared distance to point i with the `label_mask` bits cleared. With `shared`, every lane
       sees the same points[dimension][i]; otherwise points[dimension][i][lane]. */
    void (*distances)(const void *query, idx query_step, const void *points, idx point_step, idx d, idx n_points,
                      int shared, uint32_t label_mask, void *keys);
    /* The `length` smallest keys in order, each with its label (NULL: none) in its lowest bits.
       SORT_BLOCK divides n_keys, and `length` is SORT_BLOCK times a power of two. */
    void (*smallest)(const void *keys, idx n_keys, const uint32_t *labels, idx length, void *sorted);
    /* costs[class][j] = minus the weighted count among the ks[j] nearest; tied[j] if the next is as near. */
    void (*count_labels)(const void *sorted, const int32_t *ks, idx n_ks, uint32_t label_mask,
                         const double *weights, idx n_classes, void *costs, idx step, int *tied);
    /* costs[class], up to a factor, when the keys equal to `radius` share the places left among the k. */
    void (*count_within)(const void *keys, const int64_t *starts, const double *weights, idx n_classes,
                         const void *radius, const void *k, void *costs, idx step, void *work);

    /* x = exp(x), for x <= 0. LANES divides n. */
    void (*exponentials)(void *x, idx n);
    /* The response at position t is the sum over k of taps[k][lane] * signal[t + k * dilation].
       counts[k][lane] = the positions whose response is above thresholds[k][lane], as unsigned integers of the
       precision's size. */
    void (*count_responses)(const void *signal, idx n_positions, idx dilation, const void *taps,
                            const void *thresholds, void *counts);
    /* out[t][lane] = the sum of weights[k][lane] over the thresholds that the response at t is above. */
    void (*weigh_responses)(const void *signal, idx n_positions, idx dilation, const void *taps,
                            const void *thresholds, const void *weights, void *out);
    /* out[k][lane] = the most positions in a row whose response is beyond thresholds[k][lane]: below it for the lower
       half of k, and above it for the upper. */
    void (*longest_runs)(const void *signal, idx n_positions, idx dilation, const void *taps, const void *thresholds,
                         void *out);
    /* out[0][lane] = the highest response, and out[1][lane] = the lowest. */
    void (*extreme_responses)(const void *signal, idx n_positions, idx dilation, const void *taps, void *out);
    /* At each position t, among each RIVALS filters: adds the highest response, if positive, to its filter's
       out[0][filter][t % LANES], and 1 to out[1][filter][t % LANES] of the lowest, if negative. It reads up to LANES
       values too many, which must be finite. */
    void (*tally_wins)(const void *signal, idx n_positions, idx dilation, const void *taps, void *out);
    /* out[t] = what position t adds to `tally_wins`, summed with weights[2][filter]. It also writes up to LANES values
       too many. */
    void (*weigh_wins)(const void *signal, idx n_positions, idx dilation, const void *taps, const void *weights,
                       void *out);

    /* `product`, with row rows[i] of a in place of row i. */
    void (*product_of_rows)(const int64_t *rows, const void *a, idx a_row, idx a_col, idx n_rows, idx depth,
                            const void *b, idx b_step, idx n_strips, void *out, idx out_step, int accumulate);
    /* The same in the float32 table, where each value of a and b is a pair of int16. The sums must fit int32. */
    void (*product_of_pairs)(const int64_t *rows, const void *a, idx a_row, idx a_col, idx n_rows, idx depth,
                             const void *b, idx b_step, idx n_strips, void *out, idx out_step, int accumulate);
    /* Rounds a strip of float32, times `scale`, to int16 in place: rows 2 j and 2 j + 1 become the pairs of row j. */
    void (*round_to_pairs)(float *strip, idx n_rows, float scale);
    /* out[k] = dot(x, vectors[k]), to the last bit, for vectors in float32. */
    void (*dots)(const void *x, const float *vectors, idx n, idx n_vectors, double *out);

    /* The rest take float64 in either table. */
    int (*all_finite)(const double *x, idx n);
    /* Adds each eight values to tally[0][8] += |x| * share, tally[1][8] = the least, tally[2][8] = the most. */
    void (*tally_extent)(const double *x, idx n, double share, double *tally);
    /* out = x, held within `limit` of zero, times `unit`. */
    void (*rescale)(const double *x, idx n, double limit, double unit, double *out);
    /* out[strip][lane] = x[columns[strip][lane]], as `normalise` gives it. */
    void (*gather)(const double *x, const int64_t *columns, const double *centre, const double *scale, idx n_strips,
                   double *out, idx step);
    /* out = the signed square roots of x, at unit length. */
    void (*unit_roots)(const double *x, idx n, double *out);
    /* out (+)= (x - start) * slope, held within 0 and 1. */
    void (*ramp)(const double *x, const double *start, const double *slope, idx n, int accumulate, double *out);
    /* Each column's least and most take in one more row. Gaps are passed over, as they are by the next. */
    void (*widen_ranges)(const double *x, idx n, double *least, double *most);
    /* Each column's sums gain the powers 0, 1 and 2 of (x - origin) / 2 * scale. */
    void (*add_powers)(const double *x, const double *origin, const double *scale, idx n, double *count, double *total,
                       double *squares);
} Loops;

/* The widest instruction set that this processor and operating system run. */
int rpe_best_isa(void);
/* Two tables: float32, then float64. */
const Loops *rpe_loops(int isa);

#endif
