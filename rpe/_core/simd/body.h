/* Every loop in both precisions, for the instruction set of the file that includes this one. */
#include "vector.h"
#include "threefry.h"
#include "rows.h"

#define NAME(name) PASTE(name, _, PICK(f32, f64))
#define REAL PICK(float, double)
#define BITS PICK(uint32_t, uint64_t)
#define MANTISSA PICK(23, 52)
#define BIAS PICK(127, 1023)
#define EACH_VECTOR(lane, count) for (int lane = 0; lane < (count); lane += WIDTH)

#define PICK(f32, f64) f32
#include "elementary.h"
#include "products.h"
#include "discriminant.h"
#include "neighbors.h"
#include "convolution.h"
#include "pairs.h"
#undef PICK

#define PICK(f32, f64) f64
#include "elementary.h"
#include "products.h"
#include "discriminant.h"
#include "neighbors.h"
#include "convolution.h"
#undef PICK

#define TABLE(p)                                                                                              \
    {normals_##p, normalise_##p, product_##p, product_float32_##p, lane_dot_##p, lane_axpy_##p, dot_##p,      \
     moments_##p, whiten_##p, separation_##p, downdate_own_##p, downdate_other_##p, to_votes_##p,             \
     distances_##p, smallest_##p, count_labels_##p, count_within_##p, exponentials_##p,                      \
     count_responses_##p, weigh_responses_##p, longest_runs_##p, extreme_responses_##p, tally_wins_##p,    \
     weigh_wins_##p, product_of_rows_##p, product_of_pairs, round_to_pairs, dots_##p,                        \
     all_finite, tally_extent, rescale, gather, unit_roots, ramp, widen_ranges, add_powers}

const Loops TABLE_NAME[2] = {TABLE(f32), TABLE(f64)};
