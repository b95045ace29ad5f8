/*
 * Splits frequent itemsets into rules. That needs the counts of their subsets. An unfiltered search
 * finds those anyway, so it stores all itemsets first. A search that filters, ranks by count or
 * would not fit in memory splits each itemset as it is found, and counts subsets on demand.
 */
#include "mining/rules/rules.h"

#include "mining/common/count_cache.h"
#include "runtime/threads.h"
#include "mining/rules/store.h"
#include "mining/itemsets/support.h"

#define ITEMSETS_PER_RANGE 512

/* Roughly what an itemset takes either way, for the choice of device. */
#define STORING_SECONDS 50e-9
#define SPLITTING_SECONDS 2e-6

typedef struct RuleScratch {
    CountCache cache;
    IdVector sides;
    IdVector subset;
} RuleScratch;

typedef struct RuleMining {
    ItemView baskets;
    const RuleQuery *query;
    Sink sink;

    /* Made anew for each attempt. */
    TopK *top;
    RuleScratch *scratch;
    ItemsetStore store;
    const StorePart *part;     /* the one that is being split */
    const SupportIndex *index; /* NULL if all itemsets are stored */
} RuleMining;

static uint32_t count_of_set(Worker *worker, const RuleMining *mining, IdSpan set)
{
    job_tick(worker, 50);
    if (set.count == 1)
        return mining->baskets.item_counts[set.ids[0]];
    if (!mining->index)
        return store_count(&mining->store, set.ids, set.count);

    uint32_t *count =
        count_cache_slot(worker, &mining->scratch[worker->index].cache, set.ids, set.count);
    if (*count == NO_ID)
        *count = support_count(worker, mining->index, set.ids, set.count);
    return *count;
}

/* Whether a part of the antecedent is at least as confident. `both` is room for its itemset. */
static bool beats_rule(Worker *worker, const RuleMining *mining, const Finding *rule, IdSpan part,
                       uint32_t *both)
{
    uint32_t length = 0;
    uint32_t taken = 0;

    for (uint32_t i = 0; i < part.count; i++) {
        while (taken < rule->other_ids.count && rule->other_ids.ids[taken] < part.ids[i])
            both[length++] = rule->other_ids.ids[taken++];
        both[length++] = part.ids[i];
    }
    while (taken < rule->other_ids.count)
        both[length++] = rule->other_ids.ids[taken++];
    return (uint64_t)count_of_set(worker, mining, (IdSpan){both, length}) *
               rule->antecedent_count >=
           (uint64_t)rule->count * count_of_set(worker, mining, part);
}

static bool is_redundant(Worker *worker, const RuleMining *mining, const Finding *rule)
{
    uint32_t length = rule->ids.count;
    uint32_t *picks = VECTOR_RESERVE(worker, &mining->scratch[worker->index].subset,
                                     3 * (size_t)length + rule->other_ids.count);
    uint32_t *part = picks + length;

    /* The nearest subsets are the likeliest to do as well. */
    for (uint32_t size = length - 1; size > 0; size--) {
        first_combination(picks, size);
        do {
            for (uint32_t i = 0; i < size; i++)
                part[i] = rule->ids.ids[picks[i]];
            if (beats_rule(worker, mining, rule, (IdSpan){part, size}, part + length))
                return true;
        } while (next_combination(picks, size, length));
    }
    return false;
}

static bool allows(const IdSpan *allowed, IdSpan items)
{
    for (uint32_t i = 0; allowed && i < items.count; i++)
        if (!id_set_has(*allowed, items.ids[i]))
            return false;
    return true;
}

/* Returns whether the rule is confident enough. If not, no larger consequent is. */
static bool try_rule(Worker *worker, const RuleMining *mining, Finding *rule)
{
    const RuleQuery *query = mining->query;
    size_t total = mining->baskets.dataset->count;

    rule->antecedent_count = count_of_set(worker, mining, rule->ids);
    if (rule_confidence(rule_counts(rule, total)) < query->filter.min_confidence)
        return false;
    if (!allows(query->antecedent_in, rule->ids))
        return true;
    rule->consequent_count = count_of_set(worker, mining, rule->other_ids);

    RuleCounts counts = rule_counts(rule, total);
    uint64_t score = rule_score(&query->filter, counts, rule->ids.count + rule->other_ids.count);
    if (rule_passes(&query->filter, counts) && score >= top_k_floor(mining->top) &&
        !(query->non_redundant && is_redundant(worker, mining, rule)))
        top_k_offer(worker, mining->top, score, rule);
    return true;
}

/* Tries each allowed part of an itemset as the consequent. */
static void split_itemset(Worker *worker, void *context, const Finding *itemset)
{
    const uint32_t *items = itemset->ids.ids;
    uint32_t length = itemset->ids.count;
    const RuleMining *mining = context;
    const RuleQuery *query = mining->query;
    uint32_t most = MIN(query->max_consequent_length, length - 1);
    uint32_t *picks =
        VECTOR_RESERVE(worker, &mining->scratch[worker->index].sides, 3 * (size_t)length);
    uint32_t *consequent = picks + length;
    uint32_t *antecedent = consequent + length;
    uint32_t picked = 0;

    /* Consequents grow depth first: `next` is the position to add, and `picks` those added. */
    for (uint32_t next = 0; most > 0 && (next < length || picked > 0); next++) {
        if (next == length) {
            next = picks[--picked];
            continue;
        }
        if (!allows(query->consequent_in, (IdSpan){items + next, 1}))
            continue;
        picks[picked] = next;
        consequent[picked] = items[next];
        for (uint32_t i = 0, skipped = 0; i < length; i++) {
            if (skipped <= picked && picks[skipped] == i)
                skipped++;
            else
                antecedent[i - skipped] = items[i];
        }

        Finding rule = {{antecedent, length - picked - 1},
                        itemset->count,
                        .other_ids = {consequent, picked + 1}};
        if (try_rule(worker, mining, &rule) && picked + 1 < most)
            picked++;
    }
}

static void split_stored(Worker *worker, void *argument, size_t begin, size_t end)
{
    const RuleMining *mining = argument;

    for (size_t i = begin; i < end; i++) {
        const StoredItemset *itemset = mining->part->itemsets.data[i];

        if (itemset->length >= mining->query->pattern.min_length)
            split_itemset(worker, argument,
                          &(Finding){{itemset->items, itemset->length}, itemset->count});
    }
    worker->job->steps_done += end - begin;
}

static void start_attempt(Worker *owner, RuleMining *mining)
{
    mining->top =
        top_k_create(owner, mining->query->pattern.top_k, pattern_tie_order, mining->sink);
    mining->scratch = NEW_PER_WORKER(owner, RuleScratch);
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
        query.bound = top_k_bound(mining->top);
    itemsets_search(owner, &mining->baskets, &query, (Sink){split_itemset, mining, 0});
}

static void run_on_device(Worker *owner, RuleMining *mining, double sink_seconds,
                          WorkFunction search)
{
    run_on_best_device(owner,
                       itemsets_device_plan(owner->job, &mining->baskets, &mining->query->pattern,
                                            sink_seconds, search, mining));
}

static void store_on_device(Worker *owner, void *argument)
{
    run_on_device(owner, argument, STORING_SECONDS, store_itemsets);
}

/* Returns false, having written no rule, if the query or the memory limit rules a store out. */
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
        mining->part = &mining->store.parts[i];
        parallel_for(owner, mining->part->itemsets.count, ITEMSETS_PER_RANGE, split_stored, mining);
    }
    return true;
}

/* With both sides restricted, no other item can be in a rule. */
static ItemView usable_items(Worker *owner, const ItemView *baskets, const RuleQuery *query)
{
    uint32_t *kept = new_id_map(owner, baskets->item_count);

    for (uint32_t item = 0; item < baskets->item_count; item++)
        if (id_set_has(*query->antecedent_in, item) || id_set_has(*query->consequent_in, item))
            kept[item] = item;
    return view_renumber(owner, baskets, kept, baskets->item_count);
}

void rules_mine(Worker *owner, const ItemView *baskets, const RuleQuery *query, Sink sink)
{
    RuleMining mining = {*baskets, query, sink};

    if ((query->antecedent_in && query->antecedent_in->count == 0) ||
        (query->consequent_in && query->consequent_in->count == 0))
        return;
    if (query->antecedent_in && query->consequent_in)
        mining.baskets = usable_items(owner, baskets, query);
    if (!mine_through_store(owner, &mining)) {
        mining.index = support_index_build(owner, &mining.baskets);
        run_on_device(owner, &mining, SPLITTING_SECONDS, split_as_found);
    }
    top_k_finish(owner, mining.top);
}
