/*
 * Counts rules that are certain, from one long frequent itemset.
 *
 * Say that the set is in 10 baskets, and that just three of its items are in only 12. Then any
 * antecedent within the set that has those three is in at most 12, and gives each other item of the
 * set a confidence of at least 10 / 12.
 */
#include "mining/itemsets/oversized.h"

#include "containers/sort.h"
#include "mining/rules/evaluator.h"

/* Puts the items that are not fixed in order, the rarest first. */
static void sort_by_rarity(Worker *owner, const ItemView *baskets, LongItemset set)
{
    uint64_t *order = NEW(owner, uint64_t, set.length);

    for (uint32_t i = set.fixed; i < set.length; i++)
        order[i] = id_pair(baskets->item_counts[set.items[i]], set.items[i]);
    sort_words(owner, order + set.fixed, set.length - set.fixed);
    for (uint32_t i = set.fixed; i < set.length; i++)
        set.items[i] = (uint32_t)order[i];
}

/* The most rules that some first items of the set prove, as a part of every antecedent. */
static double certain_rules(Worker *owner, const ItemView *baskets, const RuleQuery *query,
                            LongItemset set)
{
    uint32_t *own_of_item = new_id_map(owner, baskets->item_count);
    uint32_t *own = NEW(owner, uint32_t, set.length);
    double most = 0;

    for (uint32_t i = 0; i < set.length; i++)
        own_of_item[set.items[i]] = own[i] = i;

    ItemView view = view_renumber(owner, baskets, own_of_item, set.length);
    const SupportIndex *index = support_index_build(owner, &view);
    RuleCounts counts = {support_count(owner, index, (IdSpan){own, set.length}),
                         .total = baskets->dataset->count};

    for (uint32_t given = MAX(set.fixed, 1); given < set.length; given += 1 + given / 16) {
        uint32_t consequents = 0;

        counts.antecedent = support_count(owner, index, (IdSpan){own, given});
        for (uint32_t i = given; i < set.length; i++) {
            counts.consequent = view.item_counts[i];
            consequents += rule_passes(&query->filter, counts) &&
                           side_allows(query->consequent_in, (IdSpan){set.items + i, 1});
        }
        most = MAX(most,
                   consequents * family_size(&query->pattern, given + 1, set.length - given - 1));
    }
    return most;
}

void refuse_too_many_rules(Worker *owner, const ItemView *baskets, const RuleQuery *query,
                           uint64_t capacity)
{
    if (query->non_redundant || query->antecedent_in)
        return;

    MemoryMark mark = job_mark(owner);
    LongItemset set = find_long_itemset(owner, baskets, &query->pattern, capacity);
    if (set.length > 0) {
        sort_by_rarity(owner, baskets, set);
        if (certain_rules(owner, baskets, query, set) > (double)capacity)
            job_fail(owner, MINE_RESULT_LIMIT, NULL);
    }
    job_release(owner, mark);
}
