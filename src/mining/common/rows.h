/*
 * A finding as it is kept until the query asks for it: just its counts and ids, several times
 * smaller than its tuple. Any thread can write a row, and the backend reads them.
 *
 * A row has these parts. Flags in each header say which of the later ones follow, so a plain
 * itemset takes only the first line. Numbers have four bytes, and ids two if all of a list's fit.
 *
 *   the count, a header with the number of ids, and the ids
 *   a header with the number of other ids, and those
 *   the counts of the antecedent and the consequent
 *   a header with the payload's size, the group, the upper halves of the counts, and the payload
 */
#pragma once

#include "mining/common/finding.h"

/* Writes findings into the result queue of the worker that found them. */
Sink row_sink(const Job *job);

/* The bits of an id that two bytes hold. The highest is NEW_STEP, and becomes their sign. */
#define NARROW_ID_BITS (NEW_STEP | INT16_MAX)

#define HEADER_FLAG_BITS 3
#define LIST_IS_WIDE 1U

/* In the first header. */
#define HAS_OTHER_IDS 2U

/* In the second. */
#define HAS_SIDE_COUNTS 2U
#define HAS_TRAILER 4U

/* In the third. */
#define HAS_GROUP 1U
#define HAS_UPPER_HALVES 2U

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
    uint32_t group;
    Bytes payload; /* it is not aligned */
} Row;

#define ROW_PAYLOAD(type, row) (*(type *)memcpy(&(type){0}, (row).payload.data, sizeof(type)))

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
    RowIds ids = {*at, header >> HEADER_FLAG_BITS, header};

    *at += (size_t)ids.count * (header & LIST_IS_WIDE ? sizeof(uint32_t) : sizeof(uint16_t));
    return ids;
}

static inline const char *read_row_trailer(const char *at, Row *row)
{
    uint32_t header = take_row_number(&at);

    if (header & HAS_GROUP)
        row->group = take_row_number(&at);
    if (header & HAS_UPPER_HALVES) {
        row->count |= (uint64_t)take_row_number(&at) << 32;
        row->antecedent_count |= (uint64_t)take_row_number(&at) << 32;
        row->consequent_count |= (uint64_t)take_row_number(&at) << 32;
    }
    row->payload = (Bytes){at, header >> HEADER_FLAG_BITS};
    return at + row->payload.size;
}

/* Reads the row at `at`, and returns where the next one begins. */
static inline const char *read_row(const char *at, Row *row)
{
    *row = (Row){.count = take_row_number(&at)};
    row->ids = take_row_ids(&at);
    if (row->ids.flags & HAS_OTHER_IDS)
        row->other_ids = take_row_ids(&at);
    if (row->other_ids.flags & HAS_SIDE_COUNTS) {
        row->antecedent_count = take_row_number(&at);
        row->consequent_count = take_row_number(&at);
    }
    return row->other_ids.flags & HAS_TRAILER ? read_row_trailer(at, row) : at;
}
