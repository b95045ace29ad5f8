/* The label becomes one more item, and the only consequent of a search for rules. */
#include "mining/rules/evaluator.h"

/* The items that enough of the labelled baskets hold. */
static IdSpan labelled_items(Worker *owner, const ItemView *baskets, const Contrast *contrast,
                             uint32_t min_count)
{
    const Dataset *dataset = baskets->dataset;
    uint32_t *counts = NEW_ZEROED(owner, uint32_t, baskets->item_count + 1);
    uint32_t count = 0;

    for (size_t basket = 0; basket < dataset->count; basket++) {
        IdList list =
            test_bit(contrast->labelled, basket) ? dataset_list(dataset, basket) : (IdList){0};

        for (uint32_t i = 0; i < list.length; i++)
            counts[MIN(baskets->item_of_id[list_id(list, i)], baskets->item_count)]++;
        job_tick(owner, 2 * (size_t)list.length + 2);
    }
    for (uint32_t item = 0; item < baskets->item_count; item++)
        if (counts[item] >= min_count)
            counts[count++] = item;
    return (IdSpan){counts, count};
}

static void mine_pass(Worker *owner, const void *context, const PatternQuery *pattern, Sink sink)
{
    RuleEvaluator evaluator = *(const RuleEvaluator *)context;
    RuleQuery query = *evaluator.query;

    query.pattern = *pattern;
    query.pattern.max_length += pattern->max_length < UINT32_MAX;
    evaluator.query = &query;
    evaluator.sink = sink;
    search_antecedents(owner, &evaluator);
    top_k_finish(owner, evaluator.top);
}

void contrast_itemsets_mine(Worker *owner, const ItemView *baskets, const PatternQuery *pattern,
                            const Contrast *contrast, Sink sink)
{
    IdSpan items = labelled_items(owner, baskets, contrast, pattern->min_count);
    uint32_t label;
    RuleQuery query = {*pattern, contrast->filter, 1, &items, &(IdSpan){&label, 1}, true, true};
    RuleEvaluator evaluator = {view_restrict(owner, baskets, items, items), &query};
    SupportIndex *index = support_index_build(owner, &evaluator.baskets);

    label = support_index_add_label(owner, index, &evaluator.baskets, contrast->labelled,
                                    contrast->label_total);
    evaluator.index = index;
    mine_different(owner, pattern, sink, itemset_lister(baskets), mine_pass, &evaluator);
}
