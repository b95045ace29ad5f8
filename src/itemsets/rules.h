/* Association rules. */
#ifndef PG_MINE_RULES_H
#define PG_MINE_RULES_H

#include "itemsets/itemsets.h"

typedef struct RuleQuery {
    PatternQuery pattern; /* of both sides together; its top_k counts rules */
    RuleFilter filter;
    uint32_t max_consequent_length;
    const IdSet *antecedent_in; /* NULL allows any item */
    const IdSet *consequent_in;
    bool non_redundant;
} RuleQuery;

typedef struct Rule {
    IdSet antecedent;
    IdSet consequent;
    RuleCounts counts;
} Rule;

/* Called on any thread. */
typedef void (*RuleFunction)(Worker *worker, void *context, const Rule *rule);

void rules_mine(Worker *owner, const Baskets *baskets, const RuleQuery *query, RuleFunction emit,
                void *context);

#endif
