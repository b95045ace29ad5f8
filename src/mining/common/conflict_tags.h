/* The test for a conflict between two items, which kernels share. conflicts.h has the idea. */
#pragma once

#include "device/launch.h"

/* Item i has the tags from starts[i] up to starts[i + 1], in ascending order. */
ANY_DEVICE bool tags_conflict(GLOBAL const uint32_t *starts, GLOBAL const uint32_t *tags,
                              uint32_t item_count, uint32_t one, uint32_t other)
{
    uint32_t lower = MIN(one, other);
    uint32_t higher = MAX(one, other);
    uint32_t theirs = starts[higher];

    for (uint32_t own = starts[lower]; own < starts[lower + 1]; own++) {
        if (tags[own] == higher)
            return true;

        /* Two items may well have the same ancestor. Only a shared branch keeps them apart. */
        if (tags[own] < item_count)
            continue;
        while (theirs < starts[higher + 1] && tags[theirs] < tags[own])
            theirs++;
        if (theirs < starts[higher + 1] && tags[theirs] == tags[own])
            return true;
    }
    return false;
}
