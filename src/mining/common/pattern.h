/* What itemset and sequence queries have in common. */
#pragma once

#include "device/choice.h"
#include "mining/common/conflicts.h"
#include "mining/common/top_k.h"

typedef struct PatternQuery {
    uint32_t min_count;
    Target target;
    uint32_t min_length; /* at least 1 */
    uint32_t max_length; /* UINT32_MAX is no limit */
    uint64_t top_k;      /* 0 is all */
    IdSpan containing;
    IdSpan containing_any;      /* empty is no demand */
    const Conflicts *conflicts; /* may be NULL; only for itemsets of target all, and their rules */
    bool limits_overlap;        /* then the top k are different ones; see different.h */
    double max_overlap;
} PatternQuery;

/* Whether an itemset, in any order, or a sequential pattern still needs one of `containing_any`. */
static inline bool lacks_any(const PatternQuery *query, IdSpan ids)
{
    for (uint32_t i = 0; query->containing_any.count > 0 && i < ids.count; i++)
        if (id_set_has(query->containing_any, item_of(ids.ids[i])))
            return false;
    return query->containing_any.count > 0;
}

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
static inline uint32_t query_min_count(const PatternQuery *query, uint64_t floor)
{
    return query->target == TARGET_MAXIMAL ? query->min_count
                                           : MAX(query->min_count, (uint32_t)score_count(floor));
}

/* A family of up to so many optional items is listed faster than its size is worked out. */
#define SMALL_FAMILY_ITEMS 16

/*
 * How many patterns of the query's lengths have `fixed` items and any of `optional` more. It may be
 * a little too low, and is never too high.
 */
static inline double family_size(const PatternQuery *query, uint32_t fixed, uint32_t optional)
{
    double combinations = 1;
    double total = 0;

    for (uint32_t picked = 0;
         picked <= optional && fixed + picked <= query->max_length && total < 1e30; picked++) {
        total += fixed + picked >= query->min_length ? combinations : 0;
        combinations = MIN(combinations * (optional - picked) / (picked + 1), 1e30);
    }
    return total / 1.001;
}

/*
 * No shorter frequent itemset can prove that its subsets, or their rules, are more than `capacity`.
 * It is UINT32_MAX if the query does not list those.
 */
static inline uint32_t alarming_length(const PatternQuery *query, uint64_t capacity)
{
    uint32_t length = SMALL_FAMILY_ITEMS;

    if (capacity == 0 || query->top_k > 0 || query->target != TARGET_ALL ||
        query->min_length > MIN(query->max_length, KILOBYTE))
        return UINT32_MAX;
    while (length < MEGABYTE && length * family_size(query, 1, length - 1) <= (double)capacity)
        length += 1 + length / 32;
    return length;
}
