/* The coordinator's side of reading a source on its shards. */
#pragma once

#include "pg/reader/reader.h"
#include "pg/shards/round_trips.h"

#include "mining/common/thresholds.h"
#include "mining/counted/counted.h"

/* What a caller can make of a sharded source, besides all of its lists. */
typedef struct ShardUse {
    bool may_count;                  /* it can work with counts instead */
    const Thresholds *drops_rare_by; /* if set, it needs no entry of an item that these rule out */
} ShardUse;

typedef struct Gathering {
    bool is_counting; /* the shards keep the lists, and the input's Dataset has only the items */
    const char *note; /* for EXPLAIN, once the shards are closed */
    RoundTrips trips;
    Input *input;
    Dictionary *dictionaries; /* per column */

    /* The summary of all shards. */
    uint64_t total;
    uint64_t entries;
    WordVector id_counts; /* of equal spellings, the lowest id has the sum and the others 0 */

    uint64_t least; /* in count mode: the count that a result needs */
    bool singles_are_results;
} Gathering;

/*
 * Has the shards read, and fills the reading's builder unless they are to count. If they cannot, it
 * returns NULL and says why, or fails if pg_mine.shards forces a way. `schema` is the extension's.
 */
Gathering *gather_from_shards(Reading *reading, ShardUse use, Oid schema, const char **refusal);

/* For shards that count: gives them this view's items, and returns what the counted miners need. */
const CountedSource *count_on_shards(Gathering *gathering, const ItemView *view);

/* Ends their work. Shards that have shipped their lists are closed already. */
void close_shards(Gathering *gathering);

/* Runs a round trip whose replies are summaries, and adds them up. */
void take_summary(Gathering *gathering);

/* Tells the shards each id's item, or NO_ID. */
void select_on_shards(Gathering *gathering, const uint32_t *item_of_id, size_t item_count);
