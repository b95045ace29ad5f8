/* A miner's rows, from when they are found until the query has read them. */
#ifndef PG_MINE_RESULTS_H
#define PG_MINE_RESULTS_H

#include "pg/labels.h"

#include "pg/row.h"

typedef struct Results Results;

/* Turns a row into the function's columns. All `nulls` are false on entry. */
typedef void (*RenderFunction)(Results *results, Row *row, Datum *values, bool *nulls);

struct Results {
    MemoryContext context; /* holds all of this, and may outlive the call */
    RenderFunction render;
    TupleDesc columns;
    StringInfoData *buffers; /* one for each column; a value in it lasts until the next row */

    /* What rows refer to. The miner sets these before its first row. */
    const Label *labels;
    const Label *other_labels;
    uint32_t total;

    /* The store holds parcels of rows, or for PostgreSQL's own function scan the tuples. */
    Tuplestorestate *store;
    bool holds_tuples;
    MemoryContext scratch;
    TupleTableSlot *parcel;
    Row next;
    const char *end;
};

/* With `tuples`, rows are rendered into it as they come. Else results_next renders them. */
Results *results_create(RenderFunction render, TupleDesc columns, Tuplestorestate *tuples);
void results_add(Results *results, const Parcel *parcel);
void results_clear(Results *results);
void results_free(Results *results);

/* Returns false after the last row. What it allocates goes to the current context. */
bool results_next(Results *results, Datum *values, bool *nulls);
void results_rewind(Results *results);

/* For rows that only the backend can make. They are kept as the values that they are. */
void write_values(Results *results, Outbox *outbox, const Datum *values);
void render_values(Results *results, Row *row, Datum *values, bool *nulls);

static inline Datum render_support(const Results *results, uint32_t count)
{
    return Float8GetDatum(count > 0 ? (double)count / results->total : 0);
}

#endif
