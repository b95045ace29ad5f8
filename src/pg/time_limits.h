/* Reads min_gap, max_gap, max_span and max_skip in the units of a source's times. */
#ifndef PG_MINE_TIME_LIMITS_H
#define PG_MINE_TIME_LIMITS_H

#include "pg/reader.h"

#include "sequences/sequences.h"

/* It must not move once it is set up, as its limits point back to it. */
typedef struct TimeScale {
    TimeLimits limits;
    Datum bounds[TIME_BOUND_COUNT]; /* numeric, in the units that times are stored in */

    /* Integer times are their own keys, and differ by the difference of those. */
    uint64_t differences[TIME_BOUND_COUNT];

    /* Other times are keyed by rank. From rank r, the bound's verdict changes at rank edges[r]. */
    uint32_t *ids_by_rank;
    uint32_t *edges[TIME_BOUND_COUNT];
} TimeScale;

/* Checks the arguments against the times' type. Positions have type integer. */
void time_scale_init(TimeScale *scale, Call *call, Oid time_type);

/* Turns the groups' extras into keys that sort as the times do. */
void time_scale_apply(TimeScale *scale, Reader *reader, const Groups *groups);

/* In the call's scratch context. */
const char *time_text(const TimeScale *scale, Reader *reader, uint64_t key);

#endif
