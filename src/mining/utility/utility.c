/*
 * The search for valuable itemsets. Under a low floor it would get lost in the subsets of one large
 * basket, so a top k is sought in rounds of falling thresholds. Each round starts afresh.
 */
#include "mining/common/thresholds.h"
#include "mining/itemsets/support.h"
#include "mining/utility/value_node.h"

typedef struct ValueSearch {
    const PatternQuery *query;
    const uint32_t *items; /* by column */
    size_t column_count;
    ValueScratch *scratch; /* per worker */
    Sink sink;
    Extension required; /* the itemset of just the required items */
    ValueNode root;     /* with all its extensions */
    ValueNode opened;   /* with those that are its children */

    TopK *top;
    int64_t least;     /* that a result is known to need */
    int64_t threshold; /* this round misses no result from here on */
} ValueSearch;

/* Of equal values the shorter itemset wins, and then item order. */
static int tie_order(const Finding *a, const Finding *b)
{
    if (a->ids.count != b->ids.count)
        return a->ids.count < b->ids.count ? -1 : 1;
    return id_order(a, b);
}

/* The value below which this round needs nothing. */
static int64_t floor_of(const ValueSearch *search)
{
    return MAX(search->threshold, (int64_t)top_k_floor(search->top));
}

static ValueScratch *scratch_of(Worker *worker, const ValueSearch *search)
{
    ValueScratch *scratch = &search->scratch[worker->index];

    if (!scratch->tallies) {
        scratch->tallies = NEW_ZEROED(worker, ColumnTally, search->column_count);
        scratch->touched = NEW(worker, uint32_t, search->column_count + 1);
    }
    return scratch;
}

static void report(Worker *worker, const ValueSearch *search, IdSpan items, uint32_t count,
                   ValuePayload value)
{
    job_tick(worker, 20 + items.count);
    if (value >= search->least && count >= search->query->min_count &&
        items.count >= search->query->min_length && items.count <= search->query->max_length &&
        !lacks_any(search->query, items))
        top_k_offer(worker, search->top,
                    &(Finding){items, count, .score = (uint64_t)value, .payload = PAYLOAD(value)});
}

/* Reports all of a node's extensions before any is searched, so that the floor rises early. */
static void report_extensions(Worker *worker, const ValueSearch *search, const ValueNode *node)
{
    uint32_t *room =
        VECTOR_RESERVE(worker, &search->scratch[worker->index].items, node->items.count + 1);

    for (uint32_t i = 0; i < node->extension_count; i++) {
        const Extension *extension = &node->extensions[i];

        if (extension->value >= MAX(search->least, (int64_t)top_k_floor(search->top)))
            report(worker, search, id_set_with(node->items, search->items[extension->column], room),
                   extension->count, extension->value);
    }
}

/* Lines of no value make countless ties, of which only the shortest can win. */
static bool may_win_ties(Worker *worker, Arena *arena, const ValueSearch *search, uint32_t length,
                         int64_t bound)
{
    if ((uint64_t)bound != top_k_floor(search->top))
        return true;
    length = MAX(length, search->query->min_length);

    uint32_t *first = ARENA_NEW(worker, arena, uint32_t, length);
    fill_with_indexes(first, length);
    return top_k_would_keep(search->top, &(Finding){{first, length}, .score = (uint64_t)bound});
}

static SearchNode *expand(Worker *worker, Arena *arena, void *context, const SearchNode *searched,
                          uint32_t child)
{
    const ValueSearch *search = context;
    const PatternQuery *query = search->query;
    const ValueNode *parent = (const ValueNode *)searched;
    const Extension *extension = &parent->extensions[child];
    uint32_t length = parent->items.count + 1;

    if (extension->bound < floor_of(search) || extension->column > parent->last_column ||
        !may_win_ties(worker, arena, search, length + 1, extension->bound))
        return NULL;

    ValueScratch *scratch = scratch_of(worker, search);
    ValueNode *node = ARENA_NEW(worker, arena, ValueNode, 1);
    *node = (ValueNode){.items = id_set_with(parent->items, search->items[extension->column],
                                             ARENA_NEW(worker, arena, uint32_t, length)),
                        .last_column = NO_ID};
    if (lacks_any(query, node->items) ||
        (search->top->check &&
         all_within_overlap(worker, search->top->check, &(Finding){node->items, extension->count},
                            query->min_count)))
        return NULL;
    value_node_project(worker, arena, parent, extension, node);
    value_node_count(worker, arena, scratch,
                     (ValueNeeds){floor_of(search), query->min_count, query->max_length - length},
                     false, node);
    report_extensions(worker, search, node);

    /*
     * Say that an item adds value in every one of the node's baskets. Then each longer itemset
     * without it has a twin with it, which has the same baskets and is worth more.
     */
    if (search->top->check && node->extension_count > 0 &&
        length + node->extension_count <= query->max_length)
        node->last_column = first_gainful_column(worker, node, extension->count);
    if (length + 1 < query->max_length && length + node->extension_count >= query->min_length)
        value_node_open(worker, arena, scratch, floor_of(search), node);
    return node->search.end > 0 ? &node->search : NULL;
}

/* Each round fills a top k of its own. A full one proves a value that all results reach. */
static bool search_round(Worker *owner, void *context, Round round)
{
    ValueSearch *search = context;

    search->threshold = MAX((int64_t)round.threshold, search->least);
    search->top = top_k_create(owner, search->query->top_k, tie_order, search->sink);
    report(owner, search, search->root.items, search->required.count, search->required.value);
    report_extensions(owner, search, &search->root);
    search->opened.search.next = 0;
    search_run(owner, &search->opened.search, expand, search);

    /* Only a full top k makes mine_different run another pass, so nothing may keep it short. */
    int64_t floor = (int64_t)top_k_floor(search->top);
    if (!search->top->check)
        search->least = MAX(search->least, floor);
    return MAX(search->least, floor) < search->threshold;
}

typedef struct ValuedBaskets {
    const ItemView *baskets;
    LineValues values;
    int64_t min_value;
} ValuedBaskets;

static void mine_pass(Worker *owner, const void *context, const PatternQuery *query, Sink sink)
{
    const ValuedBaskets *input = context;
    ValueNeeds needs = {input->min_value, query->min_count,
                        query->max_length - MIN(query->containing.count, query->max_length)};
    ValueSearch search = {query, .column_count = input->baskets->item_count,
                          NEW_PER_WORKER(owner, ValueScratch), sink};
    ValueNode *root = &search.root;
    Arena arena = {0};

    job_name_algorithm(owner, "EFIM, on the CPU alone");
    search.items = value_root_build(owner, input->baskets, input->values, query, &needs, root);
    search.least = needs.value;
    search.required.count = root->row_count;
    for (uint32_t i = 0; i < root->row_count; i++)
        search.required.value += root->rows[i].own;
    if (needs.room > 0)
        value_node_count(owner, &arena, scratch_of(owner, &search), needs, true, root);
    search.opened = *root;
    if (needs.room > 1 &&
        query->min_length <= MIN(query->max_length, root->items.count + root->extension_count))
        value_node_open(owner, &arena, search.scratch, search.least, &search.opened);

    /* The first child has the highest bound. */
    int64_t highest =
        query->top_k > 0 && search.opened.search.end > 0 ? search.opened.extensions[0].bound : 0;
    search_in_rounds(owner, (Descent){highest / 2, search.least, 2}, search_round, &search);
    top_k_finish(owner, search.top);
}

void utility_mine(Worker *owner, const ItemView *baskets, LineValues values,
                  const PatternQuery *query, int64_t min_value, Sink sink)
{
    mine_different(owner, query, sink, itemset_lister(baskets), mine_pass,
                   &(ValuedBaskets){baskets, values, min_value});
}
