/*
 * A result row as it is kept until the query asks for it: just its numbers and ids, several times
 * smaller than its tuple. Any thread can put them, and the backend takes them in the same order.
 */
#ifndef PG_MINE_ROW_H
#define PG_MINE_ROW_H

#include "base/outbox.h"
#include "base/pattern.h"

typedef struct Row {
    char *at;
} Row;

/* `numbers` bounds what will be put. A list takes one more than it has ids. */
static inline Row row_begin(Worker *worker, Outbox *outbox, size_t numbers)
{
    return (Row){outbox_reserve(worker, outbox, numbers * sizeof(uint32_t))};
}

static inline void row_end(Worker *worker, Outbox *outbox, Row row)
{
    outbox_commit(worker, outbox, row.at);
}

static inline void row_put(Row *row, uint32_t number)
{
    memcpy(row->at, &number, sizeof number);
    row->at += sizeof number;
}

static inline uint32_t row_take(Row *row)
{
    uint32_t number;

    memcpy(&number, row->at, sizeof number);
    row->at += sizeof number;
    return number;
}

/* Three numbers. The total is the same in every row. */
static inline void row_put_counts(Row *row, RuleCounts counts)
{
    row_put(row, counts.both);
    row_put(row, counts.antecedent);
    row_put(row, counts.consequent);
}

static inline RuleCounts row_take_counts(Row *row, uint32_t total)
{
    RuleCounts counts = {.both = row_take(row), .total = total};

    counts.antecedent = row_take(row);
    counts.consequent = row_take(row);
    return counts;
}

/* Ids take two bytes each if all of a list's fit. Their highest bit is a flag, and moves along. */
static inline void row_put_ids(Row *row, IdSet ids)
{
    char *narrow = row->at + sizeof(uint32_t);
    uint32_t any = 0;

    for (uint32_t i = 0; i < ids.count; i++) {
        uint16_t turned = (uint16_t)(ids.ids[i] << 1 | ids.ids[i] >> 31);

        memcpy(narrow + i * sizeof turned, &turned, sizeof turned);
        any |= ids.ids[i] << 1;
    }
    row_put(row, ids.count << 1 | (any > UINT16_MAX));
    if (RARELY(any > UINT16_MAX))
        memcpy(row->at, ids.ids, ids.count * sizeof(uint32_t));
    row->at += ids.count * (any > UINT16_MAX ? sizeof(uint32_t) : sizeof(uint16_t));
}

/* A list where it lies in a row. */
typedef struct RowIds {
    const char *bytes;
    uint32_t count;
    bool is_wide;
} RowIds;

static inline RowIds row_take_ids(Row *row)
{
    uint32_t header = row_take(row);
    RowIds ids = {row->at, header >> 1, header & 1};

    row->at += ids.count * (ids.is_wide ? sizeof(uint32_t) : sizeof(uint16_t));
    return ids;
}

static inline uint32_t row_id(RowIds ids, size_t index)
{
    uint16_t turned;
    uint32_t id;

    if (RARELY(ids.is_wide)) {
        memcpy(&id, ids.bytes + index * sizeof id, sizeof id);
        return id;
    }
    memcpy(&turned, ids.bytes + index * sizeof turned, sizeof turned);
    return (uint32_t)turned << 31 | turned >> 1;
}

#endif
