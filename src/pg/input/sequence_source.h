/* Reads a call's source as sequences, with its limits on time. */
#ifndef PG_MINE_SEQUENCE_SOURCE_H
#define PG_MINE_SEQUENCE_SOURCE_H

#include "pg/input/aside.h"
#include "pg/input/items.h"
#include "pg/input/shard_counts.h"
#include "pg/input/time_limits.h"

extern const Parameter sequence_col_parameter, time_col_parameter, order_col_parameter,
    collapse_repeats_parameter, min_steps_parameter, max_steps_parameter;

#define SEQUENCE_PARAMETERS                                                                        \
    &source_parameter, &sequence_col_parameter, &time_col_parameter, &item_col_parameter,          \
        &order_col_parameter, &collapse_repeats_parameter, TIME_LIMIT_PARAMETERS
#define STEP_FILTER_PARAMETERS &min_steps_parameter, &max_steps_parameter

typedef struct SequenceSource {
    Input input;
    Values *times; /* NULL if positions in an array are the times */
    TimeScale scale;
    Sequences sequences;
} SequenceSource;

/* A query with just min_steps and max_steps. */
SequenceQuery step_filters_from_arguments(Arguments arguments);

/* It applies order_col, session_gap and collapse_repeats. */
void read_sequences(Call *call, SequenceSource *source, bool keeps_ids, ShardUse shards);

/* On a shard: takes the time limits and the shaping from a SHAPE request, and applies them. */
void shape_as_requested(SequenceSource *source, ChunkReader *request);

/* Begins the mining, with the items of this view. */
void prepare_sequences(SequenceSource *source, const ItemView *view, bool keeps_times);

#endif
