/* Association rules. */
#ifndef PG_MINE_RULES_H
#define PG_MINE_RULES_H

#include "mining/common/rule_filter.h"
#include "mining/itemsets/itemsets.h"

typedef struct RuleQuery {
    PatternQuery pattern; /* of both sides together; its top_k counts rules */
    RuleFilter filter;
    uint32_t max_consequent_length;
    const IdSpan *antecedent_in; /* NULL allows any item */
    const IdSpan *consequent_in;
    bool non_redundant;
} RuleQuery;

void rules_mine(Worker *owner, const ItemView *baskets, const RuleQuery *query, Sink sink);

#endif
