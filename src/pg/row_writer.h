/*
 * Workers lay out result tuples themselves, from text that was rendered once per item, so the
 * backend only has to copy them into the tuplestore. Nothing here but rows_store enters the server.
 */
#ifndef PG_MINE_ROW_WRITER_H
#define PG_MINE_ROW_WRITER_H

#include "pg/call.h"

#include "access/htup_details.h"

#include "base/arena.h"
#include "base/pattern.h"
#include "device/kernels.h"

#define MAX_ROW_BYTES (512 * MEGABYTE)

/* Labels are copied in blocks of this size, so they and rows have this much slack after them. */
#define LABEL_BLOCK 16

/* Enough for a tuple's header, its fixed-width columns, and the headers of its arrays. */
#define ROW_OVERHEAD (256 + LABEL_BLOCK)

#define NO_NULL_COLUMN (-1)

/* A text value as an array holds it: with its header, and padded with zeros to 4 bytes. */
typedef struct Label {
    const char *image;
    size_t size;
} Label;

typedef struct Row {
    char *start;
    char *at;
} Row;

Label label_create(Worker *worker, Arena *arena, const char *text);

static inline const char *label_text(Label label)
{
    return label.image + VARHDRSZ;
}

static inline size_t label_length(Label label)
{
    return VARSIZE(label.image) - VARHDRSZ;
}

/* Ids may carry NEW_STEP, here and in row_put_labels. */
static inline size_t labels_size(const Label *labels, IdSet ids)
{
    size_t size = 0;

    for (uint32_t i = 0; i < ids.count; i++)
        size += labels[ids.ids[i] & ~NEW_STEP].size;
    return size;
}

/* `variable_bytes` bounds the contents of the row's texts and arrays. A NULL column is not put. */
static inline Row row_begin(Worker *worker, Call *call, size_t variable_bytes, int null_column)
{
    if (RARELY(variable_bytes > MAX_ROW_BYTES))
        job_fail(worker, MINE_SIZE_LIMIT, "A result row may take at most 512 MB.");

    char *start = outbox_reserve(worker, &call->outbox, variable_bytes + ROW_OVERHEAD);
    HeapTupleHeader header = memset(start, 0, 32);
    bool has_null = null_column != NO_NULL_COLUMN;

    HeapTupleHeaderSetNatts(header, call->column_count);
    header->t_infomask = HEAP_HASVARWIDTH | (has_null ? HEAP_HASNULL : 0);
    header->t_hoff =
        MAXALIGN(SizeofHeapTupleHeader + (has_null ? BITMAPLEN(call->column_count) : 0));
    for (int column = 0; has_null && column < call->column_count; column++)
        header->t_bits[column / 8] |= (column != null_column) << column % 8;
    return (Row){start, start + header->t_hoff};
}

/* Padding must be zero, or it would be read as the header of a short value. */
static inline void row_put(Row *row, const void *value, size_t size)
{
    memset(row->at, 0, sizeof(int64));
    row->at += -(uintptr_t)row->at & (size - 1);
    memcpy(row->at, value, size);
    row->at += size;
}

static inline void row_put_int4(Row *row, int32 value)
{
    row_put(row, &value, sizeof value);
}

static inline void row_put_int8(Row *row, int64 value)
{
    row_put(row, &value, sizeof value);
}

static inline void row_put_float8(Row *row, double value)
{
    row_put(row, &value, sizeof value);
}

/* A text or array is begun, filled, and ended with what the beginning returned. */
static inline char *row_begin_value(Row *row)
{
    row_put_int4(row, 0);
    return row->at - VARHDRSZ;
}

static inline char *row_begin_array(Row *row, Oid element_type, uint32_t count)
{
    char *value = row_begin_value(row);
    int32 header[] = {1, 0, (int32)element_type, (int32)count, 1};

    memcpy(row->at, header, sizeof header);
    row->at += sizeof header;
    return value;
}

static inline void row_end_value(Row *row, char *value)
{
    SET_VARSIZE(value, row->at - value);
}

static inline void row_append(Row *row, const char *bytes, size_t size)
{
    memcpy(row->at, bytes, size);
    row->at += size;
}

static inline void row_append_padded(Row *row, const char *bytes, size_t size)
{
    memcpy(row->at, bytes, LABEL_BLOCK);
    for (size_t done = LABEL_BLOCK; done < size; done += LABEL_BLOCK)
        memcpy(row->at + done, bytes + done, LABEL_BLOCK);
    row->at += size;
}

/* `ids` is not empty. */
static inline void row_put_labels(Row *row, const Label *labels, IdSet ids)
{
    char *array = row_begin_array(row, TEXTOID, ids.count);

    for (uint32_t i = 0; i < ids.count; i++) {
        Label label = labels[ids.ids[i] & ~NEW_STEP];

        row_append_padded(row, label.image, label.size);
    }
    row_end_value(row, array);
}

/* The tuplestore skips a tuple's first bytes, so its length travels there. */
static inline void row_end(Worker *worker, Call *call, const Row *row)
{
    uint32_t length = (uint32_t)(row->at - row->start);

    memcpy(row->start, &length, sizeof length);
    outbox_commit(worker, &call->outbox, MAXALIGN(length));
}

void rows_store(Tuplestorestate *store, const Parcel *parcel);

/* Fails unless the SQL declaration has the columns that run_miner was told of. Returns their
 * number. */
int rows_check_columns(TupleDesc declared, const char *columns);

#endif
