/*
 * A lone pair is a rule between two items that share just one basket. In a small group, the top k
 * by count mostly end among those. They all tie, so the first in item order win.
 */
#ifndef PG_MINE_LONE_PAIRS_H
#define PG_MINE_LONE_PAIRS_H

#include "mining/rules/judge.h"

/* Whether they can be results, and no filter picks them out faster than their order does. */
bool lone_pairs_pay(const RuleQuery *query);

/* Offers all that can enter the top k. The judge must have an index. */
void offer_lone_pairs(Worker *owner, const RuleJudge *judge);

#endif
