/* What itemset and sequence queries have in common. */
#pragma once

#include "device/choice.h"
#include "mining/common/top_k.h"

typedef struct PatternQuery {
    uint32_t min_count;
    Target target;
    uint32_t min_length; /* at least 1 */
    uint32_t max_length; /* UINT32_MAX is no limit */
    uint64_t top_k;      /* 0 is all */
    IdSpan containing;
} PatternQuery;

/* `bound` may be NULL. */
static inline Admission query_admission(const PatternQuery *query, const TopK *bound)
{
    return (Admission){query->min_length, query->max_length, top_k_floor(bound)};
}

static inline bool query_admits(const PatternQuery *query, const TopK *bound, uint64_t count,
                                uint32_t length)
{
    return admits(query_admission(query, bound), count, length);
}

/* The count that an extension needs. Any frequent one refutes a maximal pattern. */
static inline uint32_t query_min_count(const PatternQuery *query, const TopK *bound)
{
    return query->target == TARGET_MAXIMAL
               ? query->min_count
               : MAX(query->min_count, (uint32_t)score_count(top_k_floor(bound)));
}
