/* Each rule is looked up in an index of the items that the rules name. */
#include "mining/rules/given_rules.h"

#include "containers/sort.h"
#include "mining/itemsets/support.h"

#include "runtime/threads.h"

#define RULES_PER_RANGE 64

/*
 * What each item is worth in each of its baskets, with repeated lines added up. An item's values
 * lie in the order of its baskets. The bits before a basket in the item's bitmap tell its place at
 * once.
 */
typedef struct ItemValues {
    const SupportIndex *index;
    InvertedIndex tids;
    int64_t *values;   /* beside tid-lists.lists */
    uint32_t **before; /* per item with a bitmap: how many bits lie before each word */
} ItemValues;

static uint32_t *count_bits_before(Worker *owner, const uint64_t *bitmap, size_t words)
{
    uint32_t *before = NEW(owner, uint32_t, words);

    for (uint32_t word = 0, count = 0; word < words; count += __builtin_popcountll(bitmap[word++]))
        before[word] = count;
    job_tick(owner, 2 * words);
    return before;
}

static ItemValues *item_values_build(Worker *owner, const ItemView *baskets,
                                     const SupportIndex *index, LineValues lines)
{
    const Dataset *dataset = baskets->dataset;
    InvertedIndex tids = view_invert(owner, baskets);
    ItemValues *values = NEW(owner, ItemValues, 1);
    uint32_t *places = NEW(owner, uint32_t, baskets->item_count);

    *values =
        (ItemValues){index, tids, NEW_ZEROED(owner, int64_t, tids.starts[baskets->item_count]),
                     NEW_ZEROED(owner, uint32_t *, baskets->item_count)};
    copy_ids(places, tids.starts, baskets->item_count);
    for (uint32_t basket = 0; basket < dataset->count; basket++) {
        IdList list = dataset_list(dataset, basket);

        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t item = baskets->item_of_id[list_id(list, i)];

            if (item == NO_ID)
                continue;
            places[item] += tids.lists[places[item]] != basket;
            values->values[places[item]] += line_value(lines, dataset_start(dataset, basket) + i);
        }
        job_tick(owner, 5 * (size_t)list.length + 2);
    }
    for (uint32_t item = 0; item < baskets->item_count; item++)
        if (support_bitmap(index, item))
            values->before[item] =
                count_bits_before(owner, support_bitmap(index, item), words_for(dataset->count));
    job_free(owner, places);
    return values;
}

/* The baskets must hold all of the items. */
static int64_t value_of_set(Worker *worker, const ItemValues *values, IdSpan items, IdSpan baskets)
{
    int64_t sum = 0;

    for (uint32_t i = 0; i < items.count; i++) {
        const uint64_t *bitmap = support_bitmap(values->index, items.ids[i]);
        const uint32_t *before = values->before[items.ids[i]];
        const int64_t *own = values->values + values->tids.starts[items.ids[i]];
        IdSpan tids = lists_holding(&values->tids, items.ids[i]);

        for (uint32_t at = 0; at < baskets.count; at++) {
            uint32_t word = baskets.ids[at] / WORD_BITS;
            uint64_t earlier = (1ULL << baskets.ids[at] % WORD_BITS) - 1;

            sum += own[bitmap ? before[word] + __builtin_popcountll(bitmap[word] & earlier)
                              : id_set_find(tids, baskets.ids[at])];
        }
        job_tick(worker, 5 * (size_t)baskets.count);
    }
    return sum;
}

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

static uint32_t count_tids(Worker *worker, const GivenRules *rules, IdSpan ids)
{
    IdSpan items = items_of(worker, rules, ids);

    return items.count > 0 ? support_count(worker, rules->index, items)
                           : (uint32_t)rules->baskets->dataset->count;
}

static IdSpan list_tids(Worker *worker, const GivenRules *rules, IdSpan items, IdVector *room)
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

        rule.antecedent_count = count_tids(worker, rules, rule.ids);
        rule.consequent_count = count_tids(worker, rules, rule.other_ids);
        if (rules->values) {
            IdSpan items = items_of(worker, rules, both);
            IdSpan tids = list_tids(worker, rules, items, rules->scratch[worker->index].baskets);

            value = value_of_set(worker, rules->values, items, tids);
            rule.count = tids.count;
            rule.payload = PAYLOAD(value);
        } else {
            rule.count = count_tids(worker, rules, both);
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
        IdSpan tids = list_tids(worker, rules, items_of(worker, rules, match.ids), &rooms[0]);
        IdSpan whole =
            list_tids(worker, rules, items_of(worker, rules, given_ids(rules->lists, 2 * index, 2)),
                      &rooms[1]);

        for (uint32_t at = 0, found = 0; at < tids.count; at++, found += basket.holds) {
            atomic_bool *is_matched = &rules->is_matched[tids.ids[at]];

            basket =
                (RuleMatch){tids.ids[at], found < whole.count && whole.ids[found] == tids.ids[at]};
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
