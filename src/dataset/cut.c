/* Threads find the cuts in ranges of lists, and then merge them with the old starts. */
#include "dataset/cut.h"

#include "dataset/tally.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 2048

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
