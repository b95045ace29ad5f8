/* The thresholds and filters that the miners of itemsets and of sequences have in common. */
#ifndef PG_MINE_THRESHOLDS_H
#define PG_MINE_THRESHOLDS_H

#include "pg/input/aside.h"
#include "pg/input/items.h"

#include "mining/common/rule_filter.h"
#include "mining/common/thresholds.h"

extern const Parameter minsup_parameter, min_count_parameter, min_len_parameter, max_len_parameter,
    containing_parameter, excluding_parameter, top_k_parameter, k_parameter, target_parameter,
    minconf_parameter, min_lift_parameter, rank_by_parameter, min_total_parameter;

/* What every such miner takes. Most add top_k, and then target or the rules' own. */
#define THRESHOLD_PARAMETERS                                                                       \
    &minsup_parameter, &min_count_parameter, &min_len_parameter, &max_len_parameter,               \
        &containing_parameter, &excluding_parameter
#define RULE_FILTER_PARAMETERS &minconf_parameter, &min_lift_parameter, &rank_by_parameter
#define GROUP_PARAMETERS &group_col_parameter, &min_total_parameter

/* Whether minsup or min_count is given. */
bool has_threshold(Arguments arguments);

/* These check the arguments, before anything is read. All but the first demand a threshold. */
Thresholds filters_from_arguments(Arguments arguments);
Thresholds thresholds_from_arguments(Arguments arguments);
Thresholds rule_thresholds_from_arguments(Arguments arguments, RuleFilter *filter);

/*
 * Turns minsup into a count, selects the items, and applies `excluding` and `containing`. Returns
 * false if there can be no result. With groups, the count is left for each to work out.
 */
bool thresholds_apply(Thresholds *thresholds, Input *input, Items *items);

#endif
