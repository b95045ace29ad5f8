/* Counts how far the sequences get along a path, in all or for each cohort. */
#pragma once

#include "mining/sequences/matches.h"
#include "mining/sequences/paths/gaps.h"

/*
 * A sequence's cohort is the least that an entry with the first item has, in the first step that
 * holds that item. Cohorts are numbered in their order.
 */
typedef struct Cohorts {
    const uint32_t
        *of_id; /* for the ids of the Dataset's cohort column; NULL for just one cohort */
    size_t count;
} Cohorts;

/* Both are by step, and within that by cohort. */
typedef struct FunnelCounts {
    uint32_t *counts;
    double *median_gaps; /* NaN for the first step */
} FunnelCounts;

/* It sets the query's `emit` itself. */
FunnelCounts funnel_count(Worker *owner, const ItemView *view, MatchQuery query, Cohorts cohorts,
                          const GapMeasure *measure);
