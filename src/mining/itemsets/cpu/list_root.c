/*
 * The root as a sparse node. Its rows take about as much memory as the packed baskets, and its
 * occurrences twice that. So where memory is short it is searched in passes, each with the
 * occurrences of only some neighbouring columns. Threads write both in stripes of baskets.
 */
#include "mining/itemsets/cpu/node.h"
#include "runtime/threads.h"

#define BASKETS_PER_STRIPE 8192
#define OCCURRENCES_AT_ONCE 512

/* Another pass reads the rows again, which is little beside this much fresh memory. */
#define MOST_PASS_BYTES (1024 * MEGABYTE)

/* Where memory is too tight for passes of this share of the occurrences, failing beats crawling. */
#define LEAST_PASS_SHARE 32

typedef struct RootLists {
    const Root *root;
    bool tests_closure;
    Column rows;

    size_t stripe_count;
    size_t stripe_baskets;
    size_t *row_starts; /* per stripe, and then the end of the last */
    uint32_t *cursors;  /* per stripe and column: first a count, then a place in `occurrences` */

    uint32_t begin; /* the children of this pass */
    uint32_t end;
    uint32_t *occurrences;
} RootLists;

static uint32_t *stripe_cursors(const RootLists *lists, size_t stripe)
{
    return lists->cursors + stripe * lists->root->column_count;
}

/* Finds how many entries a stripe's rows will take. */
static void measure_stripe(Worker *worker, void *argument, size_t first, size_t last)
{
    const RootLists *lists = argument;
    const ItemView *columns = &lists->root->columns;
    size_t size = 0;

    for (size_t basket = first; basket < last; basket++) {
        IdList list = dataset_list(columns->dataset, basket);
        uint32_t length = 0;

        for (uint32_t i = 0; i < list.length; i++)
            length += columns->item_of_id[list_id(list, i)] != NO_ID;
        size += is_useful_row(length, lists->tests_closure) ? length + 1 : 0;
        job_tick(worker, list.length + 2);
    }
    lists->row_starts[first / lists->stripe_baskets + 1] = size;
}

/* Writes a stripe's baskets as sorted rows, and counts each column's occurrences in it. */
static void write_rows(Worker *worker, void *argument, size_t first, size_t last)
{
    const RootLists *lists = argument;
    const ItemView *columns = &lists->root->columns;
    size_t stripe = first / lists->stripe_baskets;
    uint32_t *counts = stripe_cursors(lists, stripe);
    size_t offset = lists->row_starts[stripe];
    const Column rows = lists->rows;
    const uint32_t first_listed = !lists->tests_closure;
    IdVector scratch = {0};

    for (size_t basket = first; basket < last; basket++) {
        IdList list = dataset_list(columns->dataset, basket);
        uint32_t *sorted =
            VECTOR_RESERVE(worker, &scratch, 2 * (size_t)list.length + RANKED_AT_ONCE);
        uint32_t *kept = sorted + list.length;
        uint32_t length = 0;

        for (uint32_t i = 0; i < list.length; i++) {
            kept[length] = columns->item_of_id[list_id(list, i)];
            length += kept[length] != NO_ID;
        }
        job_tick(worker, 10 * (size_t)list.length + 2);
        if (!is_useful_row(length, lists->tests_closure))
            continue;
        sort_by_ranking(worker, kept, length, sorted);
        for (uint32_t i = 0; i < length; i++) {
            column_put(rows, offset++, sorted[i]);
            counts[sorted[i]] += i >= first_listed;
        }
        column_put(rows, offset++, row_end(rows));
    }

    /* One stripe is not measured, so its end was only a bound. */
    if (lists->stripe_count == 1)
        lists->row_starts[1] = offset;
    job_free(worker, scratch.data);
}

/* Cuts the baskets into stripes, and has their rows written end to end. */
static void create_rows(Worker *owner, RootLists *lists)
{
    const Root *root = lists->root;
    size_t stripes =
        CLAMP(MIN(root->basket_count / BASKETS_PER_STRIPE, root->occurrences / root->column_count),
              1, (size_t)owner->job->threads);

    lists->stripe_baskets = divide_up(root->basket_count, stripes);
    lists->stripe_count = stripes = divide_up(root->basket_count, lists->stripe_baskets);
    lists->cursors = NEW_ZEROED(owner, uint32_t, stripes * root->column_count);
    lists->row_starts = NEW_ZEROED(owner, size_t, stripes + 1);
    if (stripes == 1)
        lists->row_starts[1] = root->occurrences + MIN(root->basket_count, root->occurrences);
    else
        parallel_for(owner, root->basket_count, lists->stripe_baskets, measure_stripe, lists);
    for (size_t stripe = 0; stripe < stripes; stripe++)
        lists->row_starts[stripe + 1] += lists->row_starts[stripe];
    if (lists->row_starts[stripes] > UINT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT, "The frequent items may occur at most 4294967295 times.");
    lists->rows = column_create(owner, lists->row_starts[stripes], width_for(root->column_count));
    parallel_for(owner, root->basket_count, lists->stripe_baskets, write_rows, lists);
}

/* Picks this pass's entries without a branch, as their pattern cannot be predicted. */
ALWAYS_INLINE void list_occurrences(Worker *worker, const RootLists *lists, size_t stripe,
                                    Column rows)
{
    const uint32_t begin = lists->begin;
    const uint32_t children = lists->end - begin;
    const uint32_t first_listed = !lists->tests_closure;
    uint32_t *cursors = stripe_cursors(lists, stripe);
    uint32_t *occurrences = lists->occurrences;
    uint32_t row = (uint32_t)lists->row_starts[stripe];
    uint32_t listed_columns[OCCURRENCES_AT_ONCE];
    uint32_t listed_rows[OCCURRENCES_AT_ONCE];

    for (size_t at = row, last = lists->row_starts[stripe + 1]; at < last;) {
        size_t count = 0;

        for (size_t stop = MIN(at + OCCURRENCES_AT_ONCE, last); at < stop; at++) {
            uint32_t column = (uint32_t)column_at(rows, at);

            listed_columns[count] = column;
            listed_rows[count] = row;
            count += (column - begin < children) & (at - row >= first_listed);
            row = column == row_end(rows) ? (uint32_t)at + 1 : row;
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t *place = &occurrences[cursors[listed_columns[i]]++];

            __builtin_prefetch(place + CACHE_LINE / sizeof *place, 1, 2);
            *place = listed_rows[i];
        }
        job_tick(worker, 4 * (size_t)OCCURRENCES_AT_ONCE);
    }
}

static void write_occurrences(Worker *worker, void *argument, size_t stripe, size_t end)
{
    const RootLists *lists = argument;

    (void)end;
    if (lists->rows.width == sizeof(uint16_t))
        list_occurrences(worker, lists, stripe, (Column){lists->rows.data, sizeof(uint16_t)});
    else
        list_occurrences(worker, lists, stripe, (Column){lists->rows.data, sizeof(uint32_t)});
}

/* Takes as many children as fit `room`, but at least one, and gives each stripe its places. */
static void plan_pass(RootLists *lists, size_t room, uint32_t *starts)
{
    const Root *root = lists->root;
    uint32_t column = lists->begin;
    uint32_t total = 0;

    for (; column < root->column_count && (size_t)total + root->columns.item_counts[column] <= room;
         column++) {
        starts[column] = total;
        for (size_t stripe = 0; stripe < lists->stripe_count; stripe++) {
            uint32_t *cursor = &stripe_cursors(lists, stripe)[column];
            uint32_t count = *cursor;

            *cursor = total;
            total += count;
        }
    }
    assert(column > lists->begin);
    starts[lists->end = column] = total;
}

/* How many occurrences a pass may have. Any one column fits. */
static size_t pass_room(Worker *owner, const Root *root)
{
    size_t affordable = MIN(job_room(owner) / 3 * 2, MOST_PASS_BYTES) / sizeof(uint32_t);
    size_t least = root->occurrences / LEAST_PASS_SHARE;
    size_t needed = 0;

    for (uint32_t column = root->first_child; column < root->column_count; column++) {
        least = MAX(least, root->columns.item_counts[column]);
        needed += root->columns.item_counts[column];
    }
    return MIN(MAX(affordable, least), needed);
}

void list_root_search(Worker *owner, const Miner *miner, Root *root, Node *node,
                      ExpandFunction expand, void *context)
{
    RootLists lists = {root, miner_tests_closure(miner), .begin = root->first_child};
    uint32_t *starts = NEW(owner, uint32_t, root->column_count + 1);

    create_rows(owner, &lists);

    size_t room = pass_room(owner, root);
    root->first_child = root->column_count;
    node->rows = lists.rows;
    node->starts = starts;
    node->ends = starts + 1;
    node->occurrences = lists.occurrences = NEW(owner, uint32_t, room);
    for (; lists.begin < root->column_count && miner_admits(miner, node->counts[lists.begin], 1);
         lists.begin = lists.end) {
        plan_pass(&lists, room, starts);
        parallel_for(owner, lists.stripe_count, 1, write_occurrences, &lists);
        node->search = (SearchNode){lists.begin, lists.end};
        search_until_yield(owner, &node->search, expand, context);
        if (node->search.next < lists.end) {
            root->first_child = node->search.next;
            break;
        }
    }
    job_free(owner, lists.occurrences);
    job_free(owner, lists.rows.data);
    job_free(owner, lists.row_starts);
    job_free(owner, lists.cursors);
    job_free(owner, starts);
}
