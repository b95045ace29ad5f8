/* Finds a pattern's steps among events. Ranges of events begin and end between steps. */
#pragma once

#include "mining/sequences/sequences.h"

static inline uint32_t next_step(const Event *events, uint32_t at, uint32_t end)
{
    uint32_t step = events[at].step;

    while (at < end && events[at].step == step)
        at++;
    return at;
}

/* Whether the step has all of `items`, from event `at` on. */
static inline bool step_has(const Event *events, uint32_t at, uint32_t end, IdSpan items)
{
    uint32_t found = 0;

    for (uint32_t step = events[at].step;
         at < end && found < items.count && events[at].step == step; at++)
        found += events[at].item == item_of(items.ids[found]);
    return found == items.count;
}

static inline uint32_t step_start(const Event *events, uint32_t begin, uint32_t at)
{
    while (at > begin && events[at - 1].step == events[at].step)
        at--;
    return at;
}

/* The first event of the first step that has all of `items`, or `end`. */
static inline uint32_t find_step(const Event *events, uint32_t begin, uint32_t end, IdSpan items)
{
    for (uint32_t at = begin; at < end; at++)
        if (events[at].item == item_of(items.ids[0]) && step_has(events, at, end, items))
            return step_start(events, begin, at);
    return end;
}

/* The same for the last such step, which must exist. */
static inline uint32_t find_last_step(const Event *events, uint32_t begin, uint32_t end,
                                      IdSpan items)
{
    uint32_t at = end - 1;

    while (events[at].item != item_of(items.ids[0]) || !step_has(events, at, end, items))
        at--;
    return step_start(events, begin, at);
}

/* Whether the events match the pattern, without time limits. */
static inline bool events_hold(const Event *events, uint32_t at, uint32_t end, IdSpan pattern)
{
    for (uint32_t first = 0, next; first < pattern.count; first = next) {
        next = step_end(pattern, first);
        at = find_step(events, at, end, (IdSpan){pattern.ids + first, next - first});
        if (at == end)
            return false;
        at = next_step(events, at, end);
    }
    return true;
}

/* Lists where a pattern's steps begin, and then its length. Returns the number of steps. */
static inline uint32_t list_step_starts(Worker *worker, IdVector *starts, const uint32_t *ids,
                                        uint32_t length)
{
    starts->count = 0;
    for (uint32_t i = 0; i <= length; i++)
        if (i == length || ids[i] & NEW_STEP)
            VECTOR_PUSH(worker, starts, i);
    return (uint32_t)starts->count - 1;
}
