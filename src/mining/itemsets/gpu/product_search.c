/*
 * The search on GPUs: each class is a 1-bit matrix product, and a batch holds thousands.
 *
 * A class is a prefix with its candidates. Its matrix has a row of bits for each candidate, masked
 * by the prefix's baskets. That matrix times its transpose counts every pair: under the prefix a,
 * cell (c, b) is the count of abc. The frequent cells of row c are the candidates of the class ac.
 */
#include "device/frontier.h"
#include "mining/itemsets/gpu/product.h"
#include "mining/itemsets/cpu/node.h"

/*
 * Some rows of a class, as the frontier stores them. Its ids are the root's columns for the prefix,
 * the perfect items and the class's own columns, and then each row's count.
 */
typedef struct Class {
    uint32_t prefix_length;
    uint32_t perfect_count;
    uint32_t candidate_count;
    uint32_t column_count;
    uint32_t first_row;
    uint32_t rows;
    uint32_t looks_ahead; /* it asks only whether all candidates together are frequent */
    uint32_t ids[];
} Class;

typedef struct DeviceSearch {
    const Miner *miner;
    const Root *root;
    ProductCounter *counter;
    Arena *arenas; /* per worker */
    Frontier *frontier;
} DeviceSearch;

/* A class's parts, as the root's columns. */
typedef struct OpenClass {
    IdSpan prefix;
    IdSpan perfect;
    const uint32_t *columns;
    const uint32_t *counts;
    uint32_t candidate_count;
    uint32_t column_count;
} OpenClass;

static size_t class_ids(const Class *class)
{
    return sizeof *class / sizeof(uint32_t) + class->prefix_length + class->perfect_count +
           class->column_count + class->rows;
}

static OpenClass open_class(const Class *class)
{
    const uint32_t *perfect = class->ids + class->prefix_length;
    const uint32_t *columns = perfect + class->perfect_count;

    return (OpenClass){
        {class->ids, class->prefix_length}, {perfect, class->perfect_count}, columns,
        columns + class->column_count,      class->candidate_count,          class->column_count};
}

/* A look-ahead moves all candidates but the last into the prefix, to meet the closure items. */
static Product class_shape(const DeviceSearch *search, const Class *class)
{
    uint32_t moved = class->looks_ahead ? class->candidate_count - 1 : 0;

    return (Product){
        .prefix_length = class->prefix_length + moved,
        .columns = class->column_count - moved,
        .first_row = class->first_row,
        .rows = class->looks_ahead ? 1 : class->rows,
        .triangular = !miner_tests_closure(search->miner),
    };
}

/* Queues a class's rows from `first_row` on, in pieces that each fit a batch. */
static void put_class(Worker *worker, const DeviceSearch *search, const OpenClass *open,
                      uint32_t first_row, bool looks_ahead)
{
    while (first_row < open->candidate_count) {
        Class header = {open->prefix.count, open->perfect.count, open->candidate_count,
                        open->column_count, first_row,           open->candidate_count - first_row,
                        looks_ahead};
        Product piece = product_piece(search->counter, class_shape(search, &header));

        if (!looks_ahead) {
            header.rows = piece.rows;
            header.column_count = piece.columns;
        }

        Class *class = (Class *)frontier_put(worker, search->frontier, class_ids(&header),
                                             product_cost(search->counter, piece));
        *class = header;

        uint32_t *ids = copy_ids(class->ids, open->prefix.ids, open->prefix.count);
        ids = copy_ids(ids, open->perfect.ids, open->perfect.count);
        ids = copy_ids(ids, open->columns, header.column_count);
        copy_ids(ids, open->counts + first_row, header.rows);
        first_row += header.rows;
    }
}

static uint32_t *write_items(const Root *root, uint32_t *items, const uint32_t *columns,
                             uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        items[i] = root->items[columns[i]];
    return items + count;
}

/* The class as a node without data, which is enough to evaluate its children by their counts. */
static Node class_node(Worker *worker, Arena *arena, const Root *root, const Class *class)
{
    OpenClass open = open_class(class);
    uint32_t *items = ARENA_NEW(worker, arena, uint32_t, class_ids(class));
    uint32_t *columns =
        write_items(root, write_items(root, items, open.prefix.ids, open.prefix.count),
                    open.perfect.ids, open.perfect.count);
    uint32_t *counts = ARENA_NEW(worker, arena, uint32_t, class->first_row + class->rows);

    write_items(root, columns, open.columns, open.column_count);
    copy_ids(counts + class->first_row, open.counts, class->rows);
    return (Node){
        .prefix = {&root->prefix, items, open.prefix.count, open.perfect.count,
                   root->prefix.fixed + open.prefix.count,
                   root->prefix.perfect + open.perfect.count},
        .items = columns,
        .counts = counts,
    };
}

/* Queues the class of the child that `row` of its parent makes. */
static void put_child(Worker *worker, Arena *arena, const DeviceSearch *search,
                      const OpenClass *parent, uint32_t row, const Node *child,
                      const uint64_t *kept)
{
    uint32_t *prefix = ARENA_NEW(worker, arena, uint32_t, parent->prefix.count + 1);
    uint32_t *perfect =
        ARENA_NEW(worker, arena, uint32_t, parent->perfect.count + child->prefix.own_perfect);
    uint32_t *columns = ARENA_NEW(worker, arena, uint32_t, child->column_count);
    uint32_t *added = copy_ids(perfect, parent->perfect.ids, parent->perfect.count);

    *copy_ids(prefix, parent->prefix.ids, parent->prefix.count) = parent->columns[row];
    for (uint32_t i = 0; i < child->prefix.own_perfect; i++)
        added[i] = search->root->column_of_item[child->prefix.items[1 + i]];
    for (uint32_t i = 0; i < child->column_count; i++)
        columns[i] = parent->columns[(uint32_t)kept[i]];

    OpenClass open = {{prefix, parent->prefix.count + 1},
                      {perfect, parent->perfect.count + child->prefix.own_perfect},
                      columns,
                      child->counts,
                      child->candidate_count,
                      child->column_count};
    put_class(worker, search, &open, 0, search->miner->query.pattern.target == TARGET_MAXIMAL);
}

/* Turns each row's hits into a child, which is reported and queued. */
static void finish_rows(Worker *worker, Arena *arena, const DeviceSearch *search,
                        const Class *class, const Product *product, const Hit *hit, const Hit *end)
{
    OpenClass open = open_class(class);
    Node node = class_node(worker, arena, search->root, class);
    uint64_t *kept = ARENA_NEW(worker, arena, uint64_t, class->column_count);
    ArenaMark mark = arena_mark(arena);

    for (uint32_t row = class->first_row; row < class->first_row + class->rows; row++) {
        uint32_t first_cell = product_cell(product, row, 0);
        uint32_t kept_count = 0;

        for (; hit < end && hit->cell < first_cell + product->columns; hit++)
            if (hit->cell - first_cell != row)
                kept[kept_count++] = with_count(hit->cell - first_cell, hit->count);
        job_tick(worker, 30 + 5 * (size_t)kept_count);
        if (!miner_wants_child(search->miner, &node.prefix, node.counts[row], row))
            continue;

        const Node *child =
            node_from_counts(worker, arena, search->miner, &node, row, kept, kept_count);
        if (child)
            put_child(worker, arena, search, &open, row, child, kept);
        arena_release(arena, mark);
    }
}

/* Reports the set of all candidates if it is frequent, and else queues the class in full. */
static void finish_look_ahead(Worker *worker, Arena *arena, const DeviceSearch *search,
                              const Class *class, const Hit *hit, const Hit *end)
{
    OpenClass open = open_class(class);

    /* No closure item's cell can reach the minimum unless the first cell does. */
    if (hit == end) {
        put_class(worker, search, &open, 0, false);
        return;
    }

    Node node = class_node(worker, arena, search->root, class);
    Prefix prefix = {&node.prefix,
                     node.items,
                     class->candidate_count,
                     0,
                     node.prefix.fixed + class->candidate_count,
                     node.prefix.perfect};
    miner_report(worker, search->miner, &prefix, hit->count, end - hit > 1);
}

/* Counts a batch of classes on a device, and queues what follows from the hits. */
static void run_batch(Worker *worker, void *context, const uint32_t *begin, const uint32_t *end)
{
    const DeviceSearch *search = context;
    ProductBatch *batch = product_batch_begin(worker, search->counter);
    Arena *arena = &search->arenas[worker->index];

    for (const uint32_t *at = begin; at < end; at += class_ids((const Class *)at)) {
        const Class *class = (const Class *)at;
        OpenClass open = open_class(class);
        uint32_t *ids = product_add(worker, search->counter, class_shape(search, class));

        copy_ids(copy_ids(ids, open.prefix.ids, open.prefix.count), open.columns,
                 open.column_count);
    }
    product_batch_count(worker, search->counter, miner_min_count(search->miner));

    const Product *product = batch->products.data;
    const Hit *hit = batch->hits.data;
    const Hit *last_hit = hit + batch->hits.count;
    for (const uint32_t *at = begin; at < end; at += class_ids((const Class *)at), product++) {
        const Class *class = (const Class *)at;
        const Hit *first_hit = hit;

        while (hit < last_hit && hit->cell < product->first_cell + product->rows * product->columns)
            hit++;
        if (class->looks_ahead)
            finish_look_ahead(worker, arena, search, class, first_hit, hit);
        else
            finish_rows(worker, arena, search, class, product, first_hit, hit);
        arena_release(arena, (ArenaMark){0});
    }
}

void search_products_on_devices(Worker *owner, const Miner *miner, const Root *root)
{
    DeviceSearch search = {miner, root, product_counter_create(owner, &root->columns, 0),
                           NEW_PER_WORKER(owner, Arena), NULL};
    uint32_t *columns = NEW(owner, uint32_t, root->column_count);

    job_name_algorithm(owner, "frontier expansion, %s%s", product_kernel_name(search.counter),
                       search.counter->streams ? ", in blocks of baskets" : "");
    for (uint32_t column = 0; column < root->column_count; column++)
        columns[column] = column;
    search.frontier = frontier_create(owner, search.counter->batch_cost, run_batch, &search);

    /*
     * The newest batch is taken first, and a rising threshold needs the most frequent items first.
     * So under one, the root's rows go in passes that each double the columns.
     */
    uint32_t end =
        miner->query.bound ? MIN(root->first_child + 16, root->column_count) : root->column_count;
    for (uint32_t begin = root->first_child; begin < end;
         begin = end, end = (uint32_t)MIN(2 * (size_t)end, root->column_count)) {
        OpenClass open = {{NULL, 0}, {NULL, 0},         columns, root->columns.item_counts,
                          end,       root->column_count};

        if (!miner_admits(miner, root->columns.item_counts[begin], 1))
            break;
        put_class(owner, &search, &open, begin, false);
        frontier_run(owner, search.frontier);
    }
}
