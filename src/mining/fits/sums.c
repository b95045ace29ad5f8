/* The passes over the points for each SIMD level, from one template. */
#include "mining/fits/sums.h"

#define VECTORS_PER_BLOCK 8

/* A block of a linear fit has at most so many vectors of each term, and so many in all. */
#define MOST_VECTORS_PER_TERM 32
#define MOST_TERM_VECTORS 2048

#define NAME(name) name##_portable
#define TARGET
#define LANES 1
#define FMA(a, b, c) ((Doubles){fma((a)[0], (b)[0], (c)[0])})
#define MINIMUM(a, b) ((Doubles){MIN((a)[0], (b)[0])})
#define MAXIMUM(a, b) ((Doubles){MAX((a)[0], (b)[0])})
#include "mining/fits/sums_template.h"

#ifdef __x86_64__
#include <immintrin.h>

#define NAME(name) name##_avx2
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 4
#define FMA _mm256_fmadd_pd
#define MINIMUM _mm256_min_pd
#define MAXIMUM _mm256_max_pd
#include "mining/fits/sums_template.h"

#define NAME(name) name##_avx512
#define TARGET __attribute__((target("avx512f,fma")))
#define LANES 8
#define FMA _mm512_fmadd_pd
#define MINIMUM _mm512_min_pd
#define MAXIMUM _mm512_max_pd
#include "mining/fits/sums_template.h"
#endif

bool points_measure(SimdLevel level, Points points, Extent *extent)
{
    return AT_SIMD_LEVEL(level, measure)(points, extent);
}

void power_sums_add(SimdLevel level, Points points, const PointFrame *frame, int degree, Wide *sums)
{
    AT_SIMD_LEVEL(level, add_sums)(points, frame, degree, sums);
}

void products_add(SimdLevel level, Observations rows, const Axis *axes, double weight_factor,
                  Wide *sums)
{
    AT_SIMD_LEVEL(level, add_products)(rows, axes, weight_factor, sums);
}
