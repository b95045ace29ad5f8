/* The work on one partition's chunks that the builder's steps share. */
#pragma once

#include "dataset/builder.h"

static inline ChunkReader open_chunk(Worker *worker, const StoredChunk *chunk)
{
    return (ChunkReader){worker, chunk->bytes, chunk->bytes + chunk->header.size};
}

static inline size_t entry_bytes_of(const DatasetBuilder *builder, const StoredChunk *chunk)
{
    return chunk->header.id_bytes + attribute_bytes(builder->format);
}

void partition_append(Partition *partition, StoredChunk *chunk);

/*
 * Gives each run of a chunk the number of its key in `keys`, and its number of entries. Fails
 * unless the chunk is as its header says.
 */
void number_runs(Worker *worker, const DatasetBuilder *builder, const StoredChunk *chunk,
                 Dictionary *keys, uint32_t *lists, uint32_t *lengths);

/* Moves the unpartitioned runs of keyed rows to where the other runs of their keys are. */
void partition_early_runs(Worker *owner, DatasetBuilder *builder);

/* Stores each key once, and numbers in its place, to make room for more runs. */
void squeeze_keys(Worker *owner, DatasetBuilder *builder);
