/* Each rule is looked up in an index of the items that the rules name. */
#include "mining/rules/given_rules.h"

#include "containers/sort.h"
#include "mining/itemsets/support.h"
#include "mining/rules/item_values.h"
#include "runtime/threads.h"

#define RULES_PER_RANGE 64

typedef struct RuleScratch {
    _Alignas(CACHE_LINE) IdVector items;
    IdVector baskets[2];

} RuleScratch;

typedef struct GivenRules {
    const ItemView *baskets;
    const GivenLists *lists;
    Sink sink;
    const SupportIndex *index;
    RuleScratch *scratch; /* per worker */
    const ItemValues *values;
    atomic_bool *is_matched;
} GivenRules;

/* The set lasts until the next call. */
static IdSpan items_of(Worker *worker, const GivenRules *rules, IdSpan ids)
{
    return given_set(worker, (IdList){ids.ids, ids.count, true}, rules->lists->item_of_id,
                     &rules->scratch[worker->index].items);
}

static uint32_t count_holders(Worker *worker, const GivenRules *rules, IdSpan ids)
{
    IdSpan items = items_of(worker, rules, ids);

    return items.count > 0 ? support_count(worker, rules->index, items)
                           : (uint32_t)rules->baskets->dataset->count;
}

static IdSpan list_holders(Worker *worker, const GivenRules *rules, IdSpan items, IdVector *room)
{
    const uint32_t *counts = rules->baskets->item_counts;
    uint32_t most = items.count > 0 ? counts[rarest_item(counts, items)]
                                    : (uint32_t)rules->baskets->dataset->count;
    uint32_t *baskets = VECTOR_RESERVE(worker, room, most);

    if (items.count > 0)
        return (IdSpan){baskets, support_list(worker, rules->index, items, baskets)};
    fill_with_indexes(baskets, most);
    return (IdSpan){baskets, most};
}

static void count_range(Worker *worker, void *argument, size_t index, size_t end)
{
    const GivenRules *rules = argument;

    for (; index < end; index++) {
        Finding rule = {given_ids(rules->lists, 2 * index, 1),
                        .other_ids = given_ids(rules->lists, 2 * index + 1, 1)};
        IdSpan both = given_ids(rules->lists, 2 * index, 2);
        ValuePayload value;

        rule.antecedent_count = count_holders(worker, rules, rule.ids);
        rule.consequent_count = count_holders(worker, rules, rule.other_ids);
        if (rules->values) {
            IdSpan items = items_of(worker, rules, both);
            IdSpan holders =
                list_holders(worker, rules, items, rules->scratch[worker->index].baskets);

            value = value_of_set(worker, rules->values, items, holders);
            rule.count = holders.count;
            rule.payload = PAYLOAD(value);
        } else {
            rule.count = count_holders(worker, rules, both);
        }
        sink_put(worker, rules->sink, &rule);
    }
    job_step_done(worker->job);
}

static void match_range(Worker *worker, void *argument, size_t index, size_t end)
{
    const GivenRules *rules = argument;
    IdVector *rooms = rules->scratch[worker->index].baskets;

    for (; index < end; index++) {
        RuleMatch basket;
        Finding match = {given_ids(rules->lists, 2 * index, 1),
                         .other_ids = given_ids(rules->lists, 2 * index + 1, 1),
                         .payload = PAYLOAD(basket)};
        IdSpan holders = list_holders(worker, rules, items_of(worker, rules, match.ids), &rooms[0]);
        IdSpan whole =
            list_holders(worker, rules,
                         items_of(worker, rules, given_ids(rules->lists, 2 * index, 2)), &rooms[1]);

        for (uint32_t at = 0, found = 0; at < holders.count; at++, found += basket.holds) {
            atomic_bool *is_matched = &rules->is_matched[holders.ids[at]];

            basket = (RuleMatch){holders.ids[at],
                                 found < whole.count && whole.ids[found] == holders.ids[at]};
            if (!atomic_load_explicit(is_matched, memory_order_relaxed))
                atomic_store_explicit(is_matched, true, memory_order_relaxed);
            sink_put(worker, rules->sink, &match);
            job_tick(worker, 20);
        }
    }
    job_step_done(worker->job);
}

static GivenRules index_rules(Worker *owner, const ItemView *baskets, const GivenLists *lists,
                              Sink sink)
{
    job_name_algorithm(owner, "intersection, on the CPU alone");
    job_begin_steps(owner->job, divide_up(lists->count / 2, RULES_PER_RANGE));
    return (GivenRules){baskets, lists, sink, support_index_build(owner, baskets),
                        NEW_PER_WORKER(owner, RuleScratch)};
}

void rules_count(Worker *owner, const ItemView *baskets, const GivenLists *lists,
                 const LineValues *values, Sink sink)
{
    GivenRules rules = index_rules(owner, baskets, lists, sink);

    if (values)
        rules.values = item_values_build(owner, baskets, rules.index, *values);
    parallel_for(owner, lists->count / 2, RULES_PER_RANGE, count_range, &rules);
}

atomic_bool *rules_match(Worker *owner, const ItemView *baskets, const GivenLists *lists, Sink sink)
{
    GivenRules rules = index_rules(owner, baskets, lists, sink);

    rules.is_matched = NEW_ZEROED(owner, atomic_bool, baskets->dataset->count);
    parallel_for(owner, lists->count / 2, RULES_PER_RANGE, match_range, &rules);
    return rules.is_matched;
}
