/* Reads a call's source as sequences, with its limits on time. */
#pragma once

#include "pg/input/input.h"
#include "pg/input/items.h"
#include "pg/input/sequences/time_limits.h"

typedef struct SequenceSource {
    Values *times; /* NULL if positions in an array are the times */
    TimeScale scale;
    const uint32_t *origins; /* if there are sessions: the sequence that each was a part of */
    const TimeLimits *const *step_gaps; /* if a funnel's steps have bounds of their own */
} SequenceSource;

/* A query with just min_steps and max_steps. */
SequenceQuery step_filters_from_arguments(Arguments arguments);

/* It applies order_col, session_gap and collapse_repeats. */
void read_sequences(Call *call, SequenceSource *source, bool keeps_ids, ShardUse shards);

typedef struct PathShape {
    bool keeps_ids;
    int funnel_steps; /* 0 for any other function */
    bool is_stream;   /* the source must have times, but may lack ids, and is then one sequence */
} PathShape;

/*
 * The same for funnels, next steps and episodes. These drop the rows of `excluding` before all
 * else. A group_col gives cohorts, and an item then stays in a step once for each of its rows.
 */
void read_paths(Call *call, SequenceSource *source, PathShape shape);

/* On a shard: takes the time limits and the shaping from a SHAPE request, and applies them. */
void shape_as_requested(Call *call, SequenceSource *source, ChunkReader *request);
