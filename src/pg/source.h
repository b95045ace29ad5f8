/* A relation or a query, read once through SPI under the caller's snapshot and rights. */
#ifndef PG_MINE_SOURCE_H
#define PG_MINE_SOURCE_H

#include "pg/arguments.h"

#include "executor/spi.h"

#define NO_COLUMN (-1)

typedef struct SourceColumn {
    const char *name;
    Oid type;         /* domains are resolved */
    Oid element_type; /* if it is an array */
    Oid collation;
} SourceColumn;

typedef struct Source {
    const char *relation; /* quoted; NULL for a query */
    const char *query;
    SPIPlanPtr plan; /* of the query */
    int column_count;
    SourceColumn *columns;
} Source;

/* The values are those of the chosen columns, in their order, and last only for this call. */
typedef void (*RowFunction)(void *context, const Datum *values, const bool *nulls);

typedef struct Reading {
    const int *columns; /* for run_plan, NULL means the leading ones */
    int column_count;
    RowFunction on_row;
    void *context;
    double *expected_rows; /* set before the first row */
    Oid packing_schema;    /* if valid, parallel workers may do the reading */
} Reading;

/* Until source_close, allocations go to a context of SPI's that is then freed. */
Source source_open(Argument argument, const char *argument_name);
void source_close(void);

void source_read(const Source *source, const Reading *reading);

/* For built SQL: `columns` as c0, c1 and so on, in a FROM item called "source". */
char *source_from_item(const Source *source, const int *columns, int count);

/* Runs a plan that may not write, and passes on the given columns of its rows. */
void run_plan(SPIPlanPtr plan, ParamListInfo parameters, const Reading *reading);
SPIPlanPtr prepare_query(const char *query, int parameter_count, Oid *parameter_types);

typedef struct PlanSummary {
    double rows;
    bool is_gathered;
} PlanSummary;

PlanSummary summarize_plan(SPIPlanPtr plan);

#endif
