/*
 * The root as a sparse node. Its lists take several times the memory of the packed baskets, so a
 * large root is searched in rounds. A round has some neighbouring columns as its children, and only
 * the rows that hold one of them. Unless guards are needed, the rows end with the last such column.
 */
#include "mining/itemsets/node.h"
#include "runtime/threads.h"

#define BASKETS_PER_STRIPE 8192

/* Another round costs two passes over the baskets, which is little beside this much memory. */
#define MOST_ROUND_BYTES (2048 * MEGABYTE)

/* Where memory is too tight for rounds of this share of the lists, failing beats crawling. */
#define LEAST_ROUND_SHARE 32

/* Threads write a round in stripes of baskets, each with its own cursor for every child. */
typedef struct Round {
    const Root *root;
    uint32_t begin; /* its children */
    uint32_t end;
    bool with_guards;

    size_t stripe_count;
    size_t stripe_baskets;
    uint32_t *cursors; /* per stripe and child: first a count, then a place among the occurrences */
    size_t *row_starts; /* per stripe: likewise, within the rows */
    uint32_t *rows;
    uint32_t *occurrences;
} Round;

static uint32_t *stripe_cursors(const Round *round, size_t stripe)
{
    return round->cursors + stripe * (round->end - round->begin + 1);
}

static uint32_t row_end(const Round *round)
{
    return round->with_guards ? round->root->column_count : round->end;
}

static void measure_stripe(Worker *worker, void *argument, size_t first, size_t last)
{
    const Round *round = argument;
    const ItemView *columns = &round->root->columns;
    uint32_t *counts = stripe_cursors(round, first / round->stripe_baskets);
    const uint32_t begin = round->begin;
    const uint32_t children = round->end - begin;
    const uint32_t limit = row_end(round);
    size_t size = 0;

    for (size_t basket = first; basket < last; basket++) {
        IdList list = dataset_list(columns->dataset, basket);
        uint32_t length = 0;
        uint32_t lowest = children;

        /* Other columns than the children all land in one spare counter, which saves a branch. */
        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t column = columns->item_of_id[list_id(list, i)];
            uint32_t child = MIN(column - begin, children);

            counts[child]++;
            lowest = MIN(lowest, child);
            length += column < limit;
        }
        size += lowest < children ? length + 1 : 0;
        job_tick(worker, list.length + 2);
    }
    round->row_starts[first / round->stripe_baskets] = size;
}

static void write_stripe(Worker *worker, void *argument, size_t first, size_t last)
{
    const Round *round = argument;
    const ItemView *columns = &round->root->columns;
    uint32_t *cursors = stripe_cursors(round, first / round->stripe_baskets);
    uint32_t *occurrences = round->occurrences;
    uint32_t offset = (uint32_t)round->row_starts[first / round->stripe_baskets];
    const uint32_t begin = round->begin;
    const uint32_t children = round->end - begin;
    const uint32_t limit = row_end(round);
    IdVector unsorted = {0};

    for (size_t basket = first; basket < last; basket++) {
        IdList list = dataset_list(columns->dataset, basket);
        uint32_t *kept = VECTOR_RESERVE(worker, &unsorted, list.length + RANKED_AT_ONCE);
        uint32_t *row = round->rows + offset;
        uint32_t length = 0;
        bool has_child = false;

        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t column = kept[length] = columns->item_of_id[list_id(list, i)];

            has_child |= column - begin < children;
            length += column < limit;
        }
        job_tick(worker, 10 * (size_t)list.length + 2);
        if (!has_child)
            continue;
        sort_by_ranking(worker, kept, length, row);
        row[length] = NO_ID;
        for (uint32_t i = 0; i < length; i++)
            if (row[i] - begin < children)
                occurrences[cursors[row[i] - begin]++] = offset;
        offset += length + 1;
    }
    job_free(worker, unsorted.data);
}

/*
 * Where the children should end if the lists are to fit `words`. Each occurrence of a child may
 * bring a row of its own, until all baskets are in; rows are taken to be of average length.
 */
static uint32_t estimate_end(const Round *round, size_t words)
{
    const Root *root = round->root;
    const uint32_t *counts = root->columns.item_counts;
    double baskets = (double)root->basket_count;
    double row_entries = round->with_guards ? (double)root->occurrences : 0;
    double occurrences = 0;
    uint32_t end = 0;

    for (; end < root->column_count; end++) {
        row_entries += round->with_guards ? 0 : counts[end];
        occurrences += end >= round->begin ? counts[end] : 0;

        double share = MIN(occurrences / baskets, 1);
        double size =
            occurrences + MIN(share * (row_entries + baskets) + occurrences, row_entries + baskets);
        if (end > round->begin && size > (double)words)
            break;
    }
    return end;
}

/* Counts the round's occurrences and rows in each stripe, and returns the words of its rows. */
static size_t measure_round(Worker *owner, Round *round)
{
    const Root *root = round->root;
    size_t width = round->end - round->begin + 1;
    size_t size = 0;

    round->stripe_count =
        CLAMP(MIN(root->basket_count / BASKETS_PER_STRIPE, root->occurrences / width), 1,
              (size_t)owner->job->threads);
    round->stripe_baskets = divide_up(root->basket_count, round->stripe_count);
    round->cursors = NEW_ZEROED(owner, uint32_t, round->stripe_count * width);
    round->row_starts = NEW_ZEROED(owner, size_t, round->stripe_count);

    /* One stripe with all columns needs no pass to be measured. */
    if (round->stripe_count == 1 && round->begin == 0 && round->end == root->column_count) {
        copy_ids(round->cursors, root->columns.item_counts, root->column_count);
        return root->occurrences + root->basket_count;
    }
    parallel_for(owner, root->basket_count, round->stripe_baskets, measure_stripe, round);
    for (size_t stripe = 0; stripe < round->stripe_count; stripe++) {
        size_t own = round->row_starts[stripe];

        round->row_starts[stripe] = size;
        size += own;
    }
    return size;
}

static void free_cursors(Worker *owner, const Round *round)
{
    job_free(owner, round->cursors);
    job_free(owner, round->row_starts);
}

uint32_t list_root_write(Worker *owner, Node *node, const Root *root, bool with_guards)
{
    size_t least = 2 * root->occurrences * sizeof(uint32_t) / LEAST_ROUND_SHARE;
    size_t words = MIN(MAX(job_room(owner) / 3 * 2, least), MOST_ROUND_BYTES) / sizeof(uint32_t);
    Round round = {root, node->search.next, .with_guards = with_guards};
    size_t row_words;

    /* Rows with a rare item can be much longer than the average. */
    round.end = estimate_end(&round, words);
    while ((row_words = measure_round(owner, &round)) > words && round.end - round.begin > 1) {
        free_cursors(owner, &round);
        round.end -= (round.end - round.begin) / 2;
    }
    if (row_words > UINT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT,
                 "The sparse baskets that hold one item may have at most 4294967295 items in all.");

    uint32_t *starts = NEW(owner, uint32_t, round.end);
    uint32_t total = 0;
    for (uint32_t column = round.begin; column < round.end; column++) {
        starts[column] = total;
        for (size_t stripe = 0; stripe < round.stripe_count; stripe++) {
            uint32_t *cursor = &stripe_cursors(&round, stripe)[column - round.begin];
            uint32_t count = *cursor;

            *cursor = total;
            total += count;
        }
        assert(total - starts[column] == node->counts[column]);
    }
    node->starts = starts;
    node->rows = round.rows = NEW(owner, uint32_t, row_words);
    node->occurrences = round.occurrences = NEW(owner, uint32_t, total);
    parallel_for(owner, root->basket_count, round.stripe_baskets, write_stripe, &round);
    free_cursors(owner, &round);
    return node->search.end = round.end;
}

void list_root_free(Worker *owner, const Node *node)
{
    job_free(owner, node->starts);
    job_free(owner, node->rows);
    job_free(owner, node->occurrences);
}
