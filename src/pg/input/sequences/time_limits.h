/* Reads min_gap, max_gap, max_span, session_gap and max_skip in the units of a source's times. */
#pragma once

#include "pg/input/input.h"
#include "pg/shards/protocol.h"

#include "mining/sequences/paths/gaps.h"
#include "mining/sequences/sequences.h"

/* It must not move once it is set up, as its limits point back to it. */
typedef struct TimeScale {
    TimeLimits limits;
    Datum bounds[TIME_BOUND_COUNT]; /* numeric, in the units that times are stored in */

    /* Integer times are their own keys, and differ by the difference of those. */
    uint64_t differences[TIME_BOUND_COUNT];

    /* Other times are keyed by rank. From rank r, the bound's verdict changes at rank edges[r]. */
    uint32_t *edges[TIME_BOUND_COUNT];
} TimeScale;

/* Checks the arguments against the times' type. Positions have type integer. */
void time_scale_init(TimeScale *scale, Call *call, Oid time_type);

/*
 * The same for a funnel of so many steps, whose min_gap and max_gap may be arrays. If either is,
 * the scale has neither bound, and this returns a scale of just those for each step but the first.
 */
TimeScale *funnel_scales_init(TimeScale *scale, Call *call, Oid time_type, int steps);

/* The same on a shard, from what its coordinator has checked. */
void serialize_time_scale(MessageWriter *out, const TimeScale *scale);
void deserialize_time_scale(ChunkReader *in, TimeScale *scale, Oid time_type);

/* Makes the limits apply to the times that were read, which are NULL for positions. */
void time_scale_apply(TimeScale *scale, Values *times);

/* Whether the difference of two such times is a number. */
bool times_have_unit(Oid type);
bool counts_microseconds(Oid type);

/* An interval as a numeric, with months of 30 days, as the server compares them. */
Datum microseconds_in(Datum value);

/*
 * Gaps are in seconds for times and intervals, in days for dates, and else in the type's own unit.
 * `times` is NULL for positions.
 */
GapMeasure gap_measure(Values *times);
