/* The measures that association rules and sequential rules are filtered and ranked by. */
#pragma once

#include "mining/common/top_k.h"

typedef enum RuleRank {
    RANK_BY_COUNT,
    RANK_BY_CONFIDENCE,
    RANK_BY_LIFT,
    RANK_BY_LEVERAGE,
} RuleRank;

typedef struct RuleCounts {
    uint64_t both;
    uint64_t antecedent;
    uint64_t consequent;
    uint64_t total;
} RuleCounts;

typedef struct RuleFilter {
    double min_confidence;
    double min_lift;
    RuleRank rank_by;
} RuleFilter;

static inline double rule_confidence(RuleCounts counts)
{
    return (double)counts.both / (double)counts.antecedent;
}

/* Lift and leverage round each product once, so that equal ratios give equal values. */
static inline double rule_lift(RuleCounts counts)
{
    return (double)counts.both * (double)counts.total /
           ((double)counts.antecedent * (double)counts.consequent);
}

/* Leverage, times the square of a total that is at most INT32_MAX. */
static inline int64_t rule_excess(RuleCounts counts)
{
    return (int64_t)(counts.both * counts.total - counts.antecedent * counts.consequent);
}

static inline double rule_leverage(RuleCounts counts)
{
    double excess = counts.total <= INT32_MAX
                        ? (double)rule_excess(counts)
                        : (double)((__int128)counts.both * counts.total -
                                   (__int128)counts.antecedent * counts.consequent);

    return excess / ((double)counts.total * (double)counts.total);
}

static inline bool rule_passes(const RuleFilter *filter, RuleCounts counts)
{
    return rule_confidence(counts) >= filter->min_confidence &&
           rule_lift(counts) >= filter->min_lift;
}

static inline RuleCounts rule_counts(const Finding *rule, size_t total)
{
    return (RuleCounts){rule->count, rule->antecedent_count, rule->consequent_count, total};
}

static inline uint64_t excess_score(int64_t excess)
{
    return (uint64_t)excess + HIGHEST_BIT;
}

/* A double tells all fractions apart whose terms are this small. */
#define EXACT_CONFIDENCE_BELOW (1U << 26)

/* The score under which a rule of `length` items enters a TopK. */
static inline uint64_t rule_score(const RuleFilter *filter, RuleCounts counts, uint32_t length)
{
    switch (filter->rank_by) {
    case RANK_BY_CONFIDENCE:
        return counts.total < EXACT_CONFIDENCE_BELOW
                   ? ordered_bits(rule_confidence(counts))
                   : (uint64_t)(((unsigned __int128)counts.both << 63) / counts.antecedent);
    case RANK_BY_LIFT:
        return ordered_bits(rule_lift(counts));
    case RANK_BY_LEVERAGE:
        return counts.total <= INT32_MAX ? excess_score(rule_excess(counts))
                                         : ordered_bits(rule_leverage(counts));
    default:
        return pattern_score(counts.both, length);
    }
}

/*
 * A contrast asks which patterns mark the lists that have a label. Each is the rule from the
 * pattern to the label, and its finding has that rule's counts. It must have a lift above 1, and a
 * higher confidence than each pattern that has one item less.
 */

typedef struct Contrast {
    const uint64_t *labelled; /* a bit for each list; some are set, but not all */
    uint32_t label_total;
    RuleFilter
        filter; /* it only ranks: by leverage, or by confidence, which is the order of lift */
} Contrast;
