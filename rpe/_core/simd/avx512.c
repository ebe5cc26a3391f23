/* AVX-512 F, DQ, VL and BW. A pragma sets the target. MSVC has no such pragma, so setup.py passes /arch:AVX512. */
#include "system.h"

#ifdef RPE_X86
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw"))), apply_to = function)
#elif defined(__GNUC__)
#pragma GCC target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw,prefer-vector-width=512")
#elif defined(_MSC_VER)
#pragma fp_contract(off) /* as -ffp-contract=off: every instruction set must draw the same normal numbers */
#endif

#define VECTOR_BYTES 64
#define TABLE_NAME rpe_avx512
#include "body.h"

#if defined(__clang__)
#pragma clang attribute pop
#endif
#endif
