/* Runs read-only queries through SPI, and streams their rows. */
#ifndef PG_MINE_PLANS_H
#define PG_MINE_PLANS_H

#include "pg/compat.h"

#include "executor/spi.h"

#define PAIRS_AT_ONCE 512

/* The values are those of the chosen columns, in their order, and last only for this call. */
typedef void (*RowFunction)(void *context, const Datum *values, const bool *nulls);

typedef void (*PairsFunction)(void *context, const Datum *firsts, const Datum *seconds,
                              size_t count);

typedef struct Reading {
    const int *columns; /* for run_plan, NULL means the leading ones */
    int column_count;
    RowFunction on_row;
    void *context;
    double *expected_rows; /* set before the first row */
    Oid packing_schema;    /* if valid, parallel workers may do the reading */

    /* For two columns passed by value. If set, it gets the rows without NULL, many at a time. */
    PairsFunction on_pairs;
} Reading;

typedef struct PlanSummary {
    double rows;
    bool is_gathered;
} PlanSummary;

SPIPlanPtr prepare_query(const char *query, int parameter_count, Oid *parameter_types, int options);
PlanSummary summarize_plan(SPIPlanPtr plan);

/* Runs a plan that may not write, and passes on the given columns of its rows. */
void run_plan(SPIPlanPtr plan, ParamListInfo parameters, const Reading *reading);

#endif
