/* What itemset and sequence queries have in common. */
#ifndef PG_MINE_PATTERN_H
#define PG_MINE_PATTERN_H

#include "base/top_k.h"

typedef enum Target {
    TARGET_ALL,
    TARGET_CLOSED,
    TARGET_MAXIMAL,
} Target;

/* Distinct ids in ascending order. */
typedef struct IdSet {
    const uint32_t *ids;
    uint32_t count;
} IdSet;

typedef struct PatternQuery {
    uint32_t min_count;
    Target target;
    uint32_t min_length; /* at least 1 */
    uint32_t max_length; /* UINT32_MAX is no limit */
    uint64_t top_k;      /* 0 is all */
    IdSet containing;
} PatternQuery;

/* Whether a pattern this frequent and this long can still be a result. `bound` may be NULL. */
static inline bool query_admits(const PatternQuery *query, const TopK *bound, uint32_t count,
                                uint32_t length)
{
    length = MAX(length, query->min_length);
    return length <= query->max_length && pattern_score(count, length) >= top_k_floor(bound);
}

/* The count that an extension needs. Any frequent one refutes a maximal pattern. */
static inline uint32_t query_min_count(const PatternQuery *query, const TopK *bound)
{
    return query->target == TARGET_MAXIMAL ? query->min_count
                                           : MAX(query->min_count, score_count(top_k_floor(bound)));
}

typedef enum RuleRank {
    RANK_BY_COUNT,
    RANK_BY_CONFIDENCE,
    RANK_BY_LIFT,
    RANK_BY_LEVERAGE,
} RuleRank;

typedef struct RuleCounts {
    uint32_t both;
    uint32_t antecedent;
    uint32_t consequent;
    uint32_t total;
} RuleCounts;

typedef struct RuleFilter {
    double min_confidence;
    double min_lift;
    RuleRank rank_by;
} RuleFilter;

static inline double rule_confidence(RuleCounts counts)
{
    return (double)counts.both / counts.antecedent;
}

/* Lift and leverage divide exact products once, so that equal ratios give equal values. */
static inline double rule_lift(RuleCounts counts)
{
    return (double)((uint64_t)counts.both * counts.total) /
           (double)((uint64_t)counts.antecedent * counts.consequent);
}

static inline double rule_leverage(RuleCounts counts)
{
    int64_t excess =
        (int64_t)counts.both * counts.total - (int64_t)counts.antecedent * counts.consequent;

    return (double)excess / ((double)counts.total * counts.total);
}

static inline bool rule_passes(const RuleFilter *filter, RuleCounts counts)
{
    return rule_confidence(counts) >= filter->min_confidence &&
           rule_lift(counts) >= filter->min_lift;
}

/* The score under which a rule enters a TopK. */
uint64_t rule_score(const RuleFilter *filter, RuleCounts counts, uint32_t length);

bool id_set_has(IdSet set, uint32_t id);

#endif
