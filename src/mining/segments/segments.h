/*
 * Finds the segments of a wide table that drive a target, one after another. Each round fits the
 * target on the segments so far, and takes the segment in which most of the residual is left. This
 * is matching pursuit (Mallat and Zhang) with a full refit, over all conjunctions of conditions.
 *
 * Say that late flights are those in the evening, and those in rain. "hour >= 17" comes first.
 * "hour >= 18" was nearly as good, but the fit now explains it, so the second is "precip >= 0.01".
 */
#pragma once

#include "dataset/wide/binned_table.h"

#define MAX_CONDITIONS 16

/*
 * The rows whose bin in a column is from `low` up to `high`. Between two cuts, it is 2 conditions.
 */
typedef struct Term {
    uint32_t column;
    uint32_t low;
    uint32_t high;
} Term;

typedef struct Segment {
    uint32_t length; /* its conditions */
    uint32_t term_count;
    Term terms[MAX_CONDITIONS]; /* by column */
} Segment;

typedef enum Direction {
    DIRECTION_HIGH,
    DIRECTION_LOW,
    DIRECTION_BOTH,
} Direction;

typedef struct SegmentQuery {
    uint64_t top_k;
    uint32_t max_length;
    uint32_t min_count;
    double alpha;
    Direction direction;
} SegmentQuery;

/* A finite number for each row. */
typedef struct RowTarget {
    const double *values;
    const double *weights; /* none negative; NULL if all are equal */

    /*
     * Set if the target stands for a change. Each value is then some size times (period -
     * after_share), and it is the periods that chance would shuffle.
     */
    const double *periods; /* 0 before, and 1 after */
    double after_share;
} RowTarget;

typedef struct KeyDriver {
    Segment segment;
    uint64_t *rows; /* a bitmap */
    uint32_t count;
    double share;
    double mean;
    double other_mean;
    double effect;
    double explained;
    double p_value;
} KeyDriver;

typedef struct KeyDrivers {
    KeyDriver *each; /* in the order in which they were chosen */
    size_t count;
} KeyDrivers;

KeyDrivers find_key_drivers(Worker *owner, const BinnedTable *table, const RowTarget *target,
                            const SegmentQuery *query);

/* The p-value that a segment would have as the first one. */
double first_p_value(Worker *owner, const BinnedTable *table, const RowTarget *target,
                     const SegmentQuery *query, const KeyDriver *driver);

/* Turns a segment into its opposite if both are one condition, and returns whether it has. */
bool flip_segment(const BinnedTable *table, Segment *segment);
