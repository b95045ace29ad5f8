/*
 * Splits frequent itemsets into rules. That needs the counts of their subsets. An unfiltered search
 * finds those anyway, so it stores all itemsets first. A search that filters, ranks by count or
 * would not fit in memory splits each itemset as it is found, and counts subsets on demand.
 */
#include "itemsets/rules.h"

#include "base/count_cache.h"
#include "base/pool.h"
#include "itemsets/store.h"
#include "itemsets/support.h"

#define ITEMSETS_PER_RANGE 512

/* Roughly what an itemset takes either way, for the choice of device. */
#define STORING_SECONDS 50e-9
#define SPLITTING_SECONDS 2e-6

typedef struct RuleDesk {
    CountCache cache;
    IdVector sides;
    IdVector subset;
    IdVector ranked;
} RuleDesk;

typedef struct RuleMining {
    Baskets baskets;
    const RuleQuery *query;
    RuleFunction emit;
    void *context;

    TopK *top;
    RuleDesk *desks;
    ItemsetStore store;
    const StoreShelf *shelf;   /* the one that is being split */
    const SupportIndex *index; /* NULL if all itemsets are stored */
} RuleMining;

static uint32_t count_of_set(Worker *worker, const RuleMining *mining, IdSet set)
{
    job_tick(worker, 50);
    if (set.count == 1)
        return mining->baskets.item_counts[set.ids[0]];
    if (!mining->index)
        return store_count(&mining->store, set.ids, set.count);

    uint32_t *count =
        count_cache_slot(worker, &mining->desks[worker->index].cache, set.ids, set.count);
    if (*count == NO_ID)
        *count = support_count(worker, mining->index, set.ids, set.count);
    return *count;
}

static bool beats_rule(Worker *worker, const RuleMining *mining, const Rule *rule, IdSet part,
                       uint32_t *both)
{
    uint32_t length = 0;
    uint32_t taken = 0;

    for (uint32_t i = 0; i < part.count; i++) {
        while (taken < rule->consequent.count && rule->consequent.ids[taken] < part.ids[i])
            both[length++] = rule->consequent.ids[taken++];
        both[length++] = part.ids[i];
    }
    while (taken < rule->consequent.count)
        both[length++] = rule->consequent.ids[taken++];
    return (uint64_t)count_of_set(worker, mining, (IdSet){both, length}) *
               rule->counts.antecedent >=
           (uint64_t)rule->counts.both * count_of_set(worker, mining, part);
}

static bool is_redundant(Worker *worker, const RuleMining *mining, const Rule *rule)
{
    uint32_t length = rule->antecedent.count;
    uint32_t *picks = VECTOR_RESERVE(worker, &mining->desks[worker->index].subset,
                                     3 * (size_t)length + rule->consequent.count);
    uint32_t *part = picks + length;

    /* The nearest subsets are the likeliest to do as well. */
    for (uint32_t size = length - 1; size > 0; size--) {
        first_combination(picks, size);
        do {
            for (uint32_t i = 0; i < size; i++)
                part[i] = rule->antecedent.ids[picks[i]];
            if (beats_rule(worker, mining, rule, (IdSet){part, size}, part + length))
                return true;
        } while (next_combination(picks, size, length));
    }
    return false;
}

/* The words sort as ties are broken. A 0 ends the antecedent, whose items are stored plus 1. */
static void offer_rule(Worker *worker, const RuleMining *mining, const Rule *rule, uint64_t score)
{
    uint32_t length = rule->antecedent.count + rule->consequent.count;
    uint32_t *words = VECTOR_RESERVE(worker, &mining->desks[worker->index].ranked, length + 5);
    uint32_t *at = words;

    *at++ = ~rule->counts.both;
    *at++ = length;
    for (uint32_t i = 0; i < rule->antecedent.count; i++)
        *at++ = rule->antecedent.ids[i] + 1;
    *at++ = 0;
    at = copy_ids(at, rule->consequent.ids, rule->consequent.count);
    *at++ = rule->counts.antecedent;
    *at = rule->counts.consequent;
    top_k_offer(worker, mining->top, score, words, length + 5);
}

static void emit_ranked(Worker *owner, const RuleMining *mining, Ranked *ranked)
{
    uint32_t length = ranked->words[1];
    uint32_t *items = ranked->words + 2;
    uint32_t split = 0;

    for (; items[split] > 0; split++)
        items[split]--;
    mining->emit(owner, mining->context,
                 &(Rule){{items, split},
                         {items + split + 1, length - split},
                         {~ranked->words[0], items[length + 1], items[length + 2],
                          (uint32_t)mining->baskets.count}});
}

static bool allows(const IdSet *allowed, IdSet items)
{
    for (uint32_t i = 0; allowed && i < items.count; i++)
        if (!id_set_has(*allowed, items.ids[i]))
            return false;
    return true;
}

/* Returns whether the rule is confident enough. If not, no larger consequent is. */
static bool try_rule(Worker *worker, const RuleMining *mining, Rule *rule)
{
    const RuleQuery *query = mining->query;

    rule->counts.antecedent = count_of_set(worker, mining, rule->antecedent);
    if (rule_confidence(rule->counts) < query->filter.min_confidence)
        return false;
    if (!allows(query->antecedent_in, rule->antecedent))
        return true;
    rule->counts.consequent = count_of_set(worker, mining, rule->consequent);

    uint64_t score = mining->top ? rule_score(&query->filter, rule->counts,
                                              rule->antecedent.count + rule->consequent.count)
                                 : 0;
    if (!rule_passes(&query->filter, rule->counts) || score < top_k_floor(mining->top) ||
        (query->non_redundant && is_redundant(worker, mining, rule)))
        return true;
    if (mining->top)
        offer_rule(worker, mining, rule, score);
    else
        mining->emit(worker, mining->context, rule);
    return true;
}

static void split_itemset(Worker *worker, void *context, const uint32_t *items, uint32_t length,
                          uint32_t count)
{
    const RuleMining *mining = context;
    const RuleQuery *query = mining->query;
    uint32_t most = MIN(query->max_consequent_length, length - 1);
    uint32_t *picks =
        VECTOR_RESERVE(worker, &mining->desks[worker->index].sides, 3 * (size_t)length);
    uint32_t *consequent = picks + length;
    uint32_t *antecedent = consequent + length;
    uint32_t picked = 0;

    /* Consequents grow depth first: `next` is the position to add, and `picks` those added. */
    for (uint32_t next = 0; most > 0 && (next < length || picked > 0); next++) {
        if (next == length) {
            next = picks[--picked];
            continue;
        }
        if (!allows(query->consequent_in, (IdSet){items + next, 1}))
            continue;
        picks[picked] = next;
        consequent[picked] = items[next];
        for (uint32_t i = 0, skipped = 0; i < length; i++) {
            if (skipped <= picked && picks[skipped] == i)
                skipped++;
            else
                antecedent[i - skipped] = items[i];
        }

        Rule rule = {{antecedent, length - picked - 1},
                     {consequent, picked + 1},
                     {.both = count, .total = (uint32_t)mining->baskets.count}};
        if (try_rule(worker, mining, &rule) && picked + 1 < most)
            picked++;
    }
}

static void split_stored(Worker *worker, void *argument, size_t begin, size_t end)
{
    const RuleMining *mining = argument;

    for (size_t i = begin; i < end; i++) {
        const StoredItemset *itemset = mining->shelf->itemsets.data[i];

        if (itemset->length >= mining->query->pattern.min_length)
            split_itemset(worker, argument, itemset->items, itemset->length, itemset->count);
    }
    worker->job->steps_done += end - begin;
}

static void start_attempt(Worker *owner, RuleMining *mining)
{
    uint64_t top_k = mining->query->pattern.top_k;

    mining->top = top_k > 0 ? top_k_create(owner, top_k) : NULL;
    mining->desks = NEW_PER_WORKER(owner, RuleDesk);
}

static void store_itemsets(Worker *owner, void *argument)
{
    RuleMining *mining = argument;
    ItemsetQuery query = {.pattern = mining->query->pattern};

    query.pattern.min_length = 2;
    itemsets_search(owner, &mining->baskets, &query, store_sink(owner, &mining->store));
    store_index(owner, &mining->store);
}

static void split_as_found(Worker *owner, void *argument)
{
    RuleMining *mining = argument;
    const RuleQuery *rules = mining->query;
    ItemsetQuery query = {.pattern = rules->pattern};

    start_attempt(owner, mining);
    query.pattern.min_length = MAX(query.pattern.min_length, 2);
    if (rules->consequent_in)
        query.any_of = *rules->consequent_in;
    if (rules->filter.rank_by == RANK_BY_COUNT)
        query.bound = mining->top;
    itemsets_search(owner, &mining->baskets, &query, (ItemsetSink){split_itemset, mining, 0});
}

static void run_on_device(Worker *owner, RuleMining *mining, double sink_seconds,
                          WorkFunction search)
{
    run_on_best_device(owner, itemsets_device_plan(&mining->baskets, &mining->query->pattern,
                                                   sink_seconds, search, mining));
}

static void store_on_device(Worker *owner, void *argument)
{
    run_on_device(owner, argument, STORING_SECONDS, store_itemsets);
}

static bool mine_through_store(Worker *owner, RuleMining *mining)
{
    const RuleQuery *query = mining->query;

    if (query->pattern.containing.count > 0 || query->consequent_in ||
        (query->pattern.top_k > 0 && query->filter.rank_by == RANK_BY_COUNT))
        return false;

    MineStatus status = job_attempt(owner, store_on_device, mining, NULL);
    if (status == MINE_MEMORY_LIMIT || status == MINE_RESULT_LIMIT)
        return false;
    if (status != MINE_OK)
        job_fail(owner, status, owner->job->detail);
    start_attempt(owner, mining);
    job_begin_steps(owner->job, mining->store.count);
    for (int i = 0; i < owner->job->threads; i++) {
        mining->shelf = &mining->store.shelves[i];
        parallel_for(owner, mining->shelf->itemsets.count, ITEMSETS_PER_RANGE, split_stored,
                     mining);
    }
    return true;
}

/* With both sides restricted, no other item can be in a rule. */
static void drop_unusable_items(Worker *owner, Baskets *baskets, IdSet antecedents,
                                IdSet consequents)
{
    uint32_t *item_of_id = new_id_map(owner, baskets->id_count);
    uint32_t *counts = NEW_ZEROED(owner, uint32_t, baskets->item_count);

    for (size_t id = 0; id < baskets->id_count; id++) {
        uint32_t item = baskets->item_of_id[id];

        if (id_set_has(antecedents, item) || id_set_has(consequents, item)) {
            item_of_id[id] = item;
            counts[item] = baskets->item_counts[item];
        }
    }
    baskets->item_of_id = item_of_id;
    baskets->item_counts = counts;
}

void rules_mine(Worker *owner, const Baskets *baskets, const RuleQuery *query, RuleFunction emit,
                void *context)
{
    RuleMining mining = {.baskets = *baskets, .query = query, .emit = emit, .context = context};

    if ((query->antecedent_in && query->antecedent_in->count == 0) ||
        (query->consequent_in && query->consequent_in->count == 0))
        return;
    if (query->antecedent_in && query->consequent_in)
        drop_unusable_items(owner, &mining.baskets, *query->antecedent_in, *query->consequent_in);
    if (!mine_through_store(owner, &mining)) {
        mining.index = support_index_build(owner, &mining.baskets);
        run_on_device(owner, &mining, SPLITTING_SECONDS, split_as_found);
    }
    if (!mining.top)
        return;
    top_k_finish(owner, mining.top);
    for (size_t i = 0; i < mining.top->count; i++)
        emit_ranked(owner, &mining, mining.top->heap[i]);
}
