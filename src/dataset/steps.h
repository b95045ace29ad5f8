/*
 * Lists that are series of steps, and the transforms that reshape them. Entries of equal time and
 * tie are one step. Without times, each entry is a step.
 */
#pragma once

#include "dataset/dataset.h"

/* One list's entries. The `data` of an absent column is NULL. */
typedef struct TimedList {
    IdList items;
    Column times;
    Column ties;
} TimedList;

static inline TimedList timed_list(const Dataset *dataset, size_t list)
{
    TimedList timed = {dataset_list(dataset, list), dataset_attribute(dataset, ROLE_TIME),
                       dataset_attribute(dataset, ROLE_TIE)};
    size_t start = dataset_start(dataset, list);

    if (timed.times.data)
        timed.times = column_from(timed.times, start);
    if (timed.ties.data)
        timed.ties = column_from(timed.ties, start);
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

/*
 * Writes the distinct ids of the entries from `begin` to `end`, ascending, and returns their count.
 */
uint32_t list_step(Worker *worker, IdList list, uint32_t begin, uint32_t end, uint32_t *items);

/* The same lists, which have no times yet, with each entry's position as its time. */
Dataset dataset_with_positions(Worker *owner, const Dataset *dataset);

/*
 * Empties each step that has the same items as the one before it. With `joins_steps` it also gives
 * it that one's time, so that whoever counts steps misses it. The Dataset must have times.
 */
Dataset dataset_collapse_repeats(Worker *owner, const Dataset *dataset, bool joins_steps);

/* Cuts lists into shorter ones, such as a visitor's sessions. No entry is copied. */

/* A list is cut where `by` changes, unless `stays_whole` is set and says otherwise. */
typedef struct Cut {
    Column by;
    bool (*stays_whole)(const void *context, uint64_t earlier, uint64_t later);
    const void *context;
} Cut;

/*
 * The pieces have no keys. If `origins` is set, it gets the list that each came from, or NULL if
 * none was cut.
 */
Dataset dataset_cut(Worker *owner, const Dataset *dataset, Cut cut, const uint32_t **origins);
