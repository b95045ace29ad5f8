/*
 * Keeps the chunks of a wide table until it is read to its end, since a column's cuts depend on all
 * its values. What does not fit half of the call's memory waits in a temporary file.
 */
#pragma once

#include "pg/reader/values.h"

#include "storage/buffile.h"

typedef struct ChunkPlace {
    uint32_t sender;
    int file_number; /* these two are for a chunk that has no bytes in memory */
    off_t offset;
} ChunkPlace;

typedef struct StoredColumn {
    VECTOR(ColumnChunk) chunks;
    VECTOR(ChunkPlace) places;
    VECTOR(char *) slabs; /* in which the chunks lie */
    size_t slab_room;
    char *slab_top;
    size_t held_bytes;
    size_t spilled_bytes;
} StoredColumn;

typedef struct ChunkStore {
    Workspace space;
    StoredColumn *columns;
    size_t room;
    BufFile *file;
    WordVector sender_rows;
    uint64_t row_count;
} ChunkStore;

ChunkStore chunk_store_create(Workspace space, size_t column_count);
void chunk_store_take(ChunkStore *store, uint32_t sender, ChunkHeader header, const char *bytes);

/* Once all chunks are there: brings one column's into memory. */
PackedColumn chunk_store_load(ChunkStore *store, size_t column);

/* Any thread may call this. */
void chunk_store_drop(Worker *worker, ChunkStore *store, size_t column);

void chunk_store_close(ChunkStore *store);
