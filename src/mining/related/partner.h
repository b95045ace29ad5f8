/* The exact order of one item's partners. Kernels share this. */
#pragma once

#include "device/launch.h"

typedef enum RelatedRank {
    RELATED_BY_COSINE,
    RELATED_BY_COUNT,
    RELATED_BY_LIFT,
} RelatedRank;

/* Its rank follows from the fraction `weight / divisor`. A zeroed one stands for none. */
typedef struct Partner {
    uint64_t weight;
    uint32_t divisor;
    uint32_t count;
    uint32_t item;
} Partner;

ANY_DEVICE Partner partner_of(RelatedRank rank_by, uint32_t item, uint32_t shared,
                              uint32_t item_count)
{
    Partner partner = {rank_by == RELATED_BY_COSINE ? (uint64_t)shared * shared : shared,
                       rank_by == RELATED_BY_COUNT ? 1 : item_count, shared, item};

    return partner;
}

/* The cross products have 96 bits, and are compared in two parts. */
ANY_DEVICE bool is_better(Partner a, Partner b)
{
    uint64_t left_low = (a.weight & UINT32_MAX) * b.divisor;
    uint64_t right_low = (b.weight & UINT32_MAX) * a.divisor;
    uint64_t left = (a.weight >> 32) * b.divisor + (left_low >> 32);
    uint64_t right = (b.weight >> 32) * a.divisor + (right_low >> 32);

    if (left != right)
        return left > right;
    if (left_low << 32 != right_low << 32)
        return left_low << 32 > right_low << 32;
    return a.count != b.count ? a.count > b.count : a.item < b.item;
}
