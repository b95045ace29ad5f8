/* How patterns are ranked, and which can still be results. Kernels share this. */
#pragma once

#include "device/launch.h"

typedef enum Target {
    TARGET_ALL,
    TARGET_CLOSED,
    TARGET_MAXIMAL,
} Target;

#define LENGTH_BITS 24
#define LONGEST_SCORED ((1U << LENGTH_BITS) - 1)
#define MAX_TOTAL (UINT64_MAX >> LENGTH_BITS)

/* The most frequent pattern wins, then the shorter one. */
ANY_DEVICE uint64_t pattern_score(uint64_t count, uint32_t length)
{
    return count << LENGTH_BITS | (LONGEST_SCORED - MIN(length, LONGEST_SCORED));
}

ANY_DEVICE uint64_t score_count(uint64_t score)
{
    return score >> LENGTH_BITS;
}

/* A query's lengths, and the floor that its top k has now. */
typedef struct Admission {
    uint32_t min_length;
    uint32_t max_length;
    uint64_t floor;
} Admission;

/* Whether a pattern this frequent and at least this long can still be a result. */
ANY_DEVICE bool admits(Admission admission, uint64_t count, uint32_t length)
{
    length = MAX(length, admission.min_length);
    return length <= admission.max_length && pattern_score(count, length) >= admission.floor;
}
