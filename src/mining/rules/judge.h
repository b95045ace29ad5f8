/* Completes a rule's counts, applies the filters that need them, and offers it to the top k. */
#pragma once

#include "mining/common/count_cache.h"
#include "mining/common/plan.h"
#include "mining/common/thresholds.h"
#include "mining/itemsets/support.h"
#include "mining/rules/rules.h"
#include "mining/rules/store.h"

typedef struct JudgeScratch {
    CountCache cache;
    IdVector sides; /* for the caller */
    IdVector subset;
} JudgeScratch;

/* Counts for a judge that has no baskets. */
typedef struct SummedCounts {
    uint64_t total;
    uint64_t (*count)(Worker *worker, const struct SummedCounts *counts, IdSpan set);
} SummedCounts;

typedef struct RuleJudge {
    ItemView baskets;
    const RuleQuery *query;
    Sink sink;

    /* The counts of itemsets come from the first of these three that is set. */
    const SummedCounts *summed;
    const SupportIndex *index;
    ItemsetStore store;
    StoreLimit store_limit;

    /* Made anew by judge_begin_attempt. */
    TopK *top;
    JudgeScratch *scratch; /* per worker */
} RuleJudge;

void judge_begin_attempt(Worker *owner, RuleJudge *judge);

/* The set is in ascending order. Without an index it must be frequent. */
uint64_t judge_count(Worker *worker, const RuleJudge *judge, IdSpan set);

static inline uint64_t judge_total(const RuleJudge *judge)
{
    return judge->summed ? judge->summed->total : judge->baskets.dataset->count;
}

/* A sink for a judge, which tries each allowed part of an itemset as the consequent. */
void split_itemset(Worker *worker, void *judge, const Finding *itemset);

/* The query with the limits that its side filters imply. */
RuleQuery with_implied_lengths(RuleQuery query);

/*
 * Takes a rule with its count; the others may be 0. Returns whether it is confident enough. If not,
 * an antecedent_count that it fills in may be too low.
 */
bool judge_rule(Worker *worker, const RuleJudge *judge, Finding *rule);

/*
 * Whether the antecedent has an idle item, as counterexamples.h defines it, judged by counts alone.
 * It needs antecedent_count.
 */
bool has_idle_item(Worker *worker, const RuleJudge *judge, const Finding *rule);

/* Whether a side that may hold only `allowed`, or any item if that is NULL, may hold these. */
static inline bool side_allows(const IdSpan *allowed, IdSpan items)
{
    for (uint32_t i = 0; allowed && i < items.count; i++)
        if (!id_set_has(*allowed, items.ids[i]))
            return false;
    return true;
}

/* The counts of a rule without a counterexample, which no measure ranks below any other's. */
static inline RuleCounts flawless_counts(const RuleJudge *judge, uint64_t count,
                                         uint64_t consequent_count)
{
    return (RuleCounts){count, count, consequent_count, judge_total(judge)};
}

/* Whether the filters leave any rule with just this consequent, which has that count. */
static inline bool may_be_consequent(const RuleJudge *judge, IdSpan items, uint64_t count)
{
    return side_allows(judge->query->consequent_in, items) &&
           rule_passes(&judge->query->filter, flawless_counts(judge, count, count));
}

/* Whether the search for itemsets also finds every subset of those that it finds. */
static inline bool finds_all_subsets(const RuleQuery *query)
{
    return query->pattern.containing.count == 0 && !query->consequent_in;
}

typedef struct RulePlan {
    RuleRoute route;
    RuleRoute fallback; /* if the store gets full */
    StoreLimit store_limit;
} RulePlan;

RulePlan choose_rule_plan(const Job *job, const RuleJudge *judge);

/* Branch and bound, on the CPU. The judge must have an index. */
void search_antecedents(Worker *owner, RuleJudge *judge);

/* Whether lone pairs can be results, and no filter picks them out faster than their order does. */
bool may_take_lone_pairs(const RuleQuery *query);
void offer_lone_pairs(Worker *owner, const RuleJudge *judge);
