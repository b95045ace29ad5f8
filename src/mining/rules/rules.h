/* Association rules. */
#pragma once

#include "mining/common/rule_filter.h"
#include "mining/itemsets/itemsets.h"

typedef struct RuleQuery {
    PatternQuery pattern; /* of both sides together; its top_k counts rules */
    RuleFilter filter;
    uint32_t max_consequent_length;
    const IdSpan *antecedent_in; /* NULL allows any item */
    const IdSpan *consequent_in;
    bool non_redundant;
    bool is_contrast; /* redundancy and lift are evaluated as rule_filter.h says */
} RuleQuery;

void rules_mine(Worker *owner, const ItemView *baskets, const RuleQuery *query, Sink sink);

/* Fails at once if one long itemset proves more rules than `capacity`; see itemsets/oversized.h. */
void refuse_too_many_rules(Worker *owner, const ItemView *baskets, const RuleQuery *query,
                           uint64_t capacity);

/* It runs on the CPU. A finding's other id is of no use. */
void contrast_itemsets_mine(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                            const Contrast *contrast, Sink sink);
