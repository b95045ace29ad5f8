/* Tuples from lists of fields. */
#include "pg/output/records.h"

#include "access/htup_details.h"
#include "utils/tuplestore.h"

#include "pg/common/errors.h"

static HeapTuple form_tuple(TupleDesc description, const NullableDatum *fields, int count)
{
    Datum *values = palloc(count * sizeof *values);
    bool *nulls = palloc(count * sizeof *nulls);

    if (!description || description->natts != count)
        FAIL_AS_MISDECLARED();
    for (int i = 0; i < count; i++) {
        values[i] = fields[i].value;
        nulls[i] = fields[i].isnull;
    }
    return heap_form_tuple(description, values, nulls);
}

Datum make_record(FunctionCallInfo fcinfo, const NullableDatum *fields, int count)
{
    TupleDesc description;

    get_call_result_type(fcinfo, NULL, &description);
    return HeapTupleGetDatum(
        form_tuple(description ? BlessTupleDesc(description) : NULL, fields, count));
}

void begin_records(FunctionCallInfo fcinfo)
{
    const ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;

    /* Looking the columns up again would leave garbage in the query's memory at every call. */
    InitMaterializedSRF(fcinfo, result && IsA(result, ReturnSetInfo) && result->expectedDesc
                                    ? MAT_SRF_USE_EXPECTED_DESC
                                    : 0);
}

void put_record(FunctionCallInfo fcinfo, const NullableDatum *fields, int count)
{
    const ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    HeapTuple tuple = form_tuple(result->setDesc, fields, count);

    tuplestore_puttuple(result->setResult, tuple);
    heap_freetuple(tuple);
}
