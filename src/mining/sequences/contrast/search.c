/*
 * Branch and bound for contrasts, which are ranked by their excess: how many more labelled
 * sequences they have than chance would give them.
 *
 * No longer pattern is in more labelled sequences, and at best it is in no other. So a pattern in
 * 40 labelled sequences bounds its subtree by one with those 40 and no others. Only good results
 * make that cut anything, so they are sought in rounds. idle_items.c and cancelling.c tighten it.
 */
#include "mining/sequences/contrast/node.h"
#include "mining/sequences/pattern_counter.h"

/* Shares are kept once the search has scanned so many times as many events as there are. */
#define SHARES_FROM_SCANS 8
#define TRIES_PER_SHARE 64
#define EVENTS_PER_OCCURRENCE 10

typedef struct ContrastScratch {
    SpamScratch scans;
    OccurrenceVector followed[2];
    WordVector hints;
    size_t events; /* scanned in this round */
} ContrastScratch;

typedef struct ContrastSearch {
    Sides sides;
    const SequenceQuery *query;
    const RuleFilter *filter;
    TopK *top;
    ContrastNode root;
    ContrastScratch *scratch; /* per worker */
    bool keeps_shares;
    Arena arena;
    size_t effort; /* the events that the rounds so far have scanned */

    /*
     * This round finds the results that are worth from `threshold` up to below `found_from`. The
     * worth is the excess, or for a ranking by confidence the excess without the other side.
     */
    int64_t threshold;
    int64_t found_from;
} ContrastSearch;

/* The counts of the rule from a pattern to the label. */
static RuleCounts as_rule(const ContrastSearch *search, uint32_t count, uint32_t others)
{
    const uint32_t *totals = search->sides.totals;

    return (RuleCounts){count, count + others, totals[LABELLED], totals[LABELLED] + totals[OTHERS]};
}

static bool ranks_by_excess(const ContrastSearch *search)
{
    return search->filter->rank_by == RANK_BY_LEVERAGE;
}

/* The excess below which this round needs nothing. */
static int64_t needed_excess(const ContrastSearch *search)
{
    uint64_t floor = MAX(top_k_floor(search->top), excess_score(search->threshold));

    return ranks_by_excess(search) ? (int64_t)(floor - excess_score(0)) : 1;
}

/* The fewest labelled sequences with which a pattern could reach that. */
static uint32_t required_count(const ContrastSearch *search)
{
    size_t worth = (size_t)MAX(needed_excess(search), search->threshold);

    return MAX((uint32_t)divide_up(worth, search->sides.totals[OTHERS]),
               search->query->pattern.min_count);
}

/* Whether a result can be so long, begin like the pattern, and lie within these sequences. */
static bool may_enter(Worker *worker, Arena *arena, const ContrastSearch *search, IdSpan pattern,
                      uint32_t length, uint32_t count, Shares shares)
{
    RuleCounts flawless = as_rule(search, count, 0);
    int64_t excess = search->keeps_shares ? shares_sum(shares) : rule_excess(flawless);

    if (count < required_count(search) || excess < needed_excess(search))
        return false;

    uint64_t score =
        ranks_by_excess(search) ? excess_score(excess) : rule_score(search->filter, flawless, 0);
    Chance chance = top_k_chance(search->top, score, count);
    if (chance != DEPENDS_ON_ITEMS)
        return chance == MAY_ENTER;

    uint32_t *best = ARENA_NEW(worker, arena, uint32_t, length);
    memset(copy_ids(best, pattern.ids, pattern.count), 0, (length - pattern.count) * sizeof *best);
    return top_k_would_keep(search->top, &(Finding){{best, length}, count, .score = score});
}

static OccurrenceList list_of(const SpamNode *node, uint32_t id)
{
    uint32_t at = id_set_find((IdSpan){node->extensions, node->extension_count}, id);

    return at == NO_ID ? (OccurrenceList){0} : extension_list(node, at);
}

/* The count of the pattern without the item that follows `before`. That is not its last. */
static uint32_t count_without(Worker *worker, const ContrastSearch *search, IdSpan pattern,
                              const ContrastNode *before, Side side)
{
    OccurrenceVector *rooms = search->scratch[worker->index].followed;
    OccurrenceList list = before->lists[side];
    uint32_t position = before->pattern.count;

    for (uint32_t i = position + 1; i < pattern.count; i++) {
        uint32_t id = pattern.ids[i] | (i == position + 1 ? pattern.ids[position] & NEW_STEP : 0);
        OccurrenceVector *room = &rooms[i % 2];

        if (position == 0 && i == 1) {
            list = list_of(&before->extensions[side], id);
            continue;
        }
        room->count = 0;
        if (scan_follow(worker, search->sides.spams[side].sequences, list, id, room) == 0)
            return 0;
        list = (OccurrenceList){room->data, room->data + room->count};
    }
    return weigh_occurrences(worker, search->sides.weights, list);
}

/* Whether a shorter pattern's share of labelled sequences is at least the longer one's. */
static bool does_as_well(const uint32_t *counts, const uint32_t *longer)
{
    return counts[LABELLED] > 0 && (uint64_t)counts[LABELLED] * longer[OTHERS] >=
                                       (uint64_t)longer[LABELLED] * counts[OTHERS];
}

/* Whether the pattern does as well without one of its items. */
static bool is_redundant(Worker *worker, const ContrastSearch *search, const ContrastNode *node)
{
    if (does_as_well(node->parent->counts, node->counts))
        return true;
    for (const ContrastNode *before = node->parent->parent; before; before = before->parent) {
        uint32_t counts[SIDES];

        for (Side side = LABELLED; side < SIDES; side++)
            counts[side] = count_without(worker, search, node->pattern, before, side);
        if (does_as_well(counts, node->counts))
            return true;
    }
    return false;
}

/* Returns false if the pattern marks no label, or fails a filter. */
static bool make_finding(const ContrastSearch *search, IdSpan pattern, RuleCounts counts,
                         Finding *found)
{
    if (rule_excess(counts) <= 0 || counts.both < search->query->pattern.min_count ||
        !query_accepts(search->query, pattern.ids, pattern.count))
        return false;
    *found = (Finding){pattern, counts.both, counts.antecedent, counts.consequent,
                       .score = rule_score(search->filter, counts, 0)};
    return true;
}

/* Offers a pattern of several items, if its worth belongs to this round. */
static void evaluate(Worker *worker, const ContrastSearch *search, const ContrastNode *node)
{
    RuleCounts counts = as_rule(search, node->counts[LABELLED], node->counts[OTHERS]);
    int64_t worth = rule_excess(ranks_by_excess(search) ? counts : as_rule(search, counts.both, 0));
    Finding found;

    if (worth >= search->threshold && worth < search->found_from &&
        make_finding(search, node->pattern, counts, &found) &&
        top_k_chance(search->top, found.score, found.count) != CANNOT_ENTER &&
        !(search->top->check && overlaps_kept(worker, search->top->check, &found)) &&
        !is_redundant(worker, search, node))
        top_k_offer(worker, search->top, &found);
}

/* Lists the children that may lead to a result, and returns their ids. */
static IdSpan choose_children(Worker *worker, Arena *arena, const ContrastSearch *search,
                              ContrastNode *node)
{
    const SpamNode *all = &node->extensions[LABELLED];
    uint32_t *ids = ARENA_NEW(worker, arena, uint32_t, 2 * all->extension_count);
    uint32_t count = 0;

    node->children = ids + all->extension_count;
    for (uint32_t i = 0; i < all->extension_count; i++) {
        OccurrenceList list = extension_list(all, i);
        ArenaMark mark = arena_mark(arena);

        if (may_enter(worker, arena, search, node->pattern, node->pattern.count + 1,
                      weigh_occurrences(worker, search->sides.useful_weights, list),
                      shares_within(worker, arena, &search->sides, node->shares[LABELLED], list))) {
            ids[count] = all->extensions[i];
            node->children[count++] = i;
        }
        arena_release(arena, mark);
    }
    node->search = (SearchNode){0, count};
    return (IdSpan){ids, count};
}

static uint32_t count_sequences(OccurrenceList list)
{
    uint32_t count = 0;

    for (const Occurrence *at = list.begin; at != list.end; at++)
        count += at == list.begin || at[-1].sequence != at->sequence;
    return count;
}

/* Finds the node's extensions among the labelled sequences, and chooses its children. */
static SearchNode *open_node(Worker *worker, Arena *arena, const ContrastSearch *search,
                             ContrastNode *node)
{
    ContrastScratch *own = &search->scratch[worker->index];
    SpamScratch *scratch = ready_scratch(worker, search->sides.spams, &own->scans);
    SpamNode *sides = node->extensions;
    Spam spam = search->sides.spams[LABELLED];

    /* A scan counts each distinct sequence once. */
    uint32_t copies = node->counts[LABELLED] - count_sequences(node->lists[LABELLED]);
    spam.query.pattern.min_count = MAX(required_count(search), copies + 1) - copies;
    sides[LABELLED].length = node->pattern.count;
    own->events +=
        scan_count(worker, arena, &spam, scratch, node->lists[LABELLED], &sides[LABELLED]);
    scan_deliver(worker, arena, &spam, scratch, node->lists[LABELLED], &sides[LABELLED]);

    IdSpan children = choose_children(worker, arena, search, node);
    if (children.count == 0 || !spam_can_complete(&spam, node->pattern, children))
        return NULL;
    return &node->search;
}

/* Without limits, a later occurrence matters only if its step goes on. */
static OccurrenceList others_list(Worker *worker, Arena *arena, const ContrastSearch *search,
                                  const ContrastNode *parent, uint32_t id)
{
    const Sequences *sequences = search->sides.spams->sequences;
    ContrastScratch *scratch = &search->scratch[worker->index];
    OccurrenceList list = parent->lists[OTHERS];

    /* The root has lists for both sides. Any other node has scanned only the labelled one. */
    if (!parent->parent) {
        list = list_of(&parent->extensions[OTHERS], id);
    } else {
        scratch->events += (size_t)(list.end - list.begin) * EVENTS_PER_OCCURRENCE;
        scratch->followed->count = 0;
        scan_follow(worker, sequences, list, id, scratch->followed);
        list = (OccurrenceList){scratch->followed->data,
                                scratch->followed->data + scratch->followed->count};
    }

    Occurrence *kept = ARENA_NEW(worker, arena, Occurrence, list.end - list.begin);
    Occurrence *end = kept;
    for (const Occurrence *at = list.begin; at != list.end; at++) {
        *end = *at;
        end += sequences->windows || at == list.begin || at[-1].sequence != at->sequence ||
               (at->event + 1 < sequences->first_events[at->sequence + 1] &&
                sequences->events[at->event + 1].step == sequences->events[at->event].step);
    }
    return (OccurrenceList){kept, end};
}

static SearchNode *expand(Worker *worker, Arena *arena, void *context, const SearchNode *searched,
                          uint32_t child)
{
    const ContrastSearch *search = context;
    const Sides *sides = &search->sides;
    const ContrastNode *parent = (const ContrastNode *)searched;
    ContrastNode *node = ARENA_NEW(worker, arena, ContrastNode, 1);
    uint32_t length = parent->pattern.count + 1;
    uint32_t *ids = ARENA_NEW(worker, arena, uint32_t, length);
    uint32_t id = parent->extensions[LABELLED].extensions[parent->children[child]];

    *copy_ids(ids, parent->pattern.ids, length - 1) = id;
    *node = (ContrastNode){.parent = parent, .pattern = {ids, length}};
    node->lists[LABELLED] = list_of(&parent->extensions[LABELLED], id);
    node->counts[LABELLED] = weigh_occurrences(worker, sides->weights, node->lists[LABELLED]);
    if (!spam_may_lead_on(worker, sides->spams, node->pattern, node->counts[LABELLED]) ||
        (!sides->spams->sequences->windows &&
         has_idle_position(worker, arena, sides, &search->scratch[worker->index].hints, node)))
        return NULL;
    node->lists[OTHERS] = others_list(worker, arena, search, parent, id);
    node->counts[OTHERS] = weigh_occurrences(worker, sides->weights, node->lists[OTHERS]);
    if (length > 1)
        evaluate(worker, search, node);

    /* No longer pattern can beat a rate of 1. */
    if (node->counts[OTHERS] == 0 || length == search->query->pattern.max_length)
        return NULL;
    if (search->keeps_shares) {
        for (Side side = LABELLED; side < SIDES; side++)
            node->shares[side] =
                shares_within(worker, arena, sides, parent->shares[side], node->lists[side]);
        shares_cancel(worker, sides, node->shares, needed_excess(search),
                      TRIES_PER_SHARE * node->shares[OTHERS].count);
    }
    return may_enter(worker, arena, search, node->pattern, length + 1,
                     weigh_occurrences(worker, sides->useful_weights, node->lists[LABELLED]),
                     node->shares[LABELLED])
               ? open_node(worker, arena, search, node)
               : NULL;
}

/* Offers the single items, and returns the highest count of one among the labelled sequences. */
static uint32_t open_root(Worker *owner, Arena *arena, ContrastSearch *search)
{
    const Sides *sides = &search->sides;

    for (Side side = LABELLED; side < SIDES; side++) {
        const Spam *spam = &sides->spams[side];

        scan_count_root(owner, arena, spam, &search->root.extensions[side]);
        scan_deliver(owner, arena, spam, ready_scratch(owner, spam, &search->scratch->scans),
                     (OccurrenceList){0}, &search->root.extensions[side]);
    }
    for (uint32_t item = 0; item < sides->spams->sequences->item_count; item++) {
        uint32_t id = item | NEW_STEP;
        RuleCounts counts =
            as_rule(search, sides->counts[LABELLED][item], sides->counts[OTHERS][item]);
        Finding single;

        if (make_finding(search, (IdSpan){&id, 1}, counts, &single))
            top_k_offer(owner, search->top, &single);
    }
    return largest_of(sides->counts[LABELLED], sides->spams->sequences->item_count);
}

/* Whether a pattern that is worth less than this round's threshold can be a result. */
static bool lesser_may_enter(const ContrastSearch *search)
{
    uint32_t count = (uint32_t)((search->threshold - 1) / search->sides.totals[OTHERS]);

    if (ranks_by_excess(search))
        return search->threshold > 1 && top_k_floor(search->top) < excess_score(search->threshold);
    return count >= search->query->pattern.min_count &&
           top_k_chance(search->top, rule_score(search->filter, as_rule(search, count, 0), 0),
                        count) != CANNOT_ENTER;
}

/* Shares cost much to keep, so they begin only once the earlier rounds have proved slow. */
static bool search_round(Worker *owner, void *context, Round round)
{
    ContrastSearch *search = context;
    const Sequences *sequences = search->sides.spams->sequences;
    size_t events = sequences->first_events[sequences->count];
    ArenaMark mark = arena_mark(&search->arena);

    search->found_from = search->threshold;
    search->threshold = round.is_last ? 1 : (int64_t)round.threshold;
    search->keeps_shares =
        !sequences->windows &&
        plan_switch(owner->job, CHOICE_CANCELLING, search->effort > SHARES_FROM_SCANS * events);
    if (search->keeps_shares)
        shares_begin(owner, &search->arena, &search->sides, required_count(search),
                     MAX(search->effort, SHARES_FROM_SCANS * events), &search->root);
    choose_children(owner, &search->arena, search, &search->root);
    search_run(owner, &search->root.search, expand, search);
    arena_release(&search->arena, mark);
    for (int i = 0; i < owner->job->threads; search->scratch[i++].events = 0)
        search->effort += search->scratch[i].events;
    return lesser_may_enter(search);
}

typedef struct LabelledSequences {
    const Sequences *sequences;
    const SequenceQuery *query;
    const Contrast *contrast;
} LabelledSequences;

static void mine_pass(Worker *owner, const void *context, const PatternQuery *pattern, Sink sink)
{
    const LabelledSequences *input = context;
    const Sequences *sequences = input->sequences;
    SequenceQuery query = *input->query;

    query.pattern = *pattern;

    ContrastSearch search = {sides_create(owner, sequences, &query, input->contrast), &query,
                             &input->contrast->filter,
                             top_k_create(owner, pattern->top_k, pattern_tie_order, sink),
                             .scratch = NEW_PER_WORKER(owner, ContrastScratch)};
    int64_t one = search.sides.totals[OTHERS]; /* what one labelled sequence is worth */

    job_name_algorithm(owner, "branch and bound, on the CPU alone");
    search.threshold = one * open_root(owner, &search.arena, &search) + 1;

    /* A later pass for different results goes on where the last one ended, which was slow. */
    uint64_t ceiling = overlap_check_ceiling(search.top->check);
    if (ceiling > 0 && ranks_by_excess(&search)) {
        search.threshold = (int64_t)(ceiling - excess_score(0)) + 1;
        search.effort = 4 * SHARES_FROM_SCANS * (size_t)sequences->first_events[sequences->count];
    }
    if (pattern->max_length > 1 && lesser_may_enter(&search))
        search_in_rounds(owner,
                         (Descent){search.threshold / 2, MAX(one * pattern->min_count - 1, 1), 2},
                         search_round, &search);
    top_k_finish(owner, search.top);
}

void contrast_sequences_mine(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                             const Contrast *contrast, Sink sink)
{
    mine_different(owner, &query->pattern, sink, sequence_lister(sequences), mine_pass,
                   &(LabelledSequences){sequences, query, contrast});
}
