/* Completes a rule's counts, applies the filters that need them, and offers it to the top k. */
#pragma once

#include "mining/common/count_cache.h"
#include "mining/common/plan.h"
#include "mining/common/thresholds.h"
#include "mining/itemsets/support.h"
#include "mining/rules/rules.h"
#include "mining/rules/store.h"

typedef struct EvaluatorScratch {
    CountCache cache;
    IdVector sides; /* for the caller */
    IdVector subset;
    size_t streamed; /* itemsets */
} EvaluatorScratch;

/* Counts for an evaluator that has no baskets. */
typedef struct SummedCounts {
    uint64_t total;
    uint64_t (*count)(Worker *worker, const struct SummedCounts *counts, IdSpan set);
} SummedCounts;

typedef struct RuleEvaluator {
    ItemView baskets;
    const RuleQuery *query;
    Sink sink;

    /* The counts of itemsets come from the first of these three that is set. */
    const SummedCounts *summed;
    const SupportIndex *index;
    ItemsetStore store;
    StoreLimit store_limit;
    uint32_t too_high; /* if not 0, a threshold that is known to leave the top k unfilled */

    /* Made anew by evaluator_begin_attempt. */
    TopK *top;
    EvaluatorScratch *scratch; /* per worker */
} RuleEvaluator;

void evaluator_begin_attempt(Worker *owner, RuleEvaluator *evaluator);

/* The set is in ascending order. Without an index it must be frequent. */
uint64_t itemset_count(Worker *worker, const RuleEvaluator *evaluator, IdSpan set);

static inline uint64_t basket_total(const RuleEvaluator *evaluator)
{
    return evaluator->summed ? evaluator->summed->total : evaluator->baskets.dataset->count;
}

/* A sink for an evaluator, which tries each allowed part of an itemset as the consequent. */
void split_itemset(Worker *worker, void *evaluator, const Finding *itemset);

/* The query with the limits that its side filters imply. */
RuleQuery with_implied_lengths(RuleQuery query);

/*
 * Takes a rule with its count; the others may be 0. Returns whether it is confident enough. If not,
 * an antecedent_count that it fills in may be too low.
 */
bool evaluate_rule(Worker *worker, const RuleEvaluator *evaluator, Finding *rule);

/*
 * Whether the antecedent has an idle item, as counterexamples.h defines it, evaluated by counts
 * alone. It needs antecedent_count.
 */
bool has_idle_item(Worker *worker, const RuleEvaluator *evaluator, const Finding *rule);

/* Whether a side that may hold only `allowed`, or any item if that is NULL, may hold these. */
static inline bool side_allows(const IdSpan *allowed, IdSpan items)
{
    for (uint32_t i = 0; allowed && i < items.count; i++)
        if (!id_set_has(*allowed, items.ids[i]))
            return false;
    return true;
}

/* The counts of a rule without a counterexample, which no measure ranks below any other's. */
static inline RuleCounts flawless_counts(const RuleEvaluator *evaluator, uint64_t count,
                                         uint64_t consequent_count)
{
    return (RuleCounts){count, count, consequent_count, basket_total(evaluator)};
}

/* Whether the filters leave any rule with just this consequent, which has that count. */
static inline bool may_be_consequent(const RuleEvaluator *evaluator, IdSpan items, uint64_t count)
{
    return side_allows(evaluator->query->consequent_in, items) &&
           rule_passes(&evaluator->query->filter, flawless_counts(evaluator, count, count));
}

/* Whether the search for itemsets also finds every subset of those that it finds. */
static inline bool finds_all_subsets(const RuleQuery *query)
{
    return query->pattern.containing.count == 0 && query->pattern.containing_any.count == 0 &&
           !query->consequent_in;
}

typedef struct RulePlan {
    RuleRoute route;
    RuleRoute fallback; /* if the route passes its limit, or the memory */
    StoreLimit store_limit;
} RulePlan;

RulePlan choose_rule_plan(const Job *job, const RuleEvaluator *evaluator);

/* Branch and bound, on the CPU. The evaluator must have an index. */
void search_antecedents(Worker *owner, RuleEvaluator *evaluator);

/* Whether lone pairs can be results, and no filter picks them out faster than their order does. */
bool may_take_lone_pairs(const RuleQuery *query);
void offer_lone_pairs(Worker *owner, const RuleEvaluator *evaluator);
