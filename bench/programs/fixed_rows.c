/* The baseline for returning rows: a function that only puts one fixed row in a tuplestore. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(fixed_rows);

/* fixed_rows(rows bigint, items text[]) */
Datum fixed_rows(PG_FUNCTION_ARGS)
{
    const ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    Datum values[] = {PG_GETARG_DATUM(1), Int32GetDatum(1), Int64GetDatum(1), Float8GetDatum(1),
                      Int64GetDatum(1)};
    bool nulls[lengthof(values)] = {false};

    InitMaterializedSRF(fcinfo, 0);
    for (int64 row = 0; row < PG_GETARG_INT64(0); row++)
        tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
    return (Datum)0;
}
