/* Transforms of steps. Neither moves an entry, so lists keep their places and ids their counts. */
#include "dataset/steps.h"

#include "containers/sort.h"
#include "runtime/threads.h"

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
    Column *columns = NEW(owner, Column, 2);
    Coding *codings = NEW(owner, Coding, 2);
    Dataset timed = *dataset;

    assert(dataset->format.column_count == FIRST_ATTRIBUTE);
    columns[ITEM_COLUMN] = dataset->columns[ITEM_COLUMN];
    columns[FIRST_ATTRIBUTE] =
        column_create(owner, dataset_start(dataset, dataset->count), sizeof(uint32_t));
    codings[ITEM_COLUMN] = dataset->format.codings[ITEM_COLUMN];
    codings[FIRST_ATTRIBUTE] = CODING_RAW;
    timed.columns = columns;
    timed.format = (DatasetFormat){dataset->format.has_keys, 2, codings};
    parallel_for(owner, dataset->count, LISTS_PER_RANGE, write_positions, &timed);
    return timed;
}

/* Writes the step's items in ascending order, and returns how many they are. */
static inline uint32_t list_step(Worker *worker, IdList list, uint32_t begin, uint32_t end,
                                 uint32_t *items)
{
    uint32_t count = 0;

    for (uint32_t entry = begin; entry < end; entry++) {
        items[count] = list_id(list, entry);
        count += items[count] != NULL_ID;
    }
    if (count > 1)
        sort_ids(worker, items, count);
    return count;
}

static void join_to_previous(const Dataset *dataset, size_t begin, size_t end)
{
    for (size_t entry = begin; entry < end; entry++) {
        column_put(dataset->columns[ITEM_COLUMN], entry, NULL_ID);
        for (int i = FIRST_ATTRIBUTE; i < dataset->format.column_count; i++)
            column_put(dataset->columns[i], entry, column_at(dataset->columns[i], entry - 1));
    }
}

static void collapse_range(Worker *worker, void *argument, size_t index, size_t last)
{
    const Dataset *dataset = argument;
    IdVector room = {0};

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
                join_to_previous(dataset, start + begin, start + end);
            kept = step;
        }
        job_tick(worker, 4 * (size_t)list.items.length + 2);
    }
    job_free(worker, room.data);
}

void dataset_collapse_repeats(Worker *owner, Dataset *dataset)
{
    assert(dataset->format.column_count > FIRST_ATTRIBUTE);
    parallel_for(owner, dataset->count, LISTS_PER_RANGE, collapse_range, dataset);
}
