/*
 * Runs a search on a call's input, and gives the findings to its rows. This is the one place that
 * knows where the lists lie: here as a whole, here in groups, or on shards that only count.
 *
 * Only these searches can work from counts. Any other reads with no ShardUse, and so gets the
 * lists.
 */
#pragma once

#include "pg/input/sequences/sequence_source.h"
#include "pg/input/thresholds.h"

#include "mining/common/line_values.h"

void search_for_itemsets(const Items *items, const Thresholds *thresholds, ItemsetMethod method);
Histogram search_for_lengths(const Items *items, const PatternQuery *query);
void search_for_rules(const Items *items, const Thresholds *thresholds, RuleQuery query);
void search_for_partners(const Items *items, const RelatedQuery *query);

/* For patterns, or with a filter for rules. */
void search_for_sequences(const Items *items, const Thresholds *thresholds,
                          const TimeLimits *limits, SequenceQuery query, const RuleFilter *filter);

/* These count what a user has given, in a view of just its items. `values` may be NULL. */
void count_given_sets(Call *call, const ItemView *view, const Dataset *sets,
                      const uint32_t *item_of_id);
void count_given_rules(Call *call, const ItemView *view, const GivenLists *rules,
                       const LineValues *values);
void count_given_patterns(Call *call, const ItemView *view, const GivenLists *patterns,
                          const TimeLimits *limits);
