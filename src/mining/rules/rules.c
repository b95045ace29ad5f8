/* Follows a plan for association rules. plan.c describes its routes. */
#include "mining/rules/judge.h"
#include "runtime/threads.h"

#define ITEMSETS_PER_RANGE 512

/* From this count down, each step multiplies the itemsets, so rounds take single steps. */
#define LOW_COUNT 6

/* The itemsets are numbered through all parts. */
static void split_stored(Worker *worker, void *argument, size_t begin, size_t end)
{
    RuleJudge *judge = argument;
    const StorePart *part = judge->store.parts;

    worker->job->steps_done += end - begin;
    for (size_t at = begin, left = end - begin; left > 0; left--, at++) {
        for (; at >= part->itemsets.count; part++)
            at -= part->itemsets.count;

        const StoredItemset *itemset = part->itemsets.data[at];
        if (itemset->length >= judge->query->pattern.min_length)
            split_itemset(worker, judge,
                          &(Finding){{itemset->items, itemset->length}, itemset->count});
    }
}

static void store_itemsets(Worker *owner, void *argument)
{
    RuleJudge *judge = argument;
    ItemsetQuery query = {.pattern = judge->query->pattern};

    query.pattern.min_length = 2;
    if (judge->query->consequent_in)
        query.any_of = *judge->query->consequent_in;
    itemsets_search(
        owner, &judge->baskets, &query,
        store_sink(owner, &judge->store, judge->baskets.item_count, judge->store_limit));
    store_index(owner, &judge->store);
}

static void split_as_found(Worker *owner, void *argument)
{
    RuleJudge *judge = argument;
    const RuleQuery *rules = judge->query;
    ItemsetQuery query = {.pattern = rules->pattern};

    judge_begin_attempt(owner, judge);
    query.pattern.min_length = MAX(query.pattern.min_length, 2);
    if (rules->consequent_in)
        query.any_of = *rules->consequent_in;
    if (rules->filter.rank_by == RANK_BY_COUNT)
        query.bound = top_k_bound(judge->top);
    itemsets_search(owner, &judge->baskets, &query, (Sink){split_itemset, judge, 0});
}

static void run_on_device(Worker *owner, RuleJudge *judge, double sink_seconds, WorkFunction search)
{
    run_on_best_device(owner,
                       itemsets_device_plan(owner->job, &judge->baskets, &judge->query->pattern,
                                            sink_seconds, search, judge));
}

static void store_on_device(Worker *owner, void *argument)
{
    run_on_device(owner, argument, STORING_SECONDS, store_itemsets);
}

static bool store_is_full(void *store)
{
    return ((ItemsetStore *)store)->is_full;
}

/* Stores the itemsets and offers their rules. Returns false if the itemsets are too many. */
static bool store_and_split(Worker *owner, RuleJudge *judge)
{
    MineStatus status =
        job_attempt(owner, store_on_device, judge, &(Trial){store_is_full, &judge->store});

    if (status == MINE_ABANDONED || status == MINE_MEMORY_LIMIT || status == MINE_RESULT_LIMIT)
        return false;
    if (status != MINE_OK)
        job_fail(owner, status, owner->job->detail);
    if (!finds_all_subsets(judge->query))
        judge->index = support_index_build(owner, &judge->baskets);
    judge_begin_attempt(owner, judge);
    job_begin_steps(owner->job, judge->store.count);
    parallel_for(owner, judge->store.count, ITEMSETS_PER_RANGE, split_stored, judge);
    return true;
}

/* Each round starts afresh. It leaves the judge a top k only if that is the result. */
static bool store_round(Worker *owner, void *context, Round round)
{
    RuleJudge *judge = context;
    RuleJudge own = *judge;
    RuleQuery query = *judge->query;
    MemoryMark mark = job_mark(owner);

    own.query = &query;
    query.pattern.min_count = (uint32_t)round.threshold;
    if (!store_and_split(owner, &own))
        return false;
    if (own.top->count < query.pattern.top_k && !round.is_last) {
        job_release(owner, mark);
        return true;
    }
    judge->top = own.top;
    return false;
}

/* Returns false if the route has had to give up. */
static bool follow_route(Worker *owner, RuleJudge *judge, RuleRoute route)
{
    plan_record(owner->job, CHOICE_RULES, route);
    if (route == RULES_STORED)
        return store_and_split(owner, judge);
    if (route == RULES_IN_ROUNDS) {
        uint32_t highest = largest_of(judge->baskets.item_counts, judge->baskets.item_count);

        search_in_rounds(owner,
                         (Descent){highest / 2, judge->query->pattern.min_count, 2, LOW_COUNT},
                         store_round, judge);
        return judge->top != NULL;
    }
    judge->index = support_index_build(owner, &judge->baskets);
    if (route == RULES_BOUNDED)
        search_antecedents(owner, judge);
    else
        run_on_device(owner, judge, SPLITTING_SECONDS, split_as_found);
    return true;
}

void rules_mine(Worker *owner, const ItemView *baskets, const RuleQuery *given, Sink sink)
{
    RuleQuery query = with_implied_lengths(*given);
    RuleJudge judge = {*baskets, &query, sink};

    if ((query.antecedent_in && query.antecedent_in->count == 0) ||
        query.max_consequent_length == 0)
        return;
    if (query.antecedent_in && query.consequent_in)
        judge.baskets = view_restrict(owner, baskets, *query.antecedent_in, *query.consequent_in);

    RulePlan plan = choose_rule_plan(owner->job, &judge);
    judge.store_limit = plan.store_limit;
    if (!follow_route(owner, &judge, plan.route))
        follow_route(owner, &judge, plan.fallback);
    top_k_finish(owner, judge.top);
}
