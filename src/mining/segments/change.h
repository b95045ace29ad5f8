/*
 * Explains a change between two periods by key drivers. Each row gets a target whose sum, over any
 * segment, is how much more that segment changed than the whole did. With p as the share of rows
 * that are after, and `period` 0 or 1:
 *
 *   a mean   (value - its period's mean) * (period - p)
 *   a sum    period - p, weighted by the value over its period's mean
 *
 * A count is a sum of ones. So a mean that rose by 5 everywhere leaves no trace in the target, nor
 * does a sum that doubled everywhere. It can be the other way round, though: means that all rose by
 * a tenth, or values that all rose by 5 under a sum. If that alone accounts for the first segment,
 * the search starts again with that change taken out.
 */
#pragma once

#include "mining/segments/segments.h"

enum {
    BEFORE,
    AFTER,
    PERIOD_COUNT
};

typedef struct ChangeInput {
    const double *periods; /* BEFORE or AFTER */
    const double *values;  /* NULL if all are 1 */
    const double *weights; /* likewise */
    bool is_mean;
} ChangeInput;

typedef struct Change {
    Segment segment;
    uint32_t counts[PERIOD_COUNT];
    double values[PERIOD_COUNT]; /* the mean of no rows is NaN */
    double rate_effect;
    double mix_effect;
    double p_value;
} Change;

typedef struct Changes {
    Change *each;
    size_t count;
} Changes;

/*
 * Whether a column tells the two periods apart by itself, as a date or a serial id does. Its
 * segments would have rows in one period only, and so compare nothing.
 */
bool gives_period_away(Worker *worker, const BinnedColumn *column, const double *periods,
                       uint32_t row_count);

/* The query's direction does not matter. */
Changes find_changes(Worker *owner, const BinnedTable *table, const ChangeInput *input,
                     SegmentQuery query);
