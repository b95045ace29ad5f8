/*
 * The packed form of a wide table, in which it waits until its bins are known. Each column travels
 * in chunks of its own. A value is a key: a number that sorts as the values do, or the number of a
 * label within that chunk. So a sender remembers nothing from one chunk to the next.
 *
 * In the header of such a chunk, `place` is the column, `count` its rows, and `entries` those that
 * are not NULL. These parts follow:
 *
 *   the least and the greatest key
 *   if any row is NULL, a bitmap of those
 *   each other row's key less the least one, in `id_bytes`
 *   for labels, each one's size in four bytes, and its bytes
 */
#pragma once

#include "containers/dictionary.h"
#include "dataset/chunk.h"
#include "dataset/wide/binned_table.h"

#define CHUNK_ROWS 2048

typedef struct KeyRange {
    uint64_t least;
    uint64_t most;
} KeyRange;

typedef struct ColumnWriter {
    uint32_t rows;
    uint32_t present;
    uint32_t row_limit;
    uint32_t column;
    size_t label_bytes;
    Dictionary labels;
    uint64_t nulls[CHUNK_ROWS / WORD_BITS];
    uint64_t keys[CHUNK_ROWS];
} ColumnWriter;

typedef struct TableWriter {
    Worker *worker;
    ChunkSink sink;
    size_t column_count;
    ColumnWriter *columns;
    ByteVector chunk;
} TableWriter;

TableWriter table_writer_create(Worker *worker, size_t column_count, ChunkSink sink);
void table_writer_finish(TableWriter *table);

void column_flush(TableWriter *table, ColumnWriter *column);
void column_add_label(TableWriter *table, ColumnWriter *column, Bytes label);

static inline void column_end_row(TableWriter *table, ColumnWriter *column)
{
    if (RARELY(++column->rows >= column->row_limit))
        column_flush(table, column);
}

static inline void column_add_key(TableWriter *table, ColumnWriter *column, uint64_t key)
{
    column->keys[column->present++] = key;
    column_end_row(table, column);
}

static inline void column_add_null(TableWriter *table, ColumnWriter *column)
{
    set_bit(column->nulls, column->rows);
    column_end_row(table, column);
}

/* A chunk as its receiver keeps it. */
typedef struct ColumnChunk {
    ChunkHeader header;
    uint32_t first_row; /* in the whole table */
    const char *bytes;
} ColumnChunk;

/* All chunks of one column, in any order. */
typedef struct PackedColumn {
    const ColumnChunk *chunks;
    size_t chunk_count;
    uint32_t row_count;
} PackedColumn;

KeyRange chunk_key_range(const ColumnChunk *chunk);
KeyRange packed_key_range(PackedColumn packed);

/* Writes the keys of the rows that are not NULL, and returns where the labels begin. */
const char *chunk_keys(const ColumnChunk *chunk, uint64_t *keys);

/* A column with room for all rows. It gets a bin for NULL if any chunk has one. */
BinnedColumn binned_column_create(Worker *worker, PackedColumn packed, uint32_t value_bins,
                                  bool has_rare_labels);

/* Gives the chunk's rows their bins. `bins` has those of the rows that are not NULL. */
void chunk_store_bins(const ColumnChunk *chunk, const uint32_t *bins, const BinnedColumn *column);
