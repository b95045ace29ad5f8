/*
 * Runs the search for antecedents: orders its items, and goes through the consequents. Only good
 * rules make its bound cut anything, so a top k is sought in rounds, by count or by length.
 */
#include "containers/sort.h"
#include "mining/rules/antecedent_search.h"

static const uint64_t *baskets_with_any(Worker *owner, const ItemView *view)
{
    uint64_t *bits = NEW_ZEROED(owner, uint64_t, words_for(view->dataset->count));

    for (size_t basket = 0; basket < view->dataset->count; basket++) {
        IdList list = dataset_list(view->dataset, basket);
        uint32_t at = 0;

        while (at < list.length && view->item_of_id[list_id(list, at)] == NO_ID)
            at++;
        if (at < list.length)
            set_bit(bits, basket);
        job_tick(owner, at + 3);
    }
    return bits;
}

/* Numbers the items that an antecedent may gain, from the most frequent on. */
static void order_columns(Worker *owner, AntecedentSearch *search)
{
    const RuleEvaluator *evaluator = search->evaluator;
    const ItemView *baskets = &evaluator->baskets;
    uint32_t *in_order = NEW(owner, uint32_t, baskets->item_count);
    uint64_t *keys = NEW(owner, uint64_t, baskets->item_count);
    uint32_t *column_of_item = new_id_map(owner, baskets->item_count);
    AntecedentNode *all = &search->all_baskets;
    uint32_t count = 0;

    for (uint32_t item = 0; item < baskets->item_count; item++) {
        if (baskets->item_counts[item] < search->query->min_count ||
            id_set_has(search->query->containing, item) ||
            !side_allows(evaluator->query->antecedent_in, (IdSpan){&item, 1}))
            continue;
        in_order[count] = item;
        keys[count++] = with_count(item, baskets->item_counts[item]);
    }
    sort_words(owner, keys, count);
    search->items_in_order = (IdSpan){in_order, count};
    search->items = NEW(owner, uint32_t, count);
    *all = (AntecedentNode){.columns = NEW(owner, uint32_t, count),
                            .bitmaps = NEW(owner, const uint64_t *, count),
                            .words = words_for(baskets->dataset->count)};
    for (uint32_t column = 0; column < count; column++) {
        uint32_t item = search->items[column] = (uint32_t)keys[column];

        column_of_item[item] = all->columns[column] = column;
        all->bitmaps[column] = support_bitmap(evaluator->index, item);
        all->candidate_count += all->bitmaps[column] != NULL;
    }
    search->columns = view_renumber(owner, baskets, column_of_item, count);
    if (evaluator->query->antecedent_in)
        search->has_column = baskets_with_any(owner, &search->columns);
    job_free(owner, column_of_item);
    job_free(owner, keys);
}

/* Those with the best prospects come first: rare ones for lift, else frequent ones. */
static IdSpan order_consequents(Worker *owner, AntecedentSearch *search, uint32_t *highest_count)
{
    const RuleEvaluator *evaluator = search->evaluator;
    const RuleFilter *filter = &evaluator->query->filter;
    uint64_t *keys = NEW(owner, uint64_t, evaluator->baskets.item_count);
    uint32_t kept = 0;

    for (uint32_t item = 0; item < evaluator->baskets.item_count; item++) {
        uint32_t count = evaluator->baskets.item_counts[item];

        if (count >= search->query->min_count &&
            may_be_consequent(evaluator, (IdSpan){&item, 1}, count))
            keys[kept++] = with_count(item, filter->rank_by == RANK_BY_LIFT ? ~count : count);
        if (side_allows(evaluator->query->consequent_in, (IdSpan){&item, 1}))
            *highest_count = MAX(*highest_count, count);
    }
    sort_words(owner, keys, kept);

    uint32_t *items = NEW(owner, uint32_t, kept);
    for (uint32_t i = 0; i < kept; i++)
        items[i] = (uint32_t)keys[i];
    job_free(owner, keys);
    return (IdSpan){items, kept};
}

/* A sink for frequent itemsets, which searches each one as a consequent. */
static void search_consequent(Worker *worker, void *context, const Finding *itemset)
{
    const AntecedentSearch *search = context;
    Arena *arena = &search->scratch[worker->index].arena;

    if (itemset->ids.count + 1 == search->query->max_length)
        note_length_limit(search);
    if (!may_be_consequent(search->evaluator, itemset->ids, itemset->count))
        return;
    search_alone(worker, arena,
                 open_consequent(worker, arena, search, itemset->ids, itemset->count),
                 expand_antecedent, context);
    arena_release(arena, (ArenaMark){0});
}

/* They are frequent itemsets, and the thread that finds one searches its antecedents. */
static void search_longer_consequents(Worker *owner, AntecedentSearch *search)
{
    uint32_t most =
        MIN(search->evaluator->query->max_consequent_length, search->query->max_length - 1);

    if (most == 1 && search->evaluator->query->max_consequent_length > 1)
        note_length_limit(search);
    if (most > 1)
        itemsets_search(owner, &search->consequent_items,
                        &(ItemsetQuery){{least_count(search), TARGET_ALL, 2, most,
                                         .conflicts = search->query->conflicts}},
                        (Sink){search_consequent, search});
}

/* The best rule below this count has no counterexample, and the rarest consequent. */
static bool rarer_rules_may_enter(const AntecedentSearch *search, uint64_t below)
{
    const RuleFilter *filter = &search->evaluator->query->filter;
    RuleCounts counts = flawless_counts(search->evaluator, below - 1, search->query->min_count);

    return below > search->query->min_count &&
           top_k_chance(search->bound, rule_score(filter, counts, 2), counts.both) != CANNOT_ENTER;
}

/* Finds the rules whose counts lie between this round's threshold and the last one's. */
static bool search_round(Worker *owner, void *context, Round round)
{
    AntecedentSearch *search = context;

    search->threshold = (uint32_t)round.threshold;
    search->found_from = (uint32_t)MIN(search->found_from, round.previous);
    search->column_end = 0;
    while (search->column_end < search->columns.item_count &&
           search->columns.item_counts[search->column_end] >= round.threshold)
        search->column_end++;
    search->root = (SearchNode){0, search->consequents.count};
    search_run(owner, &search->root, expand_antecedent, search);
    search_longer_consequents(owner, search);
    return rarer_rules_may_enter(search, round.threshold);
}

/*
 * The highest lifts belong to the rarest consequents, so a falling threshold would come to them
 * last. What makes them hard to find is that a search dives into long antecedents before it has a
 * floor. So here the rounds go by length: 2, 3, 4, 6, 9 and so on.
 */
static void search_by_length(Worker *owner, AntecedentSearch *search)
{
    const PatternQuery *whole = search->query;
    PatternQuery lengths = *whole;
    Round round = {whole->min_count, UINT64_MAX, true};

    search->query = &lengths;
    lengths.max_length = 1;
    do {
        lengths.min_length = MAX(lengths.max_length + 1, whole->min_length);
        lengths.max_length = MIN(lengths.max_length + lengths.max_length / 2, whole->max_length);
        lengths.max_length = MAX(lengths.max_length, lengths.min_length);
        *search->was_cut_short = false;
        search_round(owner, search, round);
    } while (*search->was_cut_short && lengths.max_length < whole->max_length);
    search->query = whole;
}

/* Finds the query's rules whose counts are below `found_from`. */
static void search_counts(Worker *owner, const RuleEvaluator *evaluator, const PatternQuery *query,
                          uint32_t found_from)
{
    const RuleFilter *filter = &evaluator->query->filter;
    atomic_bool was_cut_short;
    AntecedentSearch search = {evaluator,
                               query,
                               top_k_bound(evaluator->top),
                               NEW_PER_WORKER(owner, SearchScratch),
                               .counterexamples_matter = filter->rank_by != RANK_BY_COUNT ||
                                                         filter->min_confidence > 0 ||
                                                         filter->min_lift > 0,
                               .found_from = found_from,
                               .was_cut_short = &was_cut_short};
    const IdSpan *side = evaluator->query->consequent_in;
    uint32_t highest = 0;

    search.consequents = order_consequents(owner, &search, &highest);
    search.consequent_items =
        side ? view_restrict(owner, &evaluator->baskets, *side, *side) : evaluator->baskets;
    order_columns(owner, &search);
    highest = MIN(highest, found_from - 1);
    if (MAX(query->min_length, 2) > query->max_length ||
        !rarer_rules_may_enter(&search, (uint64_t)highest + 1))
        return;
    if (search.bound && filter->rank_by == RANK_BY_LIFT)
        search_by_length(owner, &search);
    else
        search_in_rounds(
            owner,
            (Descent){search.bound ? MIN(highest, evaluator->too_high ?: highest) / 2 : 0,
                      query->min_count, 2},
            search_round, &search);
}

void search_antecedents(Worker *owner, RuleEvaluator *evaluator)
{
    PatternQuery query = evaluator->query->pattern;
    bool takes_lone_pairs =
        may_take_lone_pairs(evaluator->query) && plan_switch(owner->job, CHOICE_LONE_PAIRS, true);

    evaluator_begin_attempt(owner, evaluator);

    /* Rules with a count of 1 come last: the lone pairs, and then any longer ones. */
    query.min_count += takes_lone_pairs;
    search_counts(owner, evaluator, &query, UINT32_MAX);
    if (takes_lone_pairs) {
        offer_lone_pairs(owner, evaluator);
        query.min_count = 1;
        query.min_length = 3;
        if (query_admits(&query, evaluator->top, 1, query.min_length))
            search_counts(owner, evaluator, &query, 2);
    }
    job_name_algorithm(owner, "branch and bound, on the CPU alone");
}
