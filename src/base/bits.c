/* Chooses the kernels for this processor. */
#include "base/bits.h"

extern const BitKernels portable_kernels, avx2_kernels, avx2_slow_pext_kernels, avx512_kernels;

SimdLevel simd_level(SimdLevel limit)
{
    SimdLevel level = SIMD_PORTABLE;

#ifdef __x86_64__
    /* These tests cover the operating system's support for the registers too. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("fma"))
        level = SIMD_AVX2;
    if (level == SIMD_AVX2 && __builtin_cpu_supports("avx512vpopcntdq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        level = SIMD_AVX512;
#endif
    return limit == SIMD_AUTO ? level : MIN(level, limit);
}

const BitKernels *bit_kernels(SimdLevel limit)
{
    switch (simd_level(limit)) {
#ifdef __x86_64__
    case SIMD_AVX512:
        return &avx512_kernels;
    case SIMD_AVX2:
        /* Before Zen 3, AMD runs PEXT in microcode, at hundreds of cycles. */
        return __builtin_cpu_is("amdfam15h") || __builtin_cpu_is("amdfam17h")
                   ? &avx2_slow_pext_kernels
                   : &avx2_kernels;
#endif
    default:
        return &portable_kernels;
    }
}
