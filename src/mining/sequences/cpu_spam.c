/* The depth-first search for sequential patterns on the CPU. */
#include "containers/sort.h"
#include "mining/sequences/spam_node.h"

/* What scanning one event twice costs, in units of one word of one candidate. */
#define EVENT_COST 5.0

/* A GPU would list every pattern of a pruned subtree, and they can be countless. */
#define PRUNED_SUBTREE_NODES (1U << 30)

typedef struct CpuSpam {
    const Spam *spam;
    SpamScratch *scratch; /* per worker */
} CpuSpam;

static SpamScratch *scratch_of(Worker *worker, const CpuSpam *search)
{
    SpamScratch *scratch = &search->scratch[worker->index];
    const Sequences *sequences = search->spam->sequences;

    if (!scratch->tallies) {
        scratch->tallies = NEW_ZEROED(worker, ExtensionTally, 2 * sequences->item_count);
        scratch->touched = NEW(worker, uint32_t, 2 * sequences->item_count + 1);
        scratch->item_rows = NEW_ZEROED(worker, uint32_t, sequences->item_count);
        if (search->spam->query.pattern.target != TARGET_ALL)
            scratch->check = insertion_check_create(worker, sequences);
    }
    return scratch;
}

/* Per supporter, bitmaps count every item at every node, while lists scan only the windows. */
static bool gap_bitmaps_pay(Worker *worker, const Sequences *sequences, const SpamNode *root)
{
    uint32_t steps = sequences->first_steps[sequences->count];
    double events = sequences->first_events[sequences->count];
    double words = 1.5 * steps / WORD_BITS + (double)sequences->count / 16;
    double bytes = words * (WORD_BITS * sizeof(Reach) + root->extension_count * sizeof(uint64_t));
    double reached = 0;

    for (const Window *window = sequences->windows; window < sequences->windows + steps; window++)
        reached += window->last_next + 1 - MIN(window->first_next, window->last_next + 1);

    double as_bitmaps = root->extension_count * MAX(words / (double)sequences->count, 1);
    double as_lists = EVENT_COST * reached / steps * events / steps + 40;
    return bytes < (double)job_room(worker) / 4 && as_bitmaps < as_lists;
}

/* Compares what an average child would cost either way. `events` follow the node's own ends. */
static bool bitmaps_pay(Worker *worker, const Spam *spam, const SpamNode *node, size_t events)
{
    Representation forced = forced_methods(worker->job)->representation;
    double extensions = node->extension_count;
    double words = 1.5 * (double)events / WORD_BITS + node->count / 16.0 + 1;
    double child_count = 0;

    if (spam->sequences->windows && (spam->sequences->has_span || node->length > 0))
        return false;
    if (forced != REPRESENTATION_AUTO)
        return forced == REPRESENTATION_BITMAPS;
    if (spam->sequences->windows)
        return gap_bitmaps_pay(worker, spam->sequences, node);
    if (extensions * words * sizeof(uint64_t) >
        (double)job_room(worker) / 4 / (node->length > 0 ? worker->job->threads : 1))
        return false;
    for (uint32_t i = 0; i < node->extension_count; i++)
        child_count += node->counts[i] / extensions;

    double as_bitmaps = extensions * MIN(words, 3 * child_count) + 3 * words +
                        EVENT_COST * (double)events / extensions;
    double as_lists = child_count * (EVENT_COST * (double)events / node->count / 2 + 40);
    return as_bitmaps < as_lists;
}

/* Readies a node whose extensions are counted from lists. */
static void project(Worker *worker, Arena *arena, const Spam *spam, SpamScratch *scratch,
                    OccurrenceList list, SpamNode *node, size_t events)
{
    if (bitmaps_pay(worker, spam, node, events)) {
        scan_forget(scratch, node);
        if (spam->sequences->windows)
            gap_bitmaps_build(worker, arena, spam, scratch, node);
        else
            bitmaps_from_list(worker, arena, spam, scratch, list, node);
    } else {
        scan_deliver(worker, arena, spam, scratch, list, node);
    }
}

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

static IdSpan list_supporters(Worker *worker, SpamScratch *scratch, const SpamNode *node,
                              OccurrenceList list)
{
    uint32_t *supporters = VECTOR_RESERVE(worker, &scratch->supporters, node->count);

    if (node->layout)
        bitmaps_list_supporters(node, supporters);
    for (const Occurrence *at = list.begin; at != list.end; at++)
        if (at == list.begin || at[-1].sequence != at->sequence)
            *supporters++ = at->sequence;
    return (IdSpan){scratch->supporters.data, node->count};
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
    if (query_accepts(&spam->query, ids, node->length) &&
        !has_insertion(worker, scratch->check, ids, node->length, supporters, needed))
        spam_report(worker, spam, &(Finding){{ids, node->length}, node->count});
}

/* Visits one extension: prunes it, counts its own extensions, judges it, and projects it. */
static SearchNode *expand(Worker *worker, Arena *arena, void *context, const SearchNode *searched,
                          uint32_t child)
{
    const Spam *spam = ((const CpuSpam *)context)->spam;
    const SpamNode *parent = (const SpamNode *)searched;
    uint32_t extension = parent->order ? (uint32_t)parent->order[child] : child;
    uint32_t id = parent->extensions[extension];
    bool judges = spam->query.pattern.target != TARGET_ALL;

    if (!spam_admits(spam, parent->counts[extension], parent->length + 2 - judges))
        return NULL;

    SpamScratch *scratch = scratch_of(worker, context);
    SpamNode *node = ARENA_NEW(worker, arena, SpamNode, 1);
    uint32_t *ids = VECTOR_RESERVE(worker, &scratch->pattern, parent->length + 2);
    *node = (SpamNode){.parent = parent,
                       .id = id,
                       .length = parent->length + 1,
                       .count = parent->counts[extension],
                       .prefix_count = prefix_count_after(parent, id)};
    for (const SpamNode *link = node; link->length > 0; link = link->parent)
        ids[link->length - 1] = link->id;
    job_tick(worker, node->length);
    if (!spam_may_lead_on(worker, spam, (IdSpan){ids, node->length}, node->count))
        return NULL;

    job_note_nodes(worker, 1, parent->extension_count);

    OccurrenceList list = {NULL, NULL};
    IdSpan supporters = {NULL, 0};
    size_t events = 0;
    if (parent->layout)
        bitmaps_extend(worker, arena, parent, extension, node);
    else
        list = (OccurrenceList){parent->occurrences + parent->starts[extension],
                                parent->occurrences + parent->starts[extension + 1]};
    if (judges) {
        supporters = list_supporters(worker, scratch, node, list);
        if (has_lasting_insertion(worker, scratch->check, ids, node->length, supporters)) {
            job_note_nodes(worker, PRUNED_SUBTREE_NODES, 0);
            return NULL;
        }
    }
    if (parent->layout)
        bitmaps_count(worker, arena, spam, parent, extension, node);
    else
        events = scan_count(worker, arena, spam, scratch, list, node);
    if (judges)
        report_unless_absorbed(worker, spam, scratch, node, ids, supporters);

    bool is_open = open_node(worker, arena, spam, node, ids);
    if (!parent->layout && is_open)
        project(worker, arena, spam, scratch, list, node, events);
    else if (!parent->layout)
        scan_forget(scratch, node);
    return is_open ? &node->search : NULL;
}

void spam_on_cpu(Worker *owner, const Spam *spam)
{
    const Sequences *sequences = spam->sequences;
    CpuSpam search = {spam, NEW_PER_WORKER(owner, SpamScratch)};
    SpamNode root = {.count = spam->searched.count};
    Arena arena = {0};
    uint32_t single;

    job_name_algorithm(owner,
                       sequences->has_limits ? "spam with time limits, on the CPU alone" : "spam");
    scan_count_root(owner, &arena, spam, &root);
    if (open_node(owner, &arena, spam, &root, &single)) {
        size_t events =
            (size_t)sequences->first_events[sequences->count] * root.count / sequences->count;

        project(owner, &arena, spam, scratch_of(owner, &search), (OccurrenceList){NULL, NULL},
                &root, events);
        search_run(owner, &root.search, expand, &search);
    }
    arena_free(owner, &arena);
}
