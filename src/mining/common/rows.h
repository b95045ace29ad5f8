/*
 * A finding as it is kept until the query asks for it: just its counts and ids, several times
 * smaller than its tuple. Any thread can write a row, and the backend reads them.
 *
 * A row is the count and the ids. Rules and biclusters go on with two more counts and the other
 * ids. A list of ids has a header with its length, and takes two bytes for each id if all of them
 * fit. If any count passes 32 bits, the row ends with the upper halves of all three.
 */
#ifndef PG_MINE_ROWS_H
#define PG_MINE_ROWS_H

#include "mining/common/finding.h"

/* Writes findings into the outbox of the worker that found them. */
Sink row_sink(const Job *job);

/* The bits of an id that two bytes hold. The highest is NEW_STEP, and becomes their sign. */
#define NARROW_ID_BITS (NEW_STEP | INT16_MAX)

#define LIST_IS_WIDE 1U
#define LIST_HAS_SEQUEL 2U
#define LIST_HAS_UPPER_HALVES 4U
#define LIST_FLAG_BITS 3

/* A list of ids where it lies in a row. */
typedef struct RowIds {
    const char *bytes;
    uint32_t count;
    uint32_t flags;
} RowIds;

typedef struct Row {
    RowIds ids;
    RowIds other_ids;
    uint64_t count;
    uint64_t antecedent_count;
    uint64_t consequent_count;
} Row;

static inline uint32_t row_id(RowIds ids, size_t index)
{
    int16_t narrow;
    uint32_t id;

    if (RARELY(ids.flags & LIST_IS_WIDE)) {
        memcpy(&id, ids.bytes + index * sizeof id, sizeof id);
        return id;
    }
    memcpy(&narrow, ids.bytes + index * sizeof narrow, sizeof narrow);
    return (uint32_t)narrow & NARROW_ID_BITS;
}

static inline uint32_t take_row_number(const char **at)
{
    uint32_t number;

    memcpy(&number, *at, sizeof number);
    *at += sizeof number;
    return number;
}

static inline RowIds take_row_ids(const char **at)
{
    uint32_t header = take_row_number(at);
    RowIds ids = {*at, header >> LIST_FLAG_BITS, header};

    *at += (size_t)ids.count * (header & LIST_IS_WIDE ? sizeof(uint32_t) : sizeof(uint16_t));
    return ids;
}

/* Reads the row at `at`, and returns where the next one begins. */
static inline const char *read_row(const char *at, Row *row)
{
    row->count = take_row_number(&at);
    row->ids = take_row_ids(&at);
    row->antecedent_count = row->consequent_count = row->other_ids.count = 0;
    if (row->ids.flags & LIST_HAS_SEQUEL) {
        row->antecedent_count = take_row_number(&at);
        row->consequent_count = take_row_number(&at);
        row->other_ids = take_row_ids(&at);
    }
    if (RARELY(row->ids.flags & LIST_HAS_UPPER_HALVES)) {
        row->count |= (uint64_t)take_row_number(&at) << 32;
        row->antecedent_count |= (uint64_t)take_row_number(&at) << 32;
        row->consequent_count |= (uint64_t)take_row_number(&at) << 32;
    }
    return at;
}

#endif
