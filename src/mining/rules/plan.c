/*
 * Chooses how rules are found.
 *
 *   stored            An unfiltered search needs the counts of all frequent itemsets anyway, so it
 *                     stores them, and then splits each one.
 *   streamed          One that filters items, ranks by count or would not fit in memory splits each
 *                     itemset as it is found, and counts its subsets on demand.
 *   branch and bound  Where few itemsets can make a result, the rules themselves are searched.
 *   in rounds         A top k by count in a large, sparse table stores the itemsets of falling
 *                     thresholds, since branch and bound would read its baskets in random order.
 *
 * Nobody can tell beforehand how many itemsets there are. So a route that lists them may have a
 * limit on its work, and another route to fall back on.
 */
#include "mining/rules/evaluator.h"

/*
 * Branch and bound passes over the data several times, which is worth it only from so many
 * itemsets.
 */
#define OCCURRENCES_PER_LISTED_ITEMSET 2
#define LONGER_CONSEQUENTS_COST 8
#define CACHE_MISS_COST 4
#define MOST_LISTED_ITEMSETS (2 * MEGABYTE)

/*
 * With so few baskets, ties decide a ranking by count, and only branch and bound can bound by them.
 */
#define FEW_BASKETS 1024

/* A rule's lift is at most the inverse of its consequent's support. */
static bool lift_rules_out_many_consequents(const RuleEvaluator *evaluator)
{
    size_t ruled_out = 0;

    for (uint32_t item = 0; item < evaluator->baskets.item_count; item++) {
        uint32_t count = evaluator->baskets.item_counts[item];

        ruled_out += count > 0 && !rule_passes(&evaluator->query->filter,
                                               flawless_counts(evaluator, count, count));
    }
    return 3 * ruled_out > evaluator->baskets.item_count;
}

/* Whether bounds can spare the search most itemsets. Pairs are few enough to be listed. */
static bool has_useful_bounds(const RuleEvaluator *evaluator)
{
    const RuleQuery *query = evaluator->query;
    bool is_ranked =
        query->pattern.top_k > 0 &&
        (query->filter.rank_by != RANK_BY_COUNT || query->filter.min_lift > 1 ||
         query->pattern.limits_overlap || evaluator->baskets.dataset->count <= FEW_BASKETS);

    if (query->pattern.top_k > 0 && !is_ranked && query->max_consequent_length > 1)
        return false;
    return query->pattern.max_length > 2 &&
           (is_ranked || query->non_redundant || (query->antecedent_in && !query->consequent_in) ||
            lift_rules_out_many_consequents(evaluator));
}

/*
 * Longer consequents multiply the searches for antecedents, but also the subsets to count. Pairs
 * come cheap however large the table is, so MOST_LISTED_ITEMSETS is for longer itemsets alone.
 */
static StoreLimit work_worth_listing(const RuleEvaluator *evaluator, bool has_all_subsets)
{
    const RuleQuery *query = evaluator->query;
    size_t occurrences = view_count_sum(&evaluator->baskets);

    if (query->max_consequent_length > 1 && (has_all_subsets || query->pattern.top_k == 0))
        occurrences *= LONGER_CONSEQUENTS_COST;

    size_t pairs = MAX(occurrences / OCCURRENCES_PER_LISTED_ITEMSET, 1);
    double work = (double)MIN(pairs, MOST_LISTED_ITEMSETS);
    return (StoreLimit){work, work / (double)pairs, query->max_consequent_length};
}

/* Branch and bound would read such a table's baskets in random order, and miss the cache. */
static bool is_large_and_sparse(const ItemView *baskets)
{
    size_t occurrences = view_count_sum(baskets);

    return occurrences / OCCURRENCES_PER_LISTED_ITEMSET > MOST_LISTED_ITEMSETS &&
           occurrences < baskets->item_count * words_for(baskets->dataset->count);
}

RulePlan choose_rule_plan(const Job *job, const RuleEvaluator *evaluator)
{
    const RuleQuery *query = evaluator->query;
    RuleRoute forced = plan_forced(job, CHOICE_RULES);
    bool goes_by_count = query->pattern.top_k > 0 && query->filter.rank_by == RANK_BY_COUNT;
    bool has_all_subsets = finds_all_subsets(query);
    RulePlan plan = {RULES_STREAMED, RULES_STREAMED, {INFINITY, 1, query->max_consequent_length}};

    if (forced != RULES_STORED && has_useful_bounds(evaluator))
        plan = (RulePlan){RULES_BOUNDED, RULES_BOUNDED,
                          work_worth_listing(evaluator, has_all_subsets)};

    bool may_bound = plan.fallback == RULES_BOUNDED;

    /* Under a filter, a streamed search would list the rarest itemsets until its top k is full. */
    bool may_go_deep = (may_bound || query->filter.min_confidence > 0) && !query->antecedent_in;
    if (forced != UNDECIDED && forced != RULES_IN_ROUNDS)
        plan.route = forced;
    else if (goes_by_count && has_all_subsets &&
             (forced || (may_go_deep && is_large_and_sparse(&evaluator->baskets))))
        plan.route = RULES_IN_ROUNDS;
    else if (!goes_by_count && (may_bound || has_all_subsets))
        plan.route = RULES_STORED;

    /* If most rules fail the filter, the top k stays open, and only branch and bound can help. */
    if (!forced && goes_by_count && plan.route == RULES_STREAMED &&
        query->filter.min_confidence > 0 && query->max_consequent_length == 1 &&
        query->pattern.max_length > 2)
        plan = (RulePlan){RULES_STREAMED, RULES_BOUNDED,
                          work_worth_listing(evaluator, has_all_subsets)};
    if (plan.route == RULES_IN_ROUNDS)
        plan.store_limit.work_per_thread *= CACHE_MISS_COST;
    return plan;
}
