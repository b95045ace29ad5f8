/*
 * Finds rules by branch and bound, after Webb's OPUS. For each consequent it grows antecedents
 * among that consequent's baskets.
 *
 * The bound is this: a longer antecedent cannot raise a rule's count, and at best it leaves no
 * counterexample. Say that a => z holds in 30 baskets, and z in 100 of 1,000. Then no rule below it
 * has a count above 30 or a lift above 10. If the top k so far are all better, the subtree is left.
 * It is also left if all of its rules would be redundant; see counterexamples.h.
 *
 * Only good rules with high counts make that bound cut anything, so a top k is sought in rounds.
 */
#include "mining/rules/evaluator.h"

#include "containers/sort.h"
#include "mining/rules/antecedent_node.h"

typedef struct SearchScratch {
    ColumnScratch columns;
    IdVector antecedent;
    IdVector best;
    IdVector pool;
    Arena arena; /* for longer consequents */
} SearchScratch;

typedef struct AntecedentSearch {
    const RuleEvaluator *evaluator;
    const PatternQuery *query;
    const TopK *bound;
    SearchScratch *scratch; /* per worker */
    SearchNode root;
    IdSpan consequents;        /* the single ones */
    ItemView consequent_items; /* for longer ones */

    ItemView columns;
    uint32_t *items;            /* by column */
    IdSpan items_in_order;      /* the same, ascending */
    AntecedentNode all_baskets; /* the columns that have bitmaps in the index */

    /* This round finds the rules with counts from min_count up to below found_from. */
    uint32_t min_count;
    uint32_t found_from;
    uint32_t column_end;
} AntecedentSearch;

/*
 * Whether any rule can be a result whose antecedent has the given one, and at least `more` further
 * items from `pool`. Among ties the best would have the first items of the pool.
 */
static bool may_lead_to_result(Worker *worker, const AntecedentSearch *search, const Finding *rule,
                               uint32_t more, IdSpan pool)
{
    uint32_t length =
        MAX(rule->ids.count + more + rule->other_ids.count, search->query->min_length);
    uint32_t antecedent_length = length - rule->other_ids.count;
    uint32_t count = MIN(rule->count, search->found_from - 1);
    uint64_t score =
        rule_score(&search->evaluator->query->filter,
                   flawless_counts(search->evaluator, count, rule->consequent_count), length);
    Chance chance = top_k_chance(search->bound, score, count);

    if (length > search->query->max_length || antecedent_length - rule->ids.count > pool.count)
        return false;
    if (chance != DEPENDS_ON_ITEMS)
        return chance == MAY_ENTER;

    uint32_t *room = VECTOR_RESERVE(worker, &search->scratch[worker->index].best, length);
    Finding best = {rule->ids, count, .other_ids = rule->other_ids, score};
    for (uint32_t i = 0; i < pool.count && best.ids.count < antecedent_length; i++)
        if (!id_set_has(rule->other_ids, pool.ids[i]) && !id_set_has(rule->ids, pool.ids[i]))
            best.ids = id_set_with(best.ids, pool.ids[i], room);
    job_tick(worker, 20 * (size_t)length);
    return best.ids.count == antecedent_length && top_k_would_keep(search->bound, &best);
}

/* Sets the count of an antecedent that has one more item than the node's, unless that is idle. */
static bool is_idle_by_bitmaps(Worker *worker, const AntecedentSearch *search,
                               const AntecedentNode *node, uint32_t candidate, Finding *rule)
{
    const Counterexamples *before = &node->counterexamples;
    const uint64_t *item = search->all_baskets.bitmaps[node->columns[candidate]];

    if (makes_an_item_idle(worker, before, item))
        return true;

    uint32_t count = count_counterexamples(worker, before, item);
    rule->antecedent_count = rule->count + count;

    /* A rule from one item is never redundant. */
    return before->tracks_items && count == before->count && node->antecedent.count > 0;
}

/* Offers the rule if it can be a result. Returns false if all with more items are redundant. */
static bool visit_rule(Worker *worker, const AntecedentSearch *search, Finding *rule)
{
    const RuleEvaluator *evaluator = search->evaluator;
    bool non_redundant = evaluator->query->non_redundant;

    if (non_redundant && rule->antecedent_count == 0) {
        rule->antecedent_count = itemset_count(worker, evaluator, rule->ids);
        if (has_idle_item(worker, evaluator, rule))
            return false;
    }
    if (rule->count < search->found_from &&
        rule->ids.count + rule->other_ids.count >= search->query->min_length)
        evaluate_rule(worker, evaluator, rule);
    return !non_redundant || rule->antecedent_count > rule->count;
}

/* The rule with this antecedent and the node's consequent. Its antecedent is not counted yet. */
static Finding rule_of(const AntecedentNode *node, IdSpan antecedent, uint32_t count)
{
    return (Finding){antecedent, count, 0, node->consequent_count, node->consequent};
}

/* The items of a node's candidates. Their order matters only to a top k. */
static IdSpan pool_of(Worker *worker, const AntecedentSearch *search, const AntecedentNode *node)
{
    uint32_t *pool =
        VECTOR_RESERVE(worker, &search->scratch[worker->index].pool, node->candidate_count);

    for (uint32_t i = 0; i < node->candidate_count; i++)
        pool[i] = search->items[node->columns[i]];
    if (search->bound)
        sort_ids(worker, pool, node->candidate_count);
    return (IdSpan){pool, node->candidate_count};
}

/*
 * Visits the rule that each candidate makes, and keeps the candidates that longer rules may need.
 */
static void visit_candidates(Worker *worker, const AntecedentSearch *search, AntecedentNode *node)
{
    uint32_t *room = VECTOR_RESERVE(worker, &search->scratch[worker->index].antecedent,
                                    node->antecedent.count + 1);
    IdSpan pool = pool_of(worker, search, node);
    uint32_t kept = 0;

    for (uint32_t i = 0; i < node->candidate_count; i++) {
        uint32_t item = search->items[node->columns[i]];

        if (id_set_has(node->consequent, item))
            continue;

        Finding rule = rule_of(node, id_set_with(node->antecedent, item, room), node->counts[i]);
        job_tick(worker, 20 + rule.ids.count);
        if (!may_lead_to_result(worker, search, &rule, 0, pool) ||
            (node->counterexamples.baskets && is_idle_by_bitmaps(worker, search, node, i, &rule)) ||
            !visit_rule(worker, search, &rule) ||
            !may_lead_to_result(worker, search, &rule, 1, pool))
            continue;
        node->columns[kept] = node->columns[i];
        node->counts[kept] = node->counts[i];
        if (node->bitmaps)
            node->bitmaps[kept] = node->bitmaps[i];
        kept++;
    }
    node->candidate_count = kept;
    node->search = (SearchNode){1, MAX(kept, 1)};
}

static SearchNode *unless_empty(AntecedentNode *node)
{
    return node->search.next < node->search.end ? &node->search : NULL;
}

/*
 * Counts the node's candidates in these baskets, visits their rules, and keeps what its children
 * need.
 */
static SearchNode *open_from_lists(Worker *worker, Arena *arena, const AntecedentSearch *search,
                                   IdSpan baskets, uint32_t end, AntecedentNode *node)
{
    ColumnScratch *scratch = &search->scratch[worker->index].columns;

    count_in_lists(worker, arena, &search->columns, scratch, baskets, end, search->min_count, node);
    visit_candidates(worker, search, node);
    if (unless_empty(node))
        write_candidates(worker, arena, &search->columns, scratch, baskets, node);
    return unless_empty(node);
}

/* The baskets with all these items, if the index has every bitmap and lists would be slower. */
static const uint64_t *dense_baskets(Worker *worker, Arena *arena, const AntecedentSearch *search,
                                     IdSpan items, uint32_t count)
{
    const Dataset *dataset = search->columns.dataset;
    size_t words = search->all_baskets.words;
    double length = (double)dataset_entries(dataset) / (double)dataset->count;

    if (search->column_end > search->all_baskets.candidate_count ||
        (double)search->column_end * (double)words > LIST_ENTRY_COST * length * count)
        return NULL;

    uint64_t *baskets =
        memset(arena_push_words(worker, arena, words), 0xFF, words * sizeof *baskets);
    for (uint32_t i = 0; i < items.count; i++) {
        const uint64_t *bitmap = support_bitmap(search->evaluator->index, items.ids[i]);

        if (!bitmap)
            return NULL;
        worker->bits->mask(baskets, baskets, bitmap, words);
    }
    return baskets;
}

/* A consequent's first antecedent is the required items but for itself, and may be empty. */
static SearchNode *open_consequent(Worker *worker, Arena *arena, const AntecedentSearch *search,
                                   IdSpan consequent, uint32_t consequent_count)
{
    const RuleEvaluator *evaluator = search->evaluator;
    IdSpan required = search->query->containing;
    uint32_t *antecedent =
        ARENA_NEW(worker, arena, uint32_t, 2 * required.count + consequent.count);
    AntecedentNode *node = ARENA_NEW(worker, arena, AntecedentNode, 1);
    IdSpan both = consequent;

    *node = (AntecedentNode){{0}, {antecedent}, consequent, consequent_count};
    for (uint32_t i = 0; i < required.count; i++) {
        if (id_set_has(consequent, required.ids[i]))
            continue;
        antecedent[node->antecedent.count++] = required.ids[i];
        both = id_set_with(both, required.ids[i], antecedent + required.count);
    }

    Finding rule = rule_of(node, node->antecedent,
                           both.count > consequent.count ? itemset_count(worker, evaluator, both)
                                                         : consequent_count);
    if (rule.count < search->min_count || !side_allows(evaluator->query->antecedent_in, rule.ids) ||
        !may_lead_to_result(worker, search, &rule, rule.ids.count == 0, search->items_in_order) ||
        (rule.ids.count > 0 && !visit_rule(worker, search, &rule)))
        return NULL;

    if (search->column_end <= search->all_baskets.candidate_count &&
        plan_switch(worker->job, CHOICE_COUNTEREXAMPLES, true))
        node->counterexamples =
            counterexamples_of(worker, arena, evaluator->index, evaluator->baskets.dataset->count,
                               &rule, evaluator->query->non_redundant);

    const uint64_t *dense = dense_baskets(worker, arena, search, both, rule.count);
    if (dense) {
        count_in_bitmaps(worker, arena, &search->all_baskets, dense, search->column_end,
                         search->min_count, node);
        visit_candidates(worker, search, node);
        return unless_empty(node);
    }

    uint32_t *baskets =
        ARENA_NEW(worker, arena, uint32_t, evaluator->baskets.item_counts[consequent.ids[0]]);
    IdSpan tids = {baskets, support_list(worker, evaluator->index, both, baskets)};

    return open_from_lists(worker, arena, search, tids, search->column_end, node);
}

/*
 * A child of the root takes a consequent. Any other adds one candidate to its parent's antecedent.
 */
static SearchNode *expand(Worker *worker, Arena *arena, void *context, const SearchNode *searched,
                          uint32_t child)
{
    const AntecedentSearch *search = context;
    const AntecedentNode *parent = (const AntecedentNode *)searched;

    if (searched == &search->root)
        return open_consequent(
            worker, arena, search, (IdSpan){search->consequents.ids + child, 1},
            search->evaluator->baskets.item_counts[search->consequents.ids[child]]);

    AntecedentNode *node = ARENA_NEW(worker, arena, AntecedentNode, 1);
    *node = (AntecedentNode){
        .antecedent = id_set_with(parent->antecedent, search->items[parent->columns[child]],
                                  ARENA_NEW(worker, arena, uint32_t, parent->antecedent.count + 1)),
        .consequent = parent->consequent,
        .consequent_count = parent->consequent_count};

    /* The top k may have got better since the parent kept this candidate. */
    Finding rule = rule_of(node, node->antecedent, parent->counts[child]);
    if (node->antecedent.count + node->consequent.count + child < search->query->min_length ||
        !may_lead_to_result(worker, search, &rule, 1, search->items_in_order))
        return NULL;
    if (parent->counterexamples.baskets)
        node->counterexamples =
            counterexamples_with(worker, arena, &parent->counterexamples,
                                 search->all_baskets.bitmaps[parent->columns[child]]);
    if (!parent->bitmaps)
        return open_from_lists(worker, arena, search,
                               (IdSpan){parent->lists + parent->starts[child], rule.count},
                               parent->columns[child], node);

    uint64_t *baskets = arena_push_words(worker, arena, parent->words);
    const uint64_t *own = parent->bitmaps[child];
    worker->bits->mask(baskets, parent->baskets ? parent->baskets : own, own, parent->words);
    count_in_bitmaps(worker, arena, parent, baskets, child, search->min_count, node);
    visit_candidates(worker, search, node);
    return unless_empty(node);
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

    if (!may_be_consequent(search->evaluator, itemset->ids, itemset->count))
        return;
    search_alone(worker, arena,
                 open_consequent(worker, arena, search, itemset->ids, itemset->count), expand,
                 context);
    arena_release(arena, (ArenaMark){0});
}

/* They are frequent itemsets, and the thread that finds one searches its antecedents. */
static void search_longer_consequents(Worker *owner, AntecedentSearch *search)
{
    uint32_t most =
        MIN(search->evaluator->query->max_consequent_length, search->query->max_length - 1);

    if (most > 1)
        itemsets_search(owner, &search->consequent_items,
                        &(ItemsetQuery){{search->min_count, TARGET_ALL, 2, most}},
                        (Sink){search_consequent, search});
}

/* The best rule that is left has no counterexample, and the rarest consequent. */
static bool rarer_rules_may_enter(const AntecedentSearch *search)
{
    const RuleFilter *filter = &search->evaluator->query->filter;
    uint32_t count = MIN(search->found_from - 1, search->min_count);
    RuleCounts counts = flawless_counts(search->evaluator, count, search->query->min_count);

    return search->found_from > search->query->min_count && count >= search->query->min_count &&
           top_k_chance(search->bound, rule_score(filter, counts, 2), count) != CANNOT_ENTER;
}

/* Finds the rules whose counts lie between this round's threshold and the last one's. */
static bool search_round(Worker *owner, void *context, Round round)
{
    AntecedentSearch *search = context;

    search->min_count = (uint32_t)round.threshold;
    while (search->column_end < search->columns.item_count &&
           search->columns.item_counts[search->column_end] >= search->min_count)
        search->column_end++;
    search->root = (SearchNode){0, search->consequents.count};
    search_run(owner, &search->root, expand, search);
    search_longer_consequents(owner, search);
    search->found_from = search->min_count;
    return rarer_rules_may_enter(search);
}

/* Finds the query's rules whose counts are below `found_from`. */
static void search_counts(Worker *owner, const RuleEvaluator *evaluator, const PatternQuery *query,
                          uint32_t found_from)
{
    AntecedentSearch search = {evaluator, query, top_k_bound(evaluator->top),
                               NEW_PER_WORKER(owner, SearchScratch), .found_from = found_from};
    const IdSpan *side = evaluator->query->consequent_in;
    uint32_t highest = 0;

    search.consequents = order_consequents(owner, &search, &highest);
    search.consequent_items =
        side ? view_restrict(owner, &evaluator->baskets, *side, *side) : evaluator->baskets;
    order_columns(owner, &search);
    search.min_count = MIN(highest, found_from);
    if (rarer_rules_may_enter(&search))
        search_in_rounds(owner,
                         (Descent){search.bound ? search.min_count / 2 : 0, query->min_count, 2},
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
