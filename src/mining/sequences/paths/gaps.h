/* The time between two steps as a number, and the medians of such gaps. */
#pragma once

#include "containers/sort.h"

/* Times are only keys that sort, so the caller says what lies between two. */
typedef struct GapMeasure {
    /*
     * Most times differ as their keys do. So many keys make a unit, or NaN if the times have none.
     */
    double keys_per_unit;
    bool has_infinities;
    uint64_t minus_infinity;
    uint64_t infinity;

    /* For all others, this gives the gap. */
    double (*between)(void *context, uint64_t earlier, uint64_t later);
    void *context;
    bool needs_owner; /* only the server can subtract such times */
} GapMeasure;

/* A number that sorts as the gap does. No gap is negative, so the bits of a double will do too. */
static inline uint64_t gap_key(const GapMeasure *measure, uint64_t earlier, uint64_t later)
{
    if (RARELY(measure->between))
        return load_word(&(double){measure->between(measure->context, earlier, later)});
    if (measure->has_infinities && RARELY(earlier != later && (earlier == measure->minus_infinity ||
                                                               later == measure->infinity)))
        return UINT64_MAX;
    return later - earlier;
}

static inline double gap_length(const GapMeasure *measure, uint64_t key)
{
    double length = (double)key / measure->keys_per_unit;

    if (measure->between)
        memcpy(&length, &key, sizeof length);
    return measure->has_infinities && key == UINT64_MAX ? INFINITY : length;
}

/* As percentile_cont(0.5) gives it, or NaN if there are no gaps. It reorders their keys. */
static inline double median_gap(Worker *worker, const GapMeasure *measure, uint64_t *keys,
                                size_t count)
{
    if (count == 0)
        return NAN;

    uint64_t high = count > 1 ? select_word(worker, keys, count, count / 2) : keys[0];
    uint64_t low = count % 2 == 1 ? high : 0;

    /* All lower keys lie before the middle now. */
    for (size_t i = 0; count % 2 == 0 && i < count / 2; i++)
        low = MAX(low, keys[i]);
    return gap_length(measure, low) / 2 + gap_length(measure, high) / 2;
}
