/* Counts and matches given rules, on the CPU. An empty side is in every basket. */
#ifndef PG_MINE_GIVEN_RULES_H
#define PG_MINE_GIVEN_RULES_H

#include "dataset/view.h"
#include "mining/common/finding.h"
#include "mining/common/given_lists.h"
#include "mining/common/line_values.h"

/* A rule is two lists, and its findings have their ids as given. `values` may be NULL. */
void rules_count(Worker *owner, const ItemView *baskets, const GivenLists *rules,
                 const LineValues *values, Sink sink);

/*
 * Gives a finding for each basket with the antecedent. Its count is the basket, and its
 * consequent_count is 1 if that has the consequent too. Returns which baskets have any finding.
 */
atomic_bool *rules_match(Worker *owner, const ItemView *baskets, const GivenLists *rules,
                         Sink sink);

#endif
