/*
 * Lists that are series of steps, and the transforms that reshape them. The first attribute is the
 * time, and a second one orders the steps of one time. Without any, each entry is a step.
 */
#ifndef PG_MINE_DATASET_STEPS_H
#define PG_MINE_DATASET_STEPS_H

#include "dataset/dataset.h"

/* One list's entries. The `data` of an absent column is NULL. */
typedef struct TimedList {
    IdList items;
    Column times;
    Column ties;
} TimedList;

static inline TimedList timed_list(const Dataset *dataset, size_t list)
{
    TimedList timed = {dataset_list(dataset, list)};
    size_t start = dataset_start(dataset, list);

    if (dataset->format.column_count > FIRST_ATTRIBUTE)
        timed.times = column_from(dataset->columns[FIRST_ATTRIBUTE], start);
    if (dataset->format.column_count > FIRST_ATTRIBUTE + 1)
        timed.ties = column_from(dataset->columns[FIRST_ATTRIBUTE + 1], start);
    return timed;
}

static inline uint64_t time_of(TimedList list, uint32_t entry)
{
    return list.times.data ? column_at(list.times, entry) : entry;
}

/* `entry` is not the first. */
static inline bool begins_step(TimedList list, uint32_t entry)
{
    return time_of(list, entry) != time_of(list, entry - 1) ||
           (list.ties.data && column_at(list.ties, entry) != column_at(list.ties, entry - 1));
}

/* The same lists, which have no attribute yet, with each entry's position as its time. */
Dataset dataset_with_positions(Worker *owner, const Dataset *dataset);

/*
 * Empties each step that has the same items as the one before it, and joins it to that. This works
 * in place, so the Dataset must have times, and no other may share its columns yet.
 */
void dataset_collapse_repeats(Worker *owner, Dataset *dataset);

#endif
