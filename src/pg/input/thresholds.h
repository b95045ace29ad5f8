/* The thresholds and filters that the miners of itemsets and of sequences have in common. */
#pragma once

#include "pg/input/input.h"
#include "pg/input/items.h"

#include "mining/common/rule_filter.h"
#include "mining/common/thresholds.h"

/* Whether minsup or min_count is given. */
bool has_threshold(Arguments arguments);

/* These check the arguments, before anything is read. All but the first demand a threshold. */
Thresholds filters_from_arguments(Arguments arguments, int64 default_top_k);
Thresholds thresholds_from_arguments(Arguments arguments);
Thresholds rule_thresholds_from_arguments(Arguments arguments, RuleFilter *filter);

/*
 * Turns minsup into a count, selects the items, and applies the filters that name any. Returns
 * false if there can be no result. With groups, the count is left for each to work out.
 */
bool thresholds_apply(Call *call, Thresholds *thresholds, Items *items);

/* Reads, does that, and begins the mining. */
bool read_frequent_baskets(Call *call, Thresholds *thresholds, Items *items);

/* Looks up `containing` and `containing_any`. Returns false if no result can have their items. */
bool find_wanted_items(Items *items, PatternQuery *query);
