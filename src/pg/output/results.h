/*
 * A miner's rows, from when they are found until the query has read them. They wait as blocks of
 * ids and counts, and become tuples one at a time, through a function for each column.
 */
#pragma once

#include "pg/output/cached_texts.h"
#include "pg/output/run_record.h"

#include "utils/tuplestore.h"

typedef struct ResultGroup {
    NullableDatum name;
    uint32_t total;
} ResultGroup;

#define NO_VALUE INT_MIN

/* A row, with all that its ids and counts refer to. */
typedef struct ResultRow {
    Row row;
    const CachedText *texts;       /* of the items */
    const CachedText *other_texts; /* as the function sees fit */
    const void *details;           /* likewise */
    uint64_t total;

    int decimals; /* of the value, negative if it counts tens or more; or NO_VALUE */
    const ResultGroup *group;
} ResultRow;

/* A value may be built in `buffer`, which is the column's own and lasts until the next row. */
typedef NullableDatum (*RenderFunction)(const ResultRow *result, StringInfo buffer);

/* A function lists these, and ends the list with one that has no name. */
typedef struct ResultColumn {
    const char *name;
    Oid type;
    RenderFunction render;
} ResultColumn;

typedef struct Results {
    MemoryContext context; /* holds all of this, and may outlive the call */
    int column_count;
    RenderFunction *renderers;
    StringInfoData *buffers;
    ResultRow current;         /* the miner sets its texts and its total */
    const ResultGroup *groups; /* if set, each row has one of them */

    Explanation *explanation; /* NULL unless the query is being analyzed */

    Tuplestorestate *blocks;
    TupleTableSlot *block;
    const char *next; /* within that block */
    const char *end;
} Results;

Results *results_create(const ResultColumn *const *columns, int column_count);
void results_add(Results *results, const RowBlock *block);

/* Drops all blocks but the first `kept`. No row may have been read yet. */
void results_truncate(Results *results, uint64_t kept);
void results_free(Results *results);

/* Returns false after the last row. What it allocates goes to the current context. */
bool results_next(Results *results, Datum *values, bool *nulls);
void results_rewind(Results *results);

/* Renders all rows into the tuplestore that PostgreSQL's own function scan expects. */
void results_store(Results *results, const ReturnSetInfo *destination);
