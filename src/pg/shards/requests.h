/* The two ends of a ReadRequest's way to a shard. Its columns become places in a list of names. */
#pragma once

#include "pg/reader/reader.h"
#include "pg/shards/protocol.h"

/* The names of the key, the item and the attributes, as far as there are any. Returns how many. */
int request_columns(const Source *source, const ReadRequest *request, const char ***names);

void serialize_request(MessageWriter *out, const ReadRequest *request);

/* Fails unless the request is one that a miner could make of these columns. */
ReadRequest deserialize_request(ChunkReader *in, const Source *source, const List *names);
