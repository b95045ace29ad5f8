/* The measures that association rules and sequential rules are filtered and ranked by. */
#ifndef PG_MINE_RULE_FILTER_H
#define PG_MINE_RULE_FILTER_H

#include "mining/common/top_k.h"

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

static inline RuleCounts rule_counts(const Finding *rule, size_t total)
{
    return (RuleCounts){rule->count, rule->antecedent_count, rule->consequent_count,
                        (uint32_t)total};
}

/* The score under which a rule of `length` items enters a TopK. */
static inline uint64_t rule_score(const RuleFilter *filter, RuleCounts counts, uint32_t length)
{
    switch (filter->rank_by) {
    case RANK_BY_CONFIDENCE:
        return ordered_bits(rule_confidence(counts));
    case RANK_BY_LIFT:
        return ordered_bits(rule_lift(counts));
    case RANK_BY_LEVERAGE:
        return ordered_bits(rule_leverage(counts));
    default:
        return pattern_score(counts.both, length);
    }
}

#endif
