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

/* The bits of an id that two bytes hold. The highest is a flag, and becomes their sign. */
#define NARROW_ID_BITS 0x80007FFFU

/* Writes ids as two bytes each, and returns the union of their bits. */
static inline uint32_t narrow_ids(char *out, IdSet ids)
{
    typedef uint32_t Four __attribute__((vector_size(16)));
    typedef uint16_t NarrowFour __attribute__((vector_size(8)));
    Four any = {0};

    for (size_t i = 0; ids.count < 4 && i < ids.count; i++) {
        uint16_t narrow = (uint16_t)(ids.ids[i] >> 16 | ids.ids[i]);

        memcpy(out + i * sizeof narrow, &narrow, sizeof narrow);
        any |= ids.ids[i];
    }
    for (size_t i = 0; ids.count >= 4 && i < ids.count; i += 4) {
        size_t first = MIN(i, ids.count - 4);
        Four four;

        memcpy(&four, ids.ids + first, sizeof four);
        any |= four;

        NarrowFour narrow = __builtin_convertvector(four >> 16 | four, NarrowFour);
        memcpy(out + first * sizeof(uint16_t), &narrow, sizeof narrow);
    }
    return any[0] | any[1] | any[2] | any[3];
}

/* Ids take two bytes each if all of the list's fit. */
static inline void row_put_ids(Row *row, IdSet ids)
{
    bool is_wide = narrow_ids(row->at + sizeof(uint32_t), ids) & ~NARROW_ID_BITS;

    row_put(row, ids.count << 1 | is_wide);
    if (RARELY(is_wide))
        memcpy(row->at, ids.ids, ids.count * sizeof(uint32_t));
    row->at += ids.count * (is_wide ? sizeof(uint32_t) : sizeof(uint16_t));
}

/* A list where it lies in a row. */
typedef struct RowIds {
    const char *bytes;
    uint32_t count;
    uint32_t id_size;
} RowIds;

static inline RowIds row_take_ids(Row *row)
{
    uint32_t header = row_take(row);
    RowIds ids = {row->at, header >> 1, header & 1 ? sizeof(uint32_t) : sizeof(uint16_t)};

    row->at += (size_t)ids.count * ids.id_size;
    return ids;
}

static inline uint32_t row_id(RowIds ids, size_t index)
{
    int16_t narrow;
    uint32_t id;

    if (RARELY(ids.id_size == sizeof id)) {
        memcpy(&id, ids.bytes + index * sizeof id, sizeof id);
        return id;
    }
    memcpy(&narrow, ids.bytes + index * sizeof narrow, sizeof narrow);
    return (uint32_t)narrow & NARROW_ID_BITS;
}

#endif
