/* Follows a plan for association rules. plan.c describes its routes. */
#include <math.h>

#include "mining/rules/evaluator.h"
#include "runtime/threads.h"

#define ITEMSETS_PER_RANGE 512

/* Storing this many itemsets for each occurrence takes about as long as passing over the data. */
#define ITEMSETS_WORTH_A_PASS 0.125

/* The itemsets are numbered through all parts. */
static void split_stored(Worker *worker, void *argument, size_t begin, size_t end)
{
    RuleEvaluator *evaluator = argument;
    const StorePart *part = evaluator->store.parts;

    worker->job->steps_done += end - begin;
    for (size_t at = begin, left = end - begin; left > 0; left--, at++) {
        for (; at >= part->itemsets.count; part++)
            at -= part->itemsets.count;

        const StoredItemset *itemset = part->itemsets.data[at];
        if (itemset->length >= evaluator->query->pattern.min_length)
            split_itemset(worker, evaluator,
                          &(Finding){{itemset->items, itemset->length}, itemset->count});
    }
}

/* An itemset without any allowed consequent gives no rule, so the search can skip it. */
static ItemsetQuery itemsets_of_rules(const RuleQuery *rules)
{
    ItemsetQuery query = {.pattern = rules->pattern};

    if (rules->consequent_in && query.pattern.containing_any.count == 0)
        query.pattern.containing_any = *rules->consequent_in;
    return query;
}

/* One attempt to store all frequent itemsets of two or more items. */
static void store_itemsets(Worker *owner, void *argument)
{
    RuleEvaluator *evaluator = argument;
    ItemsetQuery query = itemsets_of_rules(evaluator->query);

    query.pattern.min_length = 2;
    itemsets_search(owner, &evaluator->baskets, &query,
                    store_sink(owner, &evaluator->store, evaluator->baskets.item_count,
                               evaluator->store_limit));
    store_index(owner, &evaluator->store);
}

/* It has the limit of a store, though it keeps nothing. */
static void split_within_limit(Worker *worker, void *context, const Finding *itemset)
{
    RuleEvaluator *evaluator = context;

    if (itemset->ids.count > 2 && (double)++evaluator->scratch[worker->index].streamed >
                                      evaluator->store_limit.work_per_thread)
        evaluator->store.is_full = true;
    split_itemset(worker, evaluator, itemset);
}

/* One attempt of the streamed route. */
static void split_as_found(Worker *owner, void *argument)
{
    RuleEvaluator *evaluator = argument;
    const RuleQuery *rules = evaluator->query;
    ItemsetQuery query = itemsets_of_rules(rules);

    evaluator_begin_attempt(owner, evaluator);
    query.pattern.min_length = MAX(query.pattern.min_length, 2);
    if (rules->filter.rank_by == RANK_BY_COUNT)
        query.bound = top_k_bound(evaluator->top);
    itemsets_search(owner, &evaluator->baskets, &query, (Sink){split_within_limit, evaluator, 0});
}

/* `sink_seconds` is what the CPU spends on each itemset, whichever device has found it. */
static void run_on_device(Worker *owner, RuleEvaluator *evaluator, double sink_seconds,
                          WorkFunction search)
{
    run_on_best_device(owner, itemsets_device_plan(owner->job, &evaluator->baskets,
                                                   &evaluator->query->pattern, sink_seconds, search,
                                                   evaluator));
}

static void store_on_device(Worker *owner, void *argument)
{
    run_on_device(owner, argument, STORING_SECONDS, store_itemsets);
}

static void stream_on_device(Worker *owner, void *argument)
{
    run_on_device(owner, argument, SPLITTING_SECONDS, split_as_found);
}

static bool store_is_full(void *store)
{
    return ((ItemsetStore *)store)->is_full;
}

/* Stores the itemsets and offers their rules. Returns false if the itemsets are too many. */
static bool store_and_split(Worker *owner, RuleEvaluator *evaluator)
{
    MineStatus status =
        job_attempt(owner, store_on_device, evaluator, &(Trial){store_is_full, &evaluator->store});

    if (status == MINE_ABANDONED || status == MINE_MEMORY_LIMIT || status == MINE_RESULT_LIMIT)
        return false;
    if (status != MINE_OK)
        job_fail(owner, status, owner->job->detail);
    if (!finds_all_subsets(evaluator->query))
        evaluator->index = support_index_build(owner, &evaluator->baskets);
    evaluator_begin_attempt(owner, evaluator);
    job_begin_steps(owner->job, evaluator->store.count);
    parallel_for(owner, evaluator->store.count, ITEMSETS_PER_RANGE, split_stored, evaluator);
    return true;
}

typedef struct StoredRounds {
    RuleEvaluator *evaluator;
    uint64_t too_low; /* a threshold at which the store got full, or 0 */
} StoredRounds;

/*
 * Once most occurrences are of frequent items, each round costs a pass over the data, however few
 * itemsets it finds. Then the next aims at as many as are worth a pass, and at least twice as many.
 * In sparse baskets they grow with about the cube of the step.
 */
static uint64_t next_threshold(const ItemView *baskets, uint64_t threshold, size_t itemsets)
{
    double all = (double)view_count_sum(baskets);
    double frequent = 0;

    for (size_t item = 0; item < baskets->item_count; item++)
        frequent += baskets->item_counts[item] >= threshold ? baskets->item_counts[item] : 0;

    double growth = MAX(ITEMSETS_WORTH_A_PASS * all / (double)(itemsets + 1), 2);
    return (uint64_t)((double)threshold / (frequent < all / 2 ? 4 : MIN(cbrt(growth), 16)));
}

/* Each round starts afresh. It leaves the evaluator a top k only if that is the result. */
static bool store_round(Worker *owner, void *context, Round round)
{
    StoredRounds *rounds = context;
    RuleEvaluator *evaluator = rounds->evaluator;
    RuleEvaluator own = *evaluator;
    RuleQuery query = *evaluator->query;
    MemoryMark mark = job_mark(owner);

    own.query = &query;
    query.pattern.min_count = (uint32_t)round.threshold;
    if (!store_and_split(owner, &own)) {
        /* After one step too far, a shorter one is tried. */
        bool is_first_failure = rounds->too_low == 0;

        rounds->too_low = round.threshold;
        *round.next = (uint64_t)sqrt((double)round.threshold * evaluator->too_high);
        return is_first_failure && *round.next > round.threshold;
    }
    if (own.top->count == query.pattern.top_k || round.is_last) {
        evaluator->top = own.top;
        return false;
    }
    evaluator->too_high = (uint32_t)round.threshold;
    *round.next =
        MAX(next_threshold(&own.baskets, round.threshold, own.store.count), rounds->too_low + 1);
    job_release(owner, mark);
    return *round.next < round.threshold;
}

/* Returns false if the route has had to give up. */
static bool follow_route(Worker *owner, RuleEvaluator *evaluator, RuleRoute route)
{
    plan_record(owner->job, CHOICE_RULES, route);
    if (route == RULES_STORED)
        return store_and_split(owner, evaluator);
    if (route == RULES_IN_ROUNDS) {
        uint32_t highest =
            largest_of(evaluator->baskets.item_counts, evaluator->baskets.item_count);

        search_in_rounds(owner, (Descent){highest / 2, evaluator->query->pattern.min_count, 2},
                         store_round, &(StoredRounds){evaluator});
        return evaluator->top != NULL;
    }
    if (!evaluator->index)
        evaluator->index = support_index_build(owner, &evaluator->baskets);
    if (route == RULES_BOUNDED) {
        search_antecedents(owner, evaluator);
        return true;
    }
    evaluator->store.is_full = false;

    MineStatus status =
        job_attempt(owner, stream_on_device, evaluator, &(Trial){store_is_full, &evaluator->store});
    if (status != MINE_OK && status != MINE_ABANDONED)
        job_fail(owner, status, owner->job->detail);
    return status == MINE_OK;
}

static void mine_pass(Worker *owner, const void *context, const PatternQuery *pattern, Sink sink)
{
    RuleEvaluator evaluator = *(const RuleEvaluator *)context;
    RuleQuery query = *evaluator.query;

    query.pattern = *pattern;
    evaluator.query = &query;
    evaluator.sink = sink;

    RulePlan plan = choose_rule_plan(owner->job, &evaluator);
    evaluator.store_limit = plan.store_limit;
    if (!follow_route(owner, &evaluator, plan.route)) {
        evaluator.store_limit.work_per_thread = INFINITY;
        follow_route(owner, &evaluator, plan.fallback);
    }
    top_k_finish(owner, evaluator.top);
}

void rules_mine(Worker *owner, const ItemView *baskets, const RuleQuery *given, Sink sink)
{
    RuleQuery query = with_implied_lengths(*given);
    RuleEvaluator evaluator = {*baskets, &query};

    if ((query.antecedent_in && query.antecedent_in->count == 0) ||
        query.max_consequent_length == 0)
        return;
    if (query.antecedent_in && query.consequent_in)
        evaluator.baskets =
            view_restrict(owner, baskets, *query.antecedent_in, *query.consequent_in);
    mine_different(owner, &query.pattern, sink, rule_lister(baskets), mine_pass, &evaluator);
}
