/*
 * The two ends of shipping lists. A list is its key if that is wanted, its length, its items and
 * then each attribute's values. An item is its number plus 1, or 0 for none, in two bytes if all
 * fit.
 */
#pragma once

#include "pg/shards/gathering.h"

#include "dataset/view.h"

void serialize_value(MessageWriter *out, Values *values, uint32_t id);

/* Adds it to the dictionary, and returns its id there. */
uint32_t deserialize_value(ChunkReader *in, Values *values, Dictionary *dictionary);

/* A shard's progress. */
typedef struct Shipment {
    size_t next_list;
    uint32_t *sent_as[ROLE_COUNT]; /* per attribute with ids: each one's number, or NO_ID */
    uint32_t sent_count[ROLE_COUNT];
} Shipment;

/* Answers a SHIP request. `view` has the selected items. */
void send_lists(Input *input, const ItemView *view, Shipment *shipment, ChunkReader *request,
                MessageWriter *out);

/* Fills the builder with all lists, without the items whose count is below `least`. */
void receive_lists(Gathering *gathering, uint64_t least, bool has_keys, DatasetBuilder *builder);
