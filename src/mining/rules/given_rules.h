/* Counts and matches given rules, on the CPU. An empty side is in every basket. */
#pragma once

#include "dataset/view.h"
#include "mining/common/finding.h"
#include "mining/common/given_lists.h"
#include "mining/common/line_values.h"

/* A rule is two lists, and its findings have their ids as given. `values` may be NULL. */
void rules_count(Worker *owner, const ItemView *baskets, const GivenLists *rules,
                 const LineValues *values, Sink sink);

/* The payload of a basket that has a rule's antecedent. */
typedef struct RuleMatch {
    uint32_t basket : 31;
    uint32_t holds : 1; /* it has the consequent too */
} RuleMatch;

/* Gives a finding for each such basket, and returns which baskets have any. */
atomic_bool *rules_match(Worker *owner, const ItemView *baskets, const GivenLists *rules,
                         Sink sink);
