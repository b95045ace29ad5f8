/* Completes a rule's counts, applies the filters that need them, and offers it to the top k. */
#ifndef PG_MINE_JUDGE_H
#define PG_MINE_JUDGE_H

#include "mining/common/count_cache.h"
#include "mining/itemsets/support.h"
#include "mining/rules/rules.h"
#include "mining/rules/store.h"

typedef struct JudgeScratch {
    CountCache cache;
    IdVector sides; /* for the caller */
    IdVector subset;
} JudgeScratch;

typedef struct RuleJudge {
    ItemView baskets;
    const RuleQuery *query;
    Sink sink;

    /* The counts of itemsets come from the index, or if that is NULL from the store. */
    const SupportIndex *index;
    ItemsetStore store;
    StoreLimit store_limit;

    /* Made anew by judge_begin_attempt. */
    TopK *top;
    JudgeScratch *scratch; /* per worker */
} RuleJudge;

void judge_begin_attempt(Worker *owner, RuleJudge *judge);

/* The set is in ascending order. Without an index it must be frequent. */
uint32_t judge_count(Worker *worker, const RuleJudge *judge, IdSpan set);

/* Takes a rule with its count; the others may be 0. Returns whether it is confident enough. */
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
static inline RuleCounts flawless_counts(const RuleJudge *judge, uint32_t count,
                                         uint32_t consequent_count)
{
    return (RuleCounts){count, count, consequent_count, (uint32_t)judge->baskets.dataset->count};
}

/* Whether the filters leave any rule with just this consequent, which has that count. */
static inline bool may_be_consequent(const RuleJudge *judge, IdSpan items, uint32_t count)
{
    return side_allows(judge->query->consequent_in, items) &&
           rule_passes(&judge->query->filter, flawless_counts(judge, count, count));
}

#endif
