/*
 * The search for valuable itemsets. Under a low floor it would get lost in the subsets of one large
 * basket, so a top k is sought in rounds of falling thresholds. Each round starts afresh.
 */
#include "mining/utility/value_node.h"

typedef struct ValueSearch {
    const PatternQuery *query;
    const uint32_t *items; /* by column */
    size_t column_count;
    ValueScratch *scratch; /* per worker */
    TopK *top;
    int64_t least;     /* that a result is known to need */
    int64_t threshold; /* this round misses no result from here on */
} ValueSearch;

static int tie_order(const Finding *a, const Finding *b)
{
    if (a->ids.count != b->ids.count)
        return a->ids.count < b->ids.count ? -1 : 1;
    return compare_ids(a->ids.ids, a->ids.count, b->ids.ids, b->ids.count);
}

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
                   int64_t value)
{
    uint32_t halves[VALUE_IDS];

    split_value(value, halves);
    job_tick(worker, 20 + items.count);
    if (value >= search->least && count >= search->query->min_count &&
        items.count >= search->query->min_length && items.count <= search->query->max_length)
        top_k_offer(worker, search->top, (uint64_t)value,
                    &(Finding){items, count, .other_ids = {halves, VALUE_IDS}});
}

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
    return top_k_would_keep(search->top, (uint64_t)bound, &(Finding){{first, length}});
}

static SearchNode *expand(Worker *worker, Arena *arena, void *context, const SearchNode *searched,
                          uint32_t child)
{
    const ValueSearch *search = context;
    const PatternQuery *query = search->query;
    const ValueNode *parent = (const ValueNode *)searched;
    const Extension *extension = &parent->extensions[child];
    uint32_t length = parent->items.count + 1;

    if (extension->bound < floor_of(search) ||
        !may_win_ties(worker, arena, search, length + 1, extension->bound))
        return NULL;

    ValueScratch *scratch = scratch_of(worker, search);
    ValueNode *node = ARENA_NEW(worker, arena, ValueNode, 1);
    *node = (ValueNode){.items = id_set_with(parent->items, search->items[extension->column],
                                             ARENA_NEW(worker, arena, uint32_t, length))};
    value_node_project(worker, arena, parent, extension, node);
    value_node_count(worker, arena, scratch,
                     (ValueNeeds){floor_of(search), query->min_count, query->max_length - length},
                     false, node);
    report_extensions(worker, search, node);
    if (length + 1 < query->max_length && length + node->extension_count >= query->min_length)
        value_node_open(worker, arena, scratch, floor_of(search), node);
    return node->search.end > 0 ? &node->search : NULL;
}

/* The root's own itemset is that of the required items. */
static Extension sum_rows(const ValueNode *root)
{
    Extension sum = {.count = root->row_count};

    for (uint32_t i = 0; i < root->row_count; i++)
        sum.value += root->rows[i].own;
    return sum;
}

void utility_mine(Worker *owner, const ItemView *baskets, LineValues values,
                  const PatternQuery *query, int64_t min_value, Sink sink)
{
    ValueNeeds needs = {min_value, query->min_count,
                        query->max_length - MIN(query->containing.count, query->max_length)};
    ValueSearch search = {query, .column_count = baskets->item_count,
                          NEW_PER_WORKER(owner, ValueScratch)};
    Arena arena = {0};
    ValueNode root;

    job_name_algorithm(owner, "EFIM, on the CPU alone");
    search.items = value_root_build(owner, baskets, values, query, &needs, &root);
    search.least = needs.value;

    Extension required = sum_rows(&root);
    if (needs.room > 0)
        value_node_count(owner, &arena, scratch_of(owner, &search), needs, true, &root);

    ValueNode opened = root;
    if (needs.room > 1 &&
        query->min_length <= MIN(query->max_length, root.items.count + root.extension_count))
        value_node_open(owner, &arena, search.scratch, search.least, &opened);
    search.threshold = query->top_k > 0 && opened.search.end > 0 ? opened.extensions[0].bound : 0;
    do {
        search.threshold = MAX(search.threshold / 2, search.least);
        search.top = top_k_create(owner, query->top_k, tie_order, sink);
        report(owner, &search, root.items, required.count, required.value);
        report_extensions(owner, &search, &root);
        opened.search.next = 0;
        search_run(owner, &opened.search, expand, &search);
        search.least = MAX(search.least, (int64_t)top_k_floor(search.top));
    } while (search.least < search.threshold);
    top_k_finish(owner, search.top);
}
