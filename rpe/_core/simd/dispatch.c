/* Which table of loops this machine can run. */
#include "loops.h"

extern const Loops rpe_baseline[2];

#ifdef RPE_X86
extern const Loops rpe_avx2[2], rpe_avx512[2], rpe_avx512_vnni[2];

#ifdef _MSC_VER
#include <intrin.h>
static void identify(int leaf, unsigned *out) { __cpuidex((int *)out, leaf, 0); }
static unsigned saved_registers(void) { return (unsigned)_xgetbv(0); }
#else
#include <cpuid.h>
static void identify(int leaf, unsigned *out) { __cpuid_count(leaf, 0, out[0], out[1], out[2], out[3]); }
static unsigned saved_registers(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static int has(unsigned word, unsigned bits) { return (word & bits) == bits; }

int rpe_best_isa(void) {
    const unsigned fma_osxsave_avx = 1u << 12 | 1u << 27 | 1u << 28, avx2 = 1u << 5;
    const unsigned avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31, vnni = 1u << 11;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6;
    unsigned top[4], basic[4], extended[4];
    identify(0, top);
    identify(1, basic);
    if (top[0] < 7 || !has(basic[2], fma_osxsave_avx)) return ISA_BASELINE;
    identify(7, extended);
    if (!has(saved_registers(), ymm_state) || !has(extended[1], avx2)) return ISA_BASELINE;
#ifdef __APPLE__
    /* macOS saves a thread's AVX-512 registers only after its first use of them, so the test below would depend on what
       ran before. Until 12.2 it could also lose them in a signal handler. */
    return ISA_AVX2;
#endif
    if (!has(saved_registers(), zmm_state) || !has(extended[1], avx512_f_dq_bw_vl)) return ISA_AVX2;
    return has(extended[2], vnni) ? ISA_AVX512_VNNI : ISA_AVX512;
}

const Loops *rpe_loops(int isa) {
    const Loops *tables[] = {rpe_baseline, rpe_avx2, rpe_avx512, rpe_avx512_vnni};
    return tables[isa];
}

#else

int rpe_best_isa(void) { return ISA_BASELINE; }

const Loops *rpe_loops(int isa) {
    (void)isa;
    return rpe_baseline;
}

#endif
