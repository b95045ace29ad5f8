/*
 * Rules for the keys that belong on a shard. Neither engine enforces them there, and one misplaced
 * row would split a basket, so each shard checks its keys against all of its rules.
 */
#pragma once

#include "pg/shards/protocol.h"

#include "utils/rel.h"
#include "utils/sortsupport.h"

/* For the partition with this index in its parent's descriptor. */
void serialize_partition_rule(MessageWriter *out, Relation parent, PartitionDesc partitions,
                              int index);

/* For a shard of Citus. */
void serialize_hash_range_rule(MessageWriter *out, int32 lowest, int32 highest);

typedef struct PlacementRule PlacementRule;

/* `order` is that of the key's type. It allocates in the current context. */
PlacementRule *deserialize_rule(ChunkReader *in, Oid type, SortSupport order);
bool rule_accepts(PlacementRule *rule, Datum key);
