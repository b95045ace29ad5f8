/* Bitmap kernels in plain C, for any processor. */
#include <stdint.h>

#define TARGET
#define LANES 1
#define NEEDS_SHIFTING_COMPRESS

typedef uint64_t Lanes;

#define lanes_load(words) (*(words))
#define lanes_popcount(bits) ((uint64_t)__builtin_popcountll(bits))
#define lanes_sum(counts) (counts)

#include "base/bits_template.h"

const BitKernels portable_kernels = {
    SIMD_PORTABLE,        "portable", count_shared,
    count_sections,       mask_words, intersect,
    compress_by_shifting, mostly_set, 6,
};
