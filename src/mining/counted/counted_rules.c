/* Stores the frequent itemsets with their sums, and lets the usual evaluator split them. */
#include "mining/counted/search.h"
#include "mining/rules/evaluator.h"
#include "runtime/threads.h"

#define ITEMSETS_PER_RANGE 512

typedef struct SumStore {
    SummedCounts summed;
    const Shards *shards;
    Dictionary sets; /* of two items or more */
    WordVector sums;
    RuleEvaluator evaluator;
} SumStore;

typedef struct RuleRounds {
    Shards shards;
    RuleQuery query;
} RuleRounds;

static IdSpan stored_set(const SumStore *store, size_t index)
{
    const StoredBytes *set = store->sets.strings.data[index];

    return (IdSpan){(const uint32_t *)set->bytes, (uint32_t)(set->size / sizeof(uint32_t))};
}

static uint64_t stored_sum(Worker *worker, const SummedCounts *summed, IdSpan set)
{
    const SumStore *store = (const SumStore *)summed;

    if (set.count == 1)
        return store->shards->item_counts[set.ids[0]];

    /* Only shards that contradict themselves make a subset rarer than its set. */
    uint32_t index = dictionary_find_string(&store->sets, set.ids, set.count * sizeof *set.ids);
    require_sound_chunk(worker, index != NO_ID && store->sums.data[index] > 0);
    return store->sums.data[index];
}

static void keep_itemset(Worker *owner, void *context, const Finding *itemset)
{
    SumStore *store = context;

    dictionary_add_string(owner, &store->sets, itemset->ids.ids,
                          itemset->ids.count * sizeof(uint32_t));
    VECTOR_PUSH(owner, &store->sums, itemset->count);
}

static IdSpan uncounted_set(Worker *owner, const void *context, size_t index, IdVector *room)
{
    const SumStore *store = context;

    (void)owner;
    (void)room;
    return stored_set(store, store->sums.count + index);
}

/*
 * A rule needs the counts of its sides, but the search has left out the subsets that lack a
 * required item. They are added here, and the loop goes on over those that it adds. Then the shards
 * count them.
 */
static void add_subsets(Worker *owner, SumStore *store, IdSpan required)
{
    IdVector room = {0};

    for (size_t index = 0; required.count > 0 && index < store->sets.count; index++) {
        IdSpan set = stored_set(store, index);
        uint32_t *subset = VECTOR_RESERVE(owner, &room, set.count);

        for (uint32_t i = 0; set.count > 2 && i < set.count; i++) {
            if (!id_set_has(required, set.ids[i]))
                continue;
            copy_ids(copy_ids(subset, set.ids, i), set.ids + i + 1, set.count - i - 1);
            dictionary_add_string(owner, &store->sets, subset, (set.count - 1) * sizeof *subset);
        }
        job_tick(owner, 50 * (size_t)set.count);
    }

    size_t added = store->sets.count - store->sums.count;
    uint64_t *sums = count_lists(owner, store->shards, added, uncounted_set, store);
    memcpy(VECTOR_EXTEND(owner, &store->sums, added), sums, added * sizeof *sums);
    job_free(owner, sums);
    job_free(owner, room.data);
}

static void split_range(Worker *worker, void *argument, size_t index, size_t end)
{
    SumStore *store = argument;

    for (; index < end; index++)
        if (stored_set(store, index).count >= store->evaluator.query->pattern.min_length)
            split_itemset(worker, &store->evaluator,
                          &(Finding){stored_set(store, index), store->sums.data[index]});
}

static void rule_round(Worker *owner, const void *context, uint64_t least, TopK *top)
{
    const RuleRounds *rounds = context;
    PatternQuery itemsets = rounds->query.pattern;
    SumStore store = {{rounds->shards.total, stored_sum}, &rounds->shards};

    itemsets.min_length = 2;
    search_itemsets(owner, &rounds->shards, &itemsets, least,
                    top_k_create(owner, 0, NULL, (Sink){keep_itemset, &store}));

    size_t found = store.sums.count;
    add_subsets(owner, &store, itemsets.containing);
    store.evaluator = (RuleEvaluator){.query = &rounds->query,
                                      .summed = &store.summed,
                                      .top = top,
                                      .scratch = NEW_PER_WORKER(owner, EvaluatorScratch)};
    parallel_for(owner, found, ITEMSETS_PER_RANGE, split_range, &store);
    dictionary_free(owner, &store.sets);
    job_free(owner, store.sums.data);
}

void counted_rules_mine(Worker *owner, const CountedSource *counted, const RuleQuery *query,
                        Sink sink)
{
    RuleRounds rounds = {counted->shards, with_implied_lengths(*query)};

    job_name_algorithm(owner, "frontier expansion");
    if (rounds.query.max_consequent_length > 0)
        counted_search(owner,
                       (CountedRounds){counted, query->pattern.top_k, rule_round, &rounds, sink},
                       query->filter.rank_by == RANK_BY_COUNT);
}
