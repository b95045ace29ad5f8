/* The thresholds and filters that the miners of itemsets and of sequences have in common. */
#ifndef PG_MINE_THRESHOLDS_H
#define PG_MINE_THRESHOLDS_H

#include "pg/items.h"

typedef struct Thresholds {
    double minsup; /* 0 if not given */
    PatternQuery query;
    RuleFilter rules;
    bool singles_are_results; /* no filter stands between a frequent item and the result */
} Thresholds;

/* Checks the arguments, before anything is read. */
Thresholds thresholds_from_arguments(FunctionCallInfo fcinfo, bool for_rules);

/*
 * Turns minsup into a count, selects the items, and applies `excluding` and `containing`. Returns
 * false if there can be no result.
 */
bool thresholds_apply(Thresholds *thresholds, Values *values, const Groups *groups, bool as_sets,
                      Items *items);

#endif
