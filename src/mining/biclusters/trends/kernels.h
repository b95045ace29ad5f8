/*
 * The kernel that makes the bitmaps of all pairs of columns, so that only the ranks are uploaded.
 */
#pragma once

#include "device/elementwise.h"

/* The rank of a missing cell. Any other counts from 1. */
#define NO_RANK 0

typedef struct ComparisonLaunch {
    GLOBAL char *pool;
    size_t elements;
    IN_POOL(const uint16_t) ranks; /* by column, each with 64 * words */
    size_t columns;
    size_t words;
    IN_POOL(uint64_t) bitmaps;
    size_t stride;
} ComparisonLaunch;

/* An element is one word of one bitmap. Ranks are loaded four at a time. */
ANY_DEVICE void compare_columns(const ComparisonLaunch *launch, size_t index)
{
    size_t pair = index / launch->stride;
    size_t word = index % launch->stride;
    GLOBAL const uint64_t *fours = (GLOBAL const uint64_t *)AT(launch, ranks);
    uint64_t bits = 0;

    for (uint32_t four = 0; four < 16 && word < launch->words; four++) {
        uint64_t a = fours[(pair / launch->columns * launch->words + word) * 16 + four];
        uint64_t b = fours[(pair % launch->columns * launch->words + word) * 16 + four];

        for (uint32_t i = 0; i < 4; i++, a >>= 16, b >>= 16)
            bits |= (uint64_t)((uint16_t)a != NO_RANK && (uint16_t)a < (uint16_t)b)
                    << (4 * four + i);
    }
    AT(launch, bitmaps)[index] = bits;
}

#define TREND_KERNELS(X) X(compare_columns, ComparisonLaunch)

TREND_KERNELS(DECLARE_ELEMENTWISE)
