/* The thresholds and filters that the miners of itemsets and of sequences have in common. */
#ifndef PG_MINE_THRESHOLDS_H
#define PG_MINE_THRESHOLDS_H

#include "pg/input/items.h"

#include "mining/common/pattern.h"
#include "mining/common/rule_filter.h"

extern const Parameter minsup_parameter, min_count_parameter, min_len_parameter, max_len_parameter,
    containing_parameter, excluding_parameter, top_k_parameter, k_parameter, target_parameter,
    minconf_parameter, min_lift_parameter, rank_by_parameter;

/* What every such miner takes. Most add top_k, and then target or the rules' own. */
#define THRESHOLD_PARAMETERS                                                                       \
    &minsup_parameter, &min_count_parameter, &min_len_parameter, &max_len_parameter,               \
        &containing_parameter, &excluding_parameter
#define RULE_FILTER_PARAMETERS &minconf_parameter, &min_lift_parameter, &rank_by_parameter

typedef struct Thresholds {
    double minsup; /* 0 if not given */
    PatternQuery query;
    RuleFilter rules;
    bool singles_are_results; /* no filter stands between a frequent item and the result */
} Thresholds;

/* Checks the arguments, before anything is read. */
Thresholds thresholds_from_arguments(Arguments arguments, bool for_rules);

/*
 * Turns minsup into a count, selects the items, and applies `excluding` and `containing`. Returns
 * false if there can be no result.
 */
bool thresholds_apply(Thresholds *thresholds, Input *input, Items *items);

#endif
