/* How patterns are ranked, and which can still be results. Kernels share this. */
#ifndef PG_MINE_SCORE_H
#define PG_MINE_SCORE_H

#include "device/launch.h"

typedef enum Target {
    TARGET_ALL,
    TARGET_CLOSED,
    TARGET_MAXIMAL,
} Target;

/* The most frequent pattern wins, then the shorter one. */
ANY_DEVICE uint64_t pattern_score(uint32_t count, uint32_t length)
{
    return (uint64_t)count << 32 | (UINT32_MAX - length);
}

ANY_DEVICE uint32_t score_count(uint64_t score)
{
    return (uint32_t)(score >> 32);
}

/* A query's lengths, and the floor that its top k has now. */
typedef struct Admission {
    uint32_t min_length;
    uint32_t max_length;
    uint64_t floor;
} Admission;

/* Whether a pattern this frequent and at least this long can still be a result. */
ANY_DEVICE bool admits(Admission admission, uint32_t count, uint32_t length)
{
    length = MAX(length, admission.min_length);
    return length <= admission.max_length && pattern_score(count, length) >= admission.floor;
}

#endif
