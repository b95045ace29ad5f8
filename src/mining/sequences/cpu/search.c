/* The depth-first search for sequential patterns on the CPU. */
#include "containers/sort.h"
#include "mining/sequences/cpu/node.h"
#include "mining/sequences/steps.h"

/* So many of a pattern's sequences are asked first whether an item could be inserted. */
#define SAMPLED_SUPPORTERS 128

/* A GPU prunes less, and might list every pattern of a pruned subtree. They can be countless. */
#define PRUNED_SUBTREE_NODES (1U << 30)

typedef struct CpuSpam {
    const Spam *spam;
    SpamScratch *scratch; /* per worker */
} CpuSpam;

SpamScratch *ready_scratch(Worker *worker, const Spam *spam, SpamScratch *scratch)
{
    const Sequences *sequences = spam->sequences;

    if (!scratch->tallies) {
        scratch->tallies = NEW_ZEROED(worker, ExtensionTally, 2 * sequences->item_count);
        scratch->touched = NEW(worker, uint32_t, 2 * sequences->item_count + 1);
        scratch->item_rows = NEW_ZEROED(worker, uint32_t, sequences->item_count);
        if (spam->query.pattern.target != TARGET_ALL)
            scratch->check = insertion_check_create(worker, sequences);
    }
    return scratch;
}

/* Gives a node whose extensions were counted from lists its own lists or bitmaps. */
static void project(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                    OccurrenceList list, SpamNode *node, Representation representation)
{
    if (representation == LISTS) {
        scan_deliver(worker, arena, spam, scratch, list, node);
        return;
    }
    scan_forget(scratch, node);
    if (spam->sequences->windows)
        gap_bitmaps_build(worker, arena, spam, scratch, node);
    else
        bitmaps_from_list(worker, arena, spam, scratch, list, node);
}

void project_root(Worker *owner, Arena *arena, const Spam *spam, SpamScratch *scratch,
                  SpamNode *root, bool may_take_masks)
{
    Representation representation = choose_root_representation(owner, spam, root, may_take_masks);

    if (representation != STEP_MASKS) {
        project(owner, arena, spam, ready_scratch(owner, spam, scratch), (OccurrenceList){0}, root,
                representation);
        return;
    }
    root->table =
        step_table_build(owner, arena, spam, (IdSpan){root->extensions, root->extension_count});
    root->starts = root->table->starts;
    root->steps = root->table->lists;
}

/* The count of the extended pattern without its last step, which a rule has as its antecedent's. */
static uint32_t prefix_count_after(const SpamNode *node, uint32_t id)
{
    return id & NEW_STEP ? node->count : node->prefix_count;
}

/* For target all, reports the extensions at once, so that a threshold rises before the descent. */
static bool open_node(Worker *worker, Arena *arena, const Spam *spam, SpamNode *node, uint32_t *ids)
{
    bool reports = spam->query.pattern.target == TARGET_ALL;
    uint32_t best = 0;

    for (uint32_t i = 0; i < node->extension_count; i++) {
        ids[node->length] = node->extensions[i];
        best = MAX(best, node->counts[i]);
        if (reports)
            spam_report(worker, spam,
                        &(Finding){{ids, node->length + 1},
                                   node->counts[i],
                                   prefix_count_after(node, node->extensions[i])});
    }
    if (node->extension_count == 0 || !spam_admits(spam, best, node->length + 1 + reports) ||
        !spam_can_complete(spam, (IdSpan){ids, node->length},
                           (IdSpan){node->extensions, node->extension_count}))
        return false;
    node->search = (SearchNode){0, node->extension_count};
    if (spam->bound) {
        uint64_t *order = ARENA_NEW(worker, arena, uint64_t, node->extension_count);

        for (uint32_t i = 0; i < node->extension_count; i++)
            order[i] = with_count(i, node->counts[i]);
        sort_words(worker, order, node->extension_count);
        node->order = order;
    }
    return true;
}

/* Where a node's pattern ends, unless that is a bitmap. */
typedef struct Ends {
    OccurrenceList list;
    IdSpan steps;
} Ends;

/* Lists at least `most`, if there are so many. */
static IdSpan list_supporters(Worker *worker, SpamScratch *scratch, const SpamNode *node, Ends ends,
                              uint32_t most)
{
    OccurrenceList list = ends.list;
    IdSpan steps = ends.steps;
    uint32_t *supporters = VECTOR_RESERVE(worker, &scratch->supporters, node->count + 1);
    uint32_t count = node->layout ? bitmaps_list_supporters(node, most, supporters) : 0;

    for (uint32_t i = 0; i < steps.count && count < most; i++) {
        supporters[count] = node->table->sequences[steps.ids[i] & ~FIRST_OF_SEQUENCE];
        count += steps.ids[i] / FIRST_OF_SEQUENCE;
    }
    for (const Occurrence *at = list.begin; at != list.end && count < most; at++)
        if (at == list.begin || at[-1].sequence != at->sequence)
            supporters[count++] = at->sequence;
    return (IdSpan){supporters, count};
}

/* The sequences in which insertions must be tried: none, if a sample rules out all that matter. */
static IdSpan supporters_to_try(Worker *worker, const CpuSpam *search, const SpamNode *node,
                                Ends ends, IdSpan pattern, bool *may_last)
{
    SpamScratch *scratch = &search->scratch[worker->index];

    *may_last =
        !search->spam->masks ||
        may_have_insertion(worker, search->spam->masks, pattern,
                           list_supporters(worker, scratch, node, ends, SAMPLED_SUPPORTERS));
    if (!*may_last && (search->spam->query.pattern.target == TARGET_CLOSED ||
                       node->count == search->spam->query.pattern.min_count))
        return (IdSpan){NULL, 0};
    return list_supporters(worker, scratch, node, ends, node->count);
}

/*
 * Whether one same item comes just before a single item's first step, in all its sequences. That is
 * a lasting insertion, found without the search from each sequence's start that the full test
 * makes. In one long sequence, that search would be repeated for every item.
 */
static bool always_follows_one_item(const Sequences *sequences, OccurrenceList list)
{
    uint32_t item = NO_ID;

    for (const Occurrence *at = list.begin; at != list.end; at++) {
        if (at != list.begin && at[-1].sequence == at->sequence)
            continue;

        uint32_t begin = sequences->first_events[at->sequence];
        uint32_t start = step_start(sequences->events, begin, at->event);
        if (start == begin || (item != NO_ID && sequences->events[start - 1].item != item))
            return false;
        item = sequences->events[start - 1].item;
    }
    return item != NO_ID;
}

/* Reports a pattern unless one more item, anywhere in it, leaves it enough sequences. */
static void report_unless_absorbed(Worker *worker, const Spam *spam, SpamScratch *scratch,
                                   const SpamNode *node, const uint32_t *ids, IdSpan supporters)
{
    uint32_t needed =
        spam->query.pattern.target == TARGET_CLOSED ? node->count : spam->query.pattern.min_count;

    for (uint32_t i = 0; i < node->extension_count; i++)
        if (node->counts[i] >= needed)
            return;
    if (supporters.count == 0 ||
        (query_accepts(&spam->query, ids, node->length) &&
         !has_insertion(worker, scratch->check, ids, node->length, supporters, needed)))
        spam_report(worker, spam, &(Finding){{ids, node->length}, node->count});
}

/*
 * If a pattern's sequences all go on in the same way, the pattern with that whole rest absorbs
 * every other in the subtree. Then this reports it, unless something fits in before, and returns
 * true.
 */
static bool ends_in_shared_rest(Worker *worker, Arena *arena, const CpuSpam *search,
                                const SpamNode *node, Ends ends, const uint32_t *ids)
{
    SpamScratch *scratch = &search->scratch[worker->index];
    const Spam *spam = search->spam;

    for (uint32_t i = 0; i < node->extension_count; i++)
        if (node->counts[i] < node->count)
            return false;
    if (node->extension_count == 0)
        return false;

    IdSpan supporters = list_supporters(worker, scratch, node, ends, node->count);
    IdSpan whole =
        with_shared_rest(worker, arena, spam->sequences, (IdSpan){ids, node->length}, supporters);
    if (whole.count > 0)
        report_unless_absorbed(worker, spam, scratch,
                               &(SpamNode){.length = whole.count, .count = node->count}, whole.ids,
                               supporters);
    return whole.count > 0;
}

/* Visits one extension: prunes it, counts its own extensions, evaluates it, and projects it. */
static SearchNode *expand(Worker *worker, Arena *arena, void *context, const SearchNode *searched,
                          uint32_t child)
{
    const CpuSpam *search = context;
    const Spam *spam = search->spam;
    const SpamNode *parent = (const SpamNode *)searched;
    uint32_t extension = parent->order ? (uint32_t)parent->order[child] : child;
    uint32_t id = parent->extensions[extension];
    bool tests_closure = spam->query.pattern.target != TARGET_ALL;

    if (!spam_admits(spam, parent->counts[extension], parent->length + 2 - tests_closure))
        return NULL;

    SpamScratch *scratch = ready_scratch(worker, spam, &search->scratch[worker->index]);
    SpamNode *node = ARENA_NEW(worker, arena, SpamNode, 1);
    uint32_t *ids = VECTOR_RESERVE(worker, &scratch->pattern, parent->length + 2);
    *node = (SpamNode){.parent = parent,
                       .id = id,
                       .length = parent->length + 1,
                       .count = parent->counts[extension],
                       .prefix_count = prefix_count_after(parent, id),
                       .table = parent->table};

    /* A node knows only its last id, so the pattern is gathered from its ancestors. */
    for (const SpamNode *link = node; link->length > 0; link = link->parent)
        ids[link->length - 1] = link->id;
    job_tick(worker, node->length);
    if (!spam_may_lead_on(worker, spam, (IdSpan){ids, node->length}, node->count) ||
        spam_subtree_repeats(worker, spam, (IdSpan){ids, node->length}, node->count, parent->count))
        return NULL;

    node->needs_step = spam->query.min_steps > 1 &&
                       count_steps((IdSpan){ids, node->length}) < spam->query.min_steps;
    job_note_nodes(worker, 1, parent->extension_count);

    Ends ends = {0};
    IdSpan supporters = {NULL, 0};
    size_t events = 0;
    bool may_last = false;

    /* First only its ends, which may show that the whole subtree can be pruned. */
    if (parent->layout)
        bitmaps_extend(worker, arena, parent, extension, node);
    else if (parent->table)
        ends.steps = (IdSpan){parent->steps + parent->starts[extension],
                              parent->starts[extension + 1] - parent->starts[extension]};
    else
        ends.list = extension_list(parent, extension);
    if (tests_closure)
        supporters =
            supporters_to_try(worker, search, node, ends, (IdSpan){ids, node->length}, &may_last);
    if (may_last ? (node->length == 1 && always_follows_one_item(spam->sequences, ends.list)) ||
                       has_lasting_insertion(worker, scratch->check, ids, node->length, supporters)
                 : spam->listed_for != TARGET_ALL &&
                       plan_switch(worker->job, CHOICE_BACKWARD_PRUNING, true) &&
                       has_backward_extension(worker, arena, spam, scratch, node, extension)) {
        job_note_nodes(worker, PRUNED_SUBTREE_NODES, 0);
        return NULL;
    }
    if (parent->layout)
        bitmaps_count(worker, arena, spam, parent, extension, node);
    else if (parent->table)
        steps_count(worker, arena, spam, ends.steps, node);
    else
        events = scan_count(worker, arena, spam, scratch, ends.list, node);
    if (tests_closure)
        report_unless_absorbed(worker, spam, scratch, node, ids, supporters);

    /* Only a node with children to search needs its extensions' lists. */
    bool is_open =
        !(tests_closure && ends_in_shared_rest(worker, arena, search, node, ends, ids)) &&
        open_node(worker, arena, spam, node, ids);
    if (parent->table && is_open)
        steps_deliver(worker, arena, spam, scratch, ends.steps, node);
    else if (parent->occurrences && is_open)
        project(worker, arena, spam, scratch, ends.list, node,
                choose_node_representation(worker, spam, node, events));
    else if (parent->occurrences)
        scan_forget(scratch, node);
    return is_open ? &node->search : NULL;
}

/* Has the GPUs search the root's children that are left, if there are any. */
static void hand_over(Worker *owner, const Spam *spam, const SpamNode *root)
{
    uint32_t first = root->search.next;

    if (first == root->extension_count)
        return;

    uint32_t *ids = NEW(owner, uint32_t, root->extension_count - first);
    for (uint32_t child = first; child < root->extension_count; child++)
        ids[child - first] = root->extensions[root->order ? (uint32_t)root->order[child] : child];
    continue_on_gpu(owner);
    spam_on_devices(owner, spam, &(IdSpan){ids, root->extension_count - first});
}

void spam_on_cpu(Worker *owner, const Spam *spam)
{
    const Sequences *sequences = spam->sequences;
    CpuSpam search = {spam, NEW_PER_WORKER(owner, SpamScratch)};
    SpamNode root;
    Arena arena = {0};
    uint32_t single;

    job_name_algorithm(owner, sequences->has_limits ? "spam with time limits" : "spam");
    scan_count_root(owner, &arena, spam, &root);
    if (open_node(owner, &arena, spam, &root, &single)) {
        project_root(owner, &arena, spam, search.scratch, &root, spam->listed_for == TARGET_ALL);
        if (spam->query.pattern.target == TARGET_ALL && spam->listed_for == TARGET_ALL)
            search_until_yield(owner, &root.search, expand, &search);
        else
            search_run(owner, &root.search, expand, &search);
        hand_over(owner, spam, &root);
    }
    arena_free(owner, &arena);
}
