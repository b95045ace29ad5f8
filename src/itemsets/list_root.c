/* The root as a sparse node. */
#include "base/pool.h"
#include "itemsets/node.h"

#define BASKETS_PER_STRIPE 8192

/* Threads write the root in stripes of baskets, each with its own cursor for every column. */
typedef struct RootWriting {
    const Root *root;
    size_t stripe_baskets;
    uint32_t *cursors; /* per stripe: one for each column, then one into the rows */
    uint32_t *rows;
    uint32_t *occurrences;
} RootWriting;

static uint32_t *stripe_cursors(const RootWriting *writing, size_t first_basket)
{
    return writing->cursors +
           first_basket / writing->stripe_baskets * (writing->root->column_count + 1);
}

static void measure_stripe(Worker *worker, void *argument, size_t begin, size_t end)
{
    const RootWriting *writing = argument;
    const Root *root = writing->root;
    uint32_t *counts = stripe_cursors(writing, begin);
    uint32_t size = 0;

    for (size_t basket = begin; basket < end; basket++) {
        const IdList *list = root->lists[basket];

        for (uint32_t i = 0; i < list->length; i++)
            counts[MIN(root->column_of_id[list->ids[i]], root->column_count)]++;
        job_tick(worker, list->length + 2);
    }
    for (uint32_t column = 0; column < root->column_count; column++)
        size += counts[column];
    counts[root->column_count] = size + (uint32_t)(end - begin);
}

static void write_stripe(Worker *worker, void *argument, size_t begin, size_t end)
{
    const RootWriting *writing = argument;
    const Root *root = writing->root;
    uint32_t *cursors = stripe_cursors(writing, begin);
    uint32_t offset = cursors[root->column_count];
    IdVector unsorted = {0};

    for (size_t basket = begin; basket < end; basket++) {
        const IdList *list = root->lists[basket];
        uint32_t *columns = VECTOR_RESERVE(worker, &unsorted, list->length + RANKED_AT_ONCE);
        uint32_t *row = writing->rows + offset;
        uint32_t length = 0;

        for (uint32_t i = 0; i < list->length; i++) {
            columns[length] = root->column_of_id[list->ids[i]];
            length += columns[length] != NO_ID;
        }
        sort_by_ranking(worker, columns, length, row);
        row[length] = NO_ID;
        for (uint32_t i = 0; i < length; i++)
            writing->occurrences[cursors[row[i]]++] = offset;
        offset += length + 1;
        job_tick(worker, 10 * (size_t)list->length + 2);
    }
    job_free(worker, unsorted.data);
}

void list_node_from_root(Worker *owner, Node *node, const Root *root)
{
    size_t size = root->occurrences + root->basket_count;
    size_t width = root->column_count + 1;
    size_t stripes = CLAMP(MIN(root->basket_count / BASKETS_PER_STRIPE, size / width), 1,
                           (size_t)owner->job->threads);

    if (size > UINT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT,
                 "Sparse data may have at most 4294967295 baskets and frequent items in them.");

    RootWriting writing = {root, divide_up(root->basket_count, stripes),
                           NEW_ZEROED(owner, uint32_t, stripes * width), NEW(owner, uint32_t, size),
                           NEW(owner, uint32_t, root->occurrences)};
    uint32_t *starts = NEW(owner, uint32_t, width);
    uint32_t total = 0;

    if (stripes > 1)
        parallel_for(owner, root->basket_count, writing.stripe_baskets, measure_stripe, &writing);
    else
        copy_ids(writing.cursors, root->counts, root->column_count);
    for (size_t column = 0; column < width; column++) {
        total = column < root->column_count ? total : 0;
        starts[column] = total;
        for (uint32_t *cursor = writing.cursors + column;
             cursor < writing.cursors + stripes * width; cursor += width) {
            uint32_t count = *cursor;

            *cursor = total;
            total += count;
        }
    }
    parallel_for(owner, root->basket_count, writing.stripe_baskets, write_stripe, &writing);
    job_free(owner, writing.cursors);
    node->rows = writing.rows;
    node->occurrences = writing.occurrences;
    node->starts = starts;
}
