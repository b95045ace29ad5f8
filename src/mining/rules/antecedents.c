/*
 * Finds rules by branch and bound, after Webb's OPUS. For each consequent it grows antecedents
 * among that consequent's baskets.
 *
 * The bound is this: a longer antecedent cannot raise a rule's count, and at best it leaves no
 * counterexample. Say that a => z holds in 30 baskets, and z in 100 of 1,000. Then no rule below it
 * has a count above 30 or a lift above 10. If the top k so far are all better, the subtree is left.
 * It is also left if all of its rules would be redundant; see counterexamples.h. And if two of the
 * counterexamples hold every item that the antecedent could still gain, no rule below it has a
 * confidence above 30 / 32 (Bayardo, Agrawal and Gunopulos).
 */
#include "mining/rules/antecedent_search.h"

#include "containers/sort.h"

/* With fewer candidates, searching is faster than counting the unavoidable counterexamples. */
#define BOUNDED_FROM_CANDIDATES 4

/* The items that an antecedent can still gain. */
typedef struct Pool {
    IdSpan items;         /* ascending, if there is a top k */
    bool has_any;         /* of `containing_any` */
    uint32_t unavoidable; /* counterexamples that hold all of them */
} Pool;

static bool rule_lacks_any(const AntecedentSearch *search, const Finding *rule)
{
    return lacks_any(search->query, rule->ids) && lacks_any(search->query, rule->other_ids);
}

/* All items, for a rule whose own candidates are not counted yet. */
static Pool whole_pool(const AntecedentSearch *search, const AntecedentNode *node)
{
    return (Pool){search->items_in_order, true, node->unavoidable};
}

/* Among ties, the best antecedent of this length would gain the first items of the pool. */
static bool may_win_ties(Worker *worker, const AntecedentSearch *search, Finding best,
                         uint32_t length, IdSpan pool)
{
    uint32_t *room = VECTOR_RESERVE(worker, &search->scratch[worker->index].best, length);
    IdSpan given = best.ids;

    for (uint32_t i = 0; i < pool.count && best.ids.count < length; i++)
        if (!id_set_has(best.other_ids, pool.ids[i]) && !id_set_has(given, pool.ids[i]))
            best.ids = id_set_with(best.ids, pool.ids[i], room);
    job_tick(worker, 20 * (size_t)length);
    return best.ids.count == length && top_k_would_keep(search->bound, &best);
}

/*
 * Whether any rule can be a result whose antecedent has the given one, and at least `more` further
 * items from the pool.
 */
static bool may_lead_to_result(Worker *worker, const AntecedentSearch *search, const Finding *rule,
                               uint32_t more, Pool from)
{
    const RuleFilter *filter = &search->evaluator->query->filter;
    bool needs_more = rule_lacks_any(search, rule);
    uint32_t length = MAX(rule->ids.count + MAX(more, needs_more) + rule->other_ids.count,
                          search->query->min_length);
    uint32_t antecedent_length = length - rule->other_ids.count;
    uint32_t count = MIN(rule->count, search->found_from - 1);
    RuleCounts counts = flawless_counts(search->evaluator, count, rule->consequent_count);

    counts.antecedent += from.unavoidable;

    uint64_t score = rule_score(filter, counts, length);
    Chance chance = top_k_chance(search->bound, score, count);
    if (chance == CANNOT_ENTER || antecedent_length - rule->ids.count > from.items.count ||
        (needs_more && !from.has_any) || (from.unavoidable > 0 && !rule_passes(filter, counts)) ||
        (chance == DEPENDS_ON_ITEMS &&
         !may_win_ties(worker, search,
                       (Finding){rule->ids, count, .other_ids = rule->other_ids, score},
                       antecedent_length, from.items)))
        return false;
    if (length > search->query->max_length)
        note_length_limit(search);
    return length <= search->query->max_length;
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
    if (rule->count < search->found_from && !rule_lacks_any(search, rule) &&
        rule->ids.count + rule->other_ids.count >= search->query->min_length)
        evaluate_rule(worker, evaluator, rule);
    return !non_redundant || rule->antecedent_count > rule->count;
}

/* The rule with this antecedent and the node's consequent. Its antecedent is not counted yet. */
static Finding rule_of(const AntecedentNode *node, IdSpan antecedent, uint32_t count)
{
    return (Finding){antecedent, count, 0, node->consequent_count, node->consequent};
}

/* Drops the candidates that the rule has already, or that conflict with one of its items. */
static void drop_unfit_candidates(const AntecedentSearch *search, AntecedentNode *node)
{
    const Conflicts *conflicts = search->query->conflicts;
    uint32_t kept = 0;

    for (uint32_t i = 0; i < node->candidate_count; i++) {
        uint32_t item = search->items[node->columns[i]];

        if (!id_set_has(node->consequent, item) &&
            !conflicts_with_any(conflicts, item, node->consequent) &&
            !conflicts_with_any(conflicts, item, node->antecedent))
            move_candidate(node, i, kept++);
    }
    node->candidate_count = kept;
}

/* Counts the counterexamples that hold the whole pool. `items` has room for both sides after it. */
static uint32_t count_unavoidable(Worker *worker, const AntecedentSearch *search,
                                  const AntecedentNode *node, uint32_t *items)
{
    const SupportIndex *index = search->evaluator->index;
    const Counterexamples *own = &node->counterexamples;
    uint32_t unavoidable = 0;

    for (uint32_t i = 0; own->list && i < own->count; i++) {
        uint32_t held = 0;

        while (held < node->candidate_count &&
               test_bit(search->all_baskets.bitmaps[node->columns[held]], own->list[i]))
            held++;
        unavoidable += held == node->candidate_count;
    }
    if (own->list)
        return unavoidable;

    IdSpan longest = {items, node->candidate_count + node->antecedent.count};

    copy_ids(copy_ids(items + node->candidate_count, node->antecedent.ids, node->antecedent.count),
             node->consequent.ids, node->consequent.count);

    uint32_t count = support_count(worker, index, longest);
    longest.count += node->consequent.count;
    return count > 0 ? count - support_count(worker, index, longest) : 0;
}

static Pool pool_of(Worker *worker, const AntecedentSearch *search, AntecedentNode *node)
{
    size_t length = (size_t)node->antecedent.count + node->consequent.count;
    uint32_t *items = VECTOR_RESERVE(worker, &search->scratch[worker->index].pool,
                                     node->candidate_count + length);
    IdSpan pool = {items, node->candidate_count};

    for (uint32_t i = 0; i < pool.count; i++)
        items[i] = search->items[node->columns[i]];
    if (search->bound)
        sort_ids(worker, items, pool.count);
    if (search->counterexamples_matter && pool.count >= BOUNDED_FROM_CANDIDATES &&
        length + 1 < search->query->max_length)
        node->unavoidable = count_unavoidable(worker, search, node, items);
    return (Pool){pool, !lacks_any(search->query, pool), node->unavoidable};
}

/*
 * For a top k of different results: whether the rule's last item changes neither of the node's
 * counts. Then each rule with it has a twin without it, which has the same baskets and is shorter.
 */
static bool has_shorter_twins(Worker *worker, const AntecedentSearch *search,
                              const AntecedentNode *node, Finding *rule, uint32_t item)
{
    Finding shorter = rule_of(node, node->antecedent, node->count);

    if (rule->count < node->count || shorter.ids.count == 0 ||
        shorter.ids.count + shorter.other_ids.count < search->query->min_length ||
        (rule_lacks_any(search, &shorter) && id_set_has(search->query->containing_any, item)))
        return false;
    if (rule->antecedent_count == 0)
        rule->antecedent_count = itemset_count(worker, search->evaluator, rule->ids);
    return rule->antecedent_count == itemset_count(worker, search->evaluator, shorter.ids);
}

/* For the same: whether every rule below the node overlaps a result that is kept. */
static bool subtree_overlaps(Worker *worker, const AntecedentSearch *search,
                             const AntecedentNode *node)
{
    Finding rule = rule_of(node, node->antecedent, node->count);
    uint32_t left = node->count;

    /* A contrast's baskets are those of its antecedent, of which the node knows nothing. */
    if (search->evaluator->query->is_contrast)
        return false;
    for (uint32_t i = 0; i < node->candidate_count; i++)
        left -= MIN(left, node->count - node->counts[i]);
    return all_within_overlap(worker, search->bound->check, &rule, MAX(left, least_count(search)));
}

/*
 * Visits the rule that each candidate makes, and keeps the candidates that longer rules may need.
 */
static void visit_candidates(Worker *worker, const AntecedentSearch *search, AntecedentNode *node)
{
    uint32_t *room = VECTOR_RESERVE(worker, &search->scratch[worker->index].antecedent,
                                    node->antecedent.count + 1);
    bool wants_different = top_k_check(search->bound) != NULL;
    uint32_t kept = 0;

    drop_unfit_candidates(search, node);
    if (wants_different && node->candidate_count > 0 && subtree_overlaps(worker, search, node))
        node->candidate_count = 0;

    Pool pool = pool_of(worker, search, node);
    for (uint32_t i = 0; i < node->candidate_count; i++) {
        uint32_t item = search->items[node->columns[i]];
        Finding rule = rule_of(node, id_set_with(node->antecedent, item, room), node->counts[i]);

        job_tick(worker, 20 + rule.ids.count);
        if (!may_lead_to_result(worker, search, &rule, 0, pool) ||
            (node->counterexamples.baskets && is_idle_by_bitmaps(worker, search, node, i, &rule)) ||
            (wants_different && has_shorter_twins(worker, search, node, &rule, item)) ||
            !visit_rule(worker, search, &rule) ||
            !may_lead_to_result(worker, search, &rule, 1, pool))
            continue;
        move_candidate(node, i, kept++);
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

    count_in_lists(worker, arena, &search->columns, scratch, baskets, end, least_count(search),
                   node);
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

SearchNode *open_consequent(Worker *worker, Arena *arena, const AntecedentSearch *search,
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
    node->count = rule.count;
    if (rule.count < least_count(search) || has_conflict(search->query->conflicts, both) ||
        !side_allows(evaluator->query->antecedent_in, rule.ids) ||
        !may_lead_to_result(worker, search, &rule, rule.ids.count == 0, whole_pool(search, node)) ||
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
                         least_count(search), node);
        visit_candidates(worker, search, node);
        return unless_empty(node);
    }

    uint32_t *baskets =
        ARENA_NEW(worker, arena, uint32_t, evaluator->baskets.item_counts[consequent.ids[0]]);
    IdSpan tids = {baskets, support_list(worker, evaluator->index, both, baskets)};

    if (search->has_column)
        tids.count = keep_in_bitmap(baskets, tids.count, search->has_column);
    return open_from_lists(worker, arena, search, tids, search->column_end, node);
}

SearchNode *expand_antecedent(Worker *worker, Arena *arena, void *context,
                              const SearchNode *searched, uint32_t child)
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
        .consequent_count = parent->consequent_count,
        .count = parent->counts[child],
        .unavoidable = parent->unavoidable};

    /* The top k may have got better since the parent kept this candidate. */
    Finding rule = rule_of(node, node->antecedent, parent->counts[child]);
    if (node->antecedent.count + node->consequent.count + child < search->query->min_length ||
        node->count < least_count(search) ||
        !may_lead_to_result(worker, search, &rule, 1, whole_pool(search, node)))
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
    count_in_bitmaps(worker, arena, parent, baskets, child, least_count(search), node);
    visit_candidates(worker, search, node);
    return unless_empty(node);
}
