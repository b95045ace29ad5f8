/* Transforms of steps. Neither moves an entry, so lists keep their places and ids their counts. */
#include "dataset/steps.h"

#include "containers/sort.h"
#include "runtime/threads.h"
#include "dataset/tally.h"

#define LISTS_PER_RANGE 2048

static void write_positions(Worker *worker, void *argument, size_t list, size_t end)
{
    for (; list < end; list++) {
        TimedList timed = timed_list(argument, list);

        fill_with_indexes((uint32_t *)timed.times.data, timed.items.length);
        job_tick(worker, timed.items.length + 2);
    }
}

Dataset dataset_with_positions(Worker *owner, const Dataset *dataset)
{
    Dataset timed = *dataset;
    int place = timed.format.column_count++;

    timed.columns[place] =
        column_create(owner, dataset_start(dataset, dataset->count), sizeof(uint32_t));
    timed.format.codings[place] = CODING_RAW;
    timed.format.roles[place] = ROLE_TIME;
    parallel_for(owner, dataset->count, LISTS_PER_RANGE, write_positions, &timed);
    return timed;
}

uint32_t list_step(Worker *worker, IdList list, uint32_t begin, uint32_t end, uint32_t *items)
{
    uint32_t count = 0;

    for (uint32_t entry = begin; entry < end; entry++) {
        items[count] = list_id(list, entry);
        count += items[count] != NULL_ID;
    }
    return count > 1 ? sort_distinct_ids(worker, items, count) : count;
}

typedef struct Collapsing {
    const Dataset *from;
    Dataset to; /* it has a new array for each column that changes */
} Collapsing;

/* Empties a step, and gives it the time and the tie of the one before if those are being copied. */
static void join_to_previous(const Collapsing *collapsing, size_t begin, size_t end)
{
    for (int i = 0; i < collapsing->to.format.column_count; i++) {
        Column column = collapsing->to.columns[i];

        if (column.data != collapsing->from->columns[i].data)
            for (size_t entry = begin; entry < end; entry++)
                column_put(column, entry,
                           i == ITEM_COLUMN ? NULL_ID : column_at(column, begin - 1));
    }
}

/* Copies a range of lists, and then empties each step that has the same items as the one before. */
static void collapse_range(Worker *worker, void *argument, size_t index, size_t last)
{
    const Collapsing *collapsing = argument;
    const Dataset *dataset = collapsing->from;
    size_t first = dataset_start(dataset, index);
    IdVector room = {0};

    for (int i = 0; i < dataset->format.column_count; i++)
        if (collapsing->to.columns[i].data != dataset->columns[i].data)
            memcpy((void *)column_from(collapsing->to.columns[i], first).data,
                   column_from(dataset->columns[i], first).data,
                   (dataset_start(dataset, last) - first) * dataset->columns[i].width);
    for (; index < last; index++) {
        TimedList list = timed_list(dataset, index);
        size_t start = dataset_start(dataset, index);
        uint32_t *items = VECTOR_RESERVE(worker, &room, list.items.length);
        IdSpan kept = {items, 0};

        for (uint32_t begin = 0, end = 1; begin < list.items.length; begin = end++) {
            while (end < list.items.length && !begins_step(list, end))
                end++;

            IdSpan step = {items + begin, list_step(worker, list.items, begin, end, items + begin)};
            if (begin > 0 && compare_ids(kept.ids, kept.count, step.ids, step.count) == 0)
                join_to_previous(collapsing, start + begin, start + end);
            kept = step;
        }
        job_tick(worker, 4 * (size_t)list.items.length + 2);
    }
    job_free(worker, room.data);
}

Dataset dataset_collapse_repeats(Worker *owner, const Dataset *dataset, bool joins_steps)
{
    Collapsing collapsing = {dataset, *dataset};

    for (int i = 0; i < dataset->format.column_count; i++) {
        Role role = dataset->format.roles[i];

        if (role == ROLE_ITEM || (joins_steps && (role == ROLE_TIME || role == ROLE_TIE)))
            collapsing.to.columns[i] = column_create(owner, dataset_start(dataset, dataset->count),
                                                     dataset->columns[i].width);
    }
    parallel_for(owner, dataset->count, LISTS_PER_RANGE, collapse_range, &collapsing);
    return collapsing.to;
}

/* Threads find the cuts in ranges of lists, and then merge them with the old starts. */

typedef struct RangeCuts {
    uint64_t *cut_entries; /* a bit for each entry of the range; NULL if it has no cut */
    size_t count;
    size_t first_piece;
} RangeCuts;

typedef struct Cutting {
    const Dataset *whole;
    Cut cut;
    RangeCuts *ranges;
    Column starts;
    uint32_t *origins;
} Cutting;

/* Marks the entries at which new lists begin. */
static void find_cuts(Worker *worker, void *argument, size_t list, size_t end)
{
    const Cutting *cutting = argument;
    const Dataset *whole = cutting->whole;
    Cut cut = cutting->cut;
    RangeCuts found = {0};
    RangeCuts *range = &cutting->ranges[list / LISTS_PER_RANGE];
    size_t first = dataset_start(whole, list);

    for (; list < end; list++) {
        size_t start = dataset_start(whole, list);
        size_t list_end = dataset_start(whole, list + 1);

        for (size_t entry = start + 1; entry < list_end; entry++) {
            uint64_t earlier = column_at(cut.by, entry - 1);
            uint64_t later = column_at(cut.by, entry);

            if (earlier == later ||
                (cut.stays_whole && cut.stays_whole(cut.context, earlier, later)))
                continue;
            if (found.count++ == 0)
                found.cut_entries =
                    NEW_ZEROED(worker, uint64_t, words_for(dataset_start(whole, end) - first));
            set_bit(found.cut_entries, entry - first);
        }
        job_tick(worker, 2 * (list_end - start) + 2);
    }
    *range = found;
}

/* Writes the new lists' starts, and the old list that each came from. */
static void write_pieces(Worker *worker, void *argument, size_t list, size_t end)
{
    const Cutting *cutting = argument;
    const RangeCuts *range = &cutting->ranges[list / LISTS_PER_RANGE];
    size_t first = dataset_start(cutting->whole, list);
    size_t piece = range->first_piece;

    for (; list < end; list++) {
        size_t start = dataset_start(cutting->whole, list);
        size_t list_end = range->count > 0 ? dataset_start(cutting->whole, list + 1) : start;
        size_t first_piece = piece;

        column_put(cutting->starts, piece++, start);
        for (size_t entry = start + 1; entry < list_end; entry++)
            if (test_bit(range->cut_entries, entry - first))
                column_put(cutting->starts, piece++, entry);
        while (first_piece < piece)
            cutting->origins[first_piece++] = (uint32_t)list;
        job_tick(worker, 2 * (list_end - start) + 2);
    }
    job_free(worker, range->cut_entries);
}

Dataset dataset_cut(Worker *owner, const Dataset *dataset, Cut cut, const uint32_t **origins)
{
    size_t range_count = divide_up(dataset->count, LISTS_PER_RANGE);
    Cutting cutting = {dataset, cut, NEW(owner, RangeCuts, range_count)};
    Dataset pieces = *dataset;

    pieces.keys = NULL;
    parallel_for(owner, dataset->count, LISTS_PER_RANGE, find_cuts, &cutting);
    for (size_t i = 0; i < range_count; i++) {
        cutting.ranges[i].first_piece = i * LISTS_PER_RANGE + pieces.count - dataset->count;
        pieces.count += cutting.ranges[i].count;
    }
    if (pieces.count > MAX_LISTS)
        job_fail(owner, MINE_SIZE_LIMIT,
                 "A source may have at most 2000000000 baskets or sequences.");
    if (pieces.count > dataset->count) {
        pieces.starts = cutting.starts =
            column_create(owner, pieces.count + 1, dataset->starts.width);
        cutting.origins = NEW(owner, uint32_t, pieces.count);
        parallel_for(owner, dataset->count, LISTS_PER_RANGE, write_pieces, &cutting);
        column_put(pieces.starts, pieces.count, dataset_start(dataset, dataset->count));
        inherit_list_columns(owner, &pieces, dataset, cutting.origins);
        pieces.id_counts = count_ids(owner, &pieces);
    }
    if (origins)
        *origins = cutting.origins;
    else
        job_free(owner, cutting.origins);
    job_free(owner, cutting.ranges);
    assert(dataset_is_sound(&pieces));
    return pieces;
}
