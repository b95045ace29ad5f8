/* Reads a call's source as sequences, with its limits on time. */
#pragma once

#include "pg/input/input.h"
#include "pg/input/items.h"
#include "pg/input/time_limits.h"

typedef struct SequenceSource {
    Values *times; /* NULL if positions in an array are the times */
    TimeScale scale;
    const uint32_t *origins; /* if there are sessions: the sequence that each was a part of */

} SequenceSource;

/* A query with just min_steps and max_steps. */
SequenceQuery step_filters_from_arguments(Arguments arguments);

/* It applies order_col, session_gap and collapse_repeats. */
void read_sequences(Call *call, SequenceSource *source, bool keeps_ids, ShardUse shards);

/* On a shard: takes the time limits and the shaping from a SHAPE request, and applies them. */
void shape_as_requested(Call *call, SequenceSource *source, ChunkReader *request);
