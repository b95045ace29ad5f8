/* A round trip sends one request to all shards, side by side, and takes exactly one reply from
 * each. */
#pragma once

#include "pg/shards/shard_set.h"

typedef struct RoundTrips {
    ShardSet set;
    uint64_t token;
    MessageWriter request;
    int64 count;
    int64 bytes; /* of all requests and replies, before the engine encodes them */
} RoundTrips;

/* It runs in a context that is reset after each reply. */
typedef void (*ReplyFunction)(void *context, uint32_t shard, ChunkReader *body);

/* Returns the request, for the caller to add the body. */
MessageWriter *round_trip_begin(RoundTrips *trips, Verb verb);

/* `on_reply` may be NULL. An error names the shard that it is due to. */
void round_trip_run(RoundTrips *trips, ReplyFunction on_reply, void *context);

/* The first round trip, which sets a refusal if any shard is unfit. */
void greet_shards(RoundTrips *trips);
