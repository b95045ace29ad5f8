/* Turns a chunk of a Dataset's lists into a device's own form of the root: entries, or bitmaps. */
#pragma once

#include "mining/itemsets/gpu/level_data.h"

typedef struct UnpackLaunch {
    GLOBAL char *pool;
    size_t elements; /* the chunk's entries */
    IN_POOL(const char) ids;
    IN_POOL(const char) starts; /* of the baskets that have them, and the end of the last */
    uint32_t id_width;
    uint32_t start_width;
    uint64_t first_entry;
    uint32_t first_basket;
    uint32_t basket_count;
    IN_POOL(const uint32_t) column_of_id;

    /* Column c has its word w at c * column_stride + w * word_stride. Both are 0 for entries. */
    IN_POOL(char) target;
    size_t column_stride;
    size_t word_stride;
} UnpackLaunch;

ANY_DEVICE uint64_t packed_number(GLOBAL const char *numbers, uint32_t width, size_t index)
{
    return width == sizeof(uint32_t)   ? ((GLOBAL const uint32_t *)numbers)[index]
           : width == sizeof(uint16_t) ? ((GLOBAL const uint16_t *)numbers)[index]
                                       : ((GLOBAL const uint64_t *)numbers)[index];
}

ANY_DEVICE uint32_t basket_of_entry(GLOBAL const char *starts, uint32_t width, uint32_t count,
                                    uint64_t entry)
{
    uint32_t basket = 0;

    for (uint32_t left = count; left > 1; left -= left / 2)
        if (packed_number(starts, width, basket + left / 2) <= entry)
            basket += left / 2;
    return basket;
}

ANY_DEVICE void unpack_entry(const UnpackLaunch *launch, size_t index)
{
    GLOBAL const char *starts = AT(launch, starts);
    uint32_t column =
        AT(launch, column_of_id)[packed_number(AT(launch, ids), launch->id_width, index)];
    uint64_t entry = launch->first_entry + index;
    uint32_t basket = basket_of_entry(starts, launch->start_width, launch->basket_count, entry);

    if (launch->word_stride == 0) {
        bool is_last = packed_number(starts, launch->start_width, basket + 1) == entry + 1;

        ((GLOBAL uint32_t *)AT(launch, target))[index] =
            (column & ~LAST_ENTRY) | (is_last ? LAST_ENTRY : 0);
    } else if (column != NO_ID) {
        basket += launch->first_basket;
        shared_set_bit((GLOBAL uint64_t *)AT(launch, target) + column * launch->column_stride +
                           basket / 64 * launch->word_stride,
                       basket % 64);
    }
}

#define UNPACK_KERNELS(X) X(unpack_entry, UnpackLaunch)

UNPACK_KERNELS(DECLARE_ELEMENTWISE)
