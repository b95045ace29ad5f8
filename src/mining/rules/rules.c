/*
 * Chooses among three ways to find rules. An unfiltered search needs the counts of all frequent
 * itemsets anyway, so it stores them and then splits each one. A search that filters items, ranks
 * by count or would not fit in memory splits each itemset as it is found, and counts subsets on
 * demand. Where the itemsets prove many and few can make a result, antecedents.h searches for the
 * rules themselves. A top k by count proves that in rounds, if its table is large and sparse.
 */
#include <math.h>

#include "mining/common/forced.h"
#include "mining/rules/antecedents.h"
#include "runtime/threads.h"

#define ITEMSETS_PER_RANGE 512

/* Roughly what an itemset takes either way, for the choice of device. */
#define STORING_SECONDS 50e-9
#define SPLITTING_SECONDS 2e-6

/*
 * Branch and bound passes over the data several times, which is worth it only from so many
 * itemsets.
 */
#define OCCURRENCES_PER_LISTED_ITEMSET 2
#define LONGER_CONSEQUENTS_COST 8
#define MOST_LISTED_ITEMSETS (2 * MEGABYTE)

/*
 * With so few baskets, ties decide a ranking by count, and only branch and bound can bound by them.
 */
#define FEW_BASKETS 1024

/* From this count down, each step multiplies the itemsets, so rounds take single steps. */
#define LOW_COUNT 6

void split_itemset(Worker *worker, void *context, const Finding *itemset)
{
    const uint32_t *items = itemset->ids.ids;
    uint32_t length = itemset->ids.count;
    const RuleJudge *judge = context;
    const RuleQuery *query = judge->query;
    uint32_t most = MIN(query->max_consequent_length, length - 1);
    uint32_t *picks =
        VECTOR_RESERVE(worker, &judge->scratch[worker->index].sides, 3 * (size_t)length);
    uint32_t *consequent = picks + length;
    uint32_t *antecedent = consequent + length;
    uint32_t picked = 0;

    /*
     * Consequents grow depth first: `next` is the position to add, and `picks` those added. If a
     * rule is not confident enough, none with a larger consequent is.
     */
    for (uint32_t next = 0; most > 0 && (next < length || picked > 0); next++) {
        if (next == length) {
            next = picks[--picked];
            continue;
        }
        if (query->max_consequent_length == 1
                ? !may_be_consequent(judge, (IdSpan){items + next, 1},
                                     judge_count(worker, judge, (IdSpan){items + next, 1}))
                : !side_allows(query->consequent_in, (IdSpan){items + next, 1}))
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
        if (judge_rule(worker, judge, &rule) && picked + 1 < most)
            picked++;
    }
}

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

/* Returns false if the itemsets are too many. */
static bool try_listing(Worker *owner, WorkFunction list, void *argument)
{
    MineStatus status = job_attempt(owner, list, argument, NULL);

    if (status != MINE_OK && status != MINE_MEMORY_LIMIT && status != MINE_RESULT_LIMIT)
        job_fail(owner, status, owner->job->detail);
    return status == MINE_OK;
}

static void split_store(Worker *owner, RuleJudge *judge)
{
    judge_begin_attempt(owner, judge);
    job_begin_steps(owner->job, judge->store.count);
    parallel_for(owner, judge->store.count, ITEMSETS_PER_RANGE, split_stored, judge);
}

typedef struct Round {
    RuleJudge judge;
    RuleQuery query;
    uint32_t lowest_count;
    bool has_too_few;
} Round;

/* A round with too few rules fails, which frees its itemsets. */
static void list_round(Worker *owner, void *argument)
{
    Round *round = argument;

    store_on_device(owner, &round->judge);
    split_store(owner, &round->judge);
    round->has_too_few = round->judge.top->count < round->query.pattern.top_k &&
                         round->query.pattern.min_count > round->lowest_count;
    if (round->has_too_few)
        job_fail(owner, MINE_RESULT_LIMIT, NULL);
}

/* Lowers the threshold until it has the top k. Returns NULL if the itemsets get too many. */
static TopK *list_in_rounds(Worker *owner, const RuleJudge *judge)
{
    Round round = {*judge, *judge->query, judge->query->pattern.min_count};
    uint32_t *count = &round.query.pattern.min_count;

    round.judge.query = &round.query;
    for (uint32_t item = 0; item < judge->baskets.item_count; item++)
        *count = MAX(*count, judge->baskets.item_counts[item]);
    do {
        *count = MAX(*count > LOW_COUNT ? *count - *count / 2 : *count - 1, round.lowest_count);
        round.has_too_few = false;
        if (try_listing(owner, list_round, &round))
            return round.judge.top;
    } while (round.has_too_few);
    return NULL;
}

/* A rule's lift is at most the inverse of its consequent's support. */
static bool lift_rules_out_many_consequents(const RuleJudge *judge)
{
    size_t ruled_out = 0;

    for (uint32_t item = 0; item < judge->baskets.item_count; item++) {
        uint32_t count = judge->baskets.item_counts[item];

        ruled_out +=
            count > 0 && !rule_passes(&judge->query->filter, flawless_counts(judge, count, count));
    }
    return 3 * ruled_out > judge->baskets.item_count;
}

/* Whether bounds can spare the search most itemsets. Pairs are few enough to be listed. */
static bool suits_branch_and_bound(const RuleJudge *judge)
{
    const RuleQuery *query = judge->query;
    bool is_ranked = query->pattern.top_k > 0 &&
                     (query->filter.rank_by != RANK_BY_COUNT || query->filter.min_lift > 1 ||
                      judge->baskets.dataset->count <= FEW_BASKETS);

    if (query->pattern.top_k > 0 && !is_ranked && query->max_consequent_length > 1)
        return false;
    return query->pattern.max_length > 2 &&
           (is_ranked || query->non_redundant || (query->antecedent_in && !query->consequent_in) ||
            lift_rules_out_many_consequents(judge));
}

/*
 * Longer consequents multiply the searches for antecedents, but also the subsets to count. Pairs
 * come cheap however large the table is, so MOST_LISTED_ITEMSETS is for longer itemsets alone.
 */
static StoreLimit work_worth_listing(const RuleJudge *judge, bool has_all_subsets)
{
    const RuleQuery *query = judge->query;
    size_t occurrences = view_count_sum(&judge->baskets);

    if (query->max_consequent_length > 1 && (has_all_subsets || query->pattern.top_k == 0))
        occurrences *= LONGER_CONSEQUENTS_COST;

    size_t pairs = MAX(occurrences / OCCURRENCES_PER_LISTED_ITEMSET, 1);
    double work = (double)MIN(pairs, MOST_LISTED_ITEMSETS);
    return (StoreLimit){work, work / (double)pairs, query->max_consequent_length};
}

/* Branch and bound would read such a table's baskets in random order, and miss the cache. */
static bool is_large_and_sparse(const ItemView *baskets)
{
    size_t occurrences = view_count_sum(baskets);

    return occurrences / OCCURRENCES_PER_LISTED_ITEMSET > MOST_LISTED_ITEMSETS &&
           occurrences < baskets->item_count * words_for(baskets->dataset->count);
}

RuleQuery with_implied_lengths(RuleQuery query)
{
    if (query.consequent_in)
        query.max_consequent_length = MIN(query.max_consequent_length, query.consequent_in->count);
    if (query.antecedent_in)
        query.pattern.max_length =
            (uint32_t)MIN(query.pattern.max_length,
                          (uint64_t)query.antecedent_in->count + query.max_consequent_length);
    return query;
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

    bool is_forced = forced_methods(owner->job)->bounds_rules;
    bool may_bound = is_forced || suits_branch_and_bound(&judge);
    bool is_cut_by_count = query.pattern.top_k > 0 && query.filter.rank_by == RANK_BY_COUNT;
    bool has_all_subsets = query.pattern.containing.count == 0 && !query.consequent_in;
    judge.store_limit = may_bound ? work_worth_listing(&judge, has_all_subsets)
                                  : (StoreLimit){INFINITY, 1, query.max_consequent_length};

    if (is_cut_by_count && may_bound && has_all_subsets &&
        (forced_methods(owner->job)->lists_rules_in_rounds || is_large_and_sparse(baskets))) {
        TopK *top = list_in_rounds(owner, &judge);

        if (top) {
            top_k_finish(owner, top);
            return;
        }
    }

    bool is_stored = !is_forced && !is_cut_by_count && (may_bound || has_all_subsets) &&
                     try_listing(owner, store_on_device, &judge);
    if (!is_stored || !has_all_subsets)
        judge.index = support_index_build(owner, &judge.baskets);
    if (is_stored)
        split_store(owner, &judge);
    else if (may_bound)
        search_antecedents(owner, &judge);
    else
        run_on_device(owner, &judge, SPLITTING_SECONDS, split_as_found);
    top_k_finish(owner, judge.top);
}
