/* Products of 16-bit integers, two to a float32's place, which take half the time. Included once, as float32.
 * Their sums are exact, so every instruction set gives the same bits.
 */
static void product_of_pairs(const int64_t *rows, PRODUCT_PARAMETERS) { NAME(sweeps)(PAIRS, rows, PRODUCT_ARGUMENTS); }

/* Adding 1.5 * 2^23 leaves the nearest integer in the lowest bits. */
INLINE uint32_t nearest_int16(float x) { return to_bits(x + 12582912.0f) & 0xffff; }

static void round_to_pairs(float *strip, idx n_rows, float scale) {
    for (idx j = 0; j < n_rows; j += 2) {
        const float *even = strip + j * LANES, *odd = j + 1 < n_rows ? even + LANES : even;
        uint32_t pairs[LANES];
        AS_VECTOR for (int lane = 0; lane < LANES; lane++)
            pairs[lane] = nearest_int16(even[lane] * scale) | nearest_int16(odd[lane] * scale) << 16;
        memcpy(strip + j / 2 * LANES, pairs, sizeof pairs);
    }
}
