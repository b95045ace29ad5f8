/*
 * A lone pair is a rule between two items that share just one basket. In a small group, the top k
 * by count mostly end among those, and there are thousands of them: a basket of 50 items has 2,450.
 *
 * They all tie, so the first in item order win, and no search is needed. This takes the antecedents
 * in order, tallies each one's baskets, and stops at the first antecedent that cannot enter.
 */
#include "mining/rules/evaluator.h"

bool may_take_lone_pairs(const RuleQuery *query)
{
    const PatternQuery *pattern = &query->pattern;

    return pattern->top_k > 0 && query->filter.rank_by == RANK_BY_COUNT &&
           pattern->min_count == 1 && pattern->min_length <= 2 && pattern->max_length >= 2 &&
           finds_all_subsets(query) && query->filter.min_lift <= 1;
}

/* Lists the items that lie in just one of the baskets. `tally` is zero before and after. */
static IdSpan lone_partners(Worker *owner, const ItemView *view, IdSpan baskets, uint32_t *tally,
                            uint32_t *room)
{
    uint32_t met = 0;
    uint32_t kept = 0;

    for (uint32_t at = 0; at < baskets.count; at++) {
        IdList list = dataset_list(view->dataset, baskets.ids[at]);

        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t item = view->item_of_id[list_id(list, i)];

            if (item != NO_ID && tally[item]++ == 0)
                room[met++] = item;
        }
        job_tick(owner, 3 * (size_t)list.length + 10);
    }
    for (uint32_t i = 0; i < met; tally[room[i++]] = 0)
        if (tally[room[i]] == 1)
            room[kept++] = room[i];
    return (IdSpan){room, kept};
}

void offer_lone_pairs(Worker *owner, const RuleEvaluator *evaluator)
{
    const ItemView *view = &evaluator->baskets;
    const RuleQuery *query = evaluator->query;
    uint64_t score = pattern_score(1, 2);

    if (top_k_chance(evaluator->top, score, 1) == CANNOT_ENTER)
        return;

    uint32_t *tally = NEW_ZEROED(owner, uint32_t, 2 * view->item_count);
    IdVector baskets = {0};

    for (uint32_t item = 0; item < view->item_count; item++) {
        uint32_t count = view->item_counts[item];
        Finding best = {{&item, 1}, 1, count, .other_ids = {&(uint32_t){0}, 1}, score};

        job_tick(owner, 10);
        if (count == 0 || rule_confidence(rule_counts(&best, 0)) < query->filter.min_confidence ||
            !side_allows(query->antecedent_in, best.ids))
            continue;
        if (!top_k_would_keep(evaluator->top, &best))
            break;
        support_list(owner, evaluator->index, best.ids, VECTOR_RESERVE(owner, &baskets, count));

        IdSpan partners = lone_partners(owner, view, (IdSpan){baskets.data, count}, tally,
                                        tally + view->item_count);

        for (uint32_t i = 0; i < partners.count; i++)
            if (partners.ids[i] != item &&
                !items_conflict(query->pattern.conflicts, item, partners.ids[i]))
                evaluate_rule(owner, evaluator,
                              &(Finding){best.ids, 1, count, .other_ids = {partners.ids + i, 1}});
    }
    job_free(owner, baskets.data);
    job_free(owner, tally);
}
