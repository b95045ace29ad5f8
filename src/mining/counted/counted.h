/*
 * The miners for lists that stay on their shards. They see nothing but sums of counts, so their
 * memory does not grow with the lists, and totals may pass 32 bits. Each gives the same findings as
 * its namesake, and takes `least` in place of its query's min_count.
 */
#pragma once

#include "mining/common/given_lists.h"
#include "mining/counted/questions.h"
#include "mining/related/related.h"
#include "mining/rules/rules.h"
#include "mining/sequences/sequences.h"

typedef struct CountedSource {
    Shards shards;
    uint64_t least;
    bool singles_are_results;
} CountedSource;

void counted_itemsets_mine(Worker *owner, const CountedSource *counted, const PatternQuery *query,
                           Sink sink);
Histogram counted_itemsets_count(Worker *owner, const CountedSource *counted,
                                 const PatternQuery *query);
void counted_rules_mine(Worker *owner, const CountedSource *counted, const RuleQuery *query,
                        Sink sink);
void counted_related_mine(Worker *owner, const CountedSource *counted, const RelatedQuery *query,
                          Sink sink);
void counted_sequences_mine(Worker *owner, const CountedSource *counted, const SequenceQuery *query,
                            const TimeLimits *limits, Sink sink);

void counted_support(Worker *owner, const Shards *shards, const Dataset *sets,
                     const uint32_t *item_of_id, Sink sink);
void counted_rule_support(Worker *owner, const Shards *shards, const GivenLists *rules, Sink sink);
void counted_pattern_support(Worker *owner, const Shards *shards, const GivenLists *patterns,
                             Sink sink);
