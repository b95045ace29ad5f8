/* to_items: a wide row as a basket. */
#include "pg/errors.h"

#include "access/htup_details.h"
#include "utils/typcache.h"

PG_FUNCTION_INFO_V1(pg_mine_to_items);

typedef struct RowType {
    Oid type;
    int32 modifier;
    TupleDesc description;
    FmgrInfo outputs[]; /* unset for booleans */
} RowType;

static RowType *describe_row(FmgrInfo *function, HeapTupleHeader row)
{
    RowType *known = function->fn_extra;

    if (known && known->type == HeapTupleHeaderGetTypeId(row) &&
        known->modifier == HeapTupleHeaderGetTypMod(row))
        return known;

    MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
    TupleDesc description =
        lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
    known = palloc0(sizeof *known + description->natts * sizeof(FmgrInfo));
    *known = (RowType){HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row), description};
    for (int i = 0; i < description->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(description, i);
        Oid output;
        bool is_varlena;

        if (attribute->attisdropped || getBaseType(attribute->atttypid) == BOOLOID)
            continue;
        getTypeOutputInfo(attribute->atttypid, &output, &is_varlena);
        fmgr_info(output, &known->outputs[i]);
    }
    MemoryContextSwitchTo(caller);
    function->fn_extra = known;
    return known;
}

Datum pg_mine_to_items(PG_FUNCTION_ARGS)
{
    HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(0);
    RowType *type = describe_row(fcinfo->flinfo, row);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
    int width = type->description->natts;
    Datum *values = palloc(width * sizeof *values);
    bool *nulls = palloc(width * sizeof *nulls);
    int count = 0;

    heap_deform_tuple(&tuple, type->description, values, nulls);
    for (int i = 0; i < width; i++) {
        Form_pg_attribute attribute = TupleDescAttr(type->description, i);
        const char *name = NameStr(attribute->attname);
        bool is_boolean = !OidIsValid(type->outputs[i].fn_oid);

        if (attribute->attisdropped || nulls[i] || (is_boolean && !DatumGetBool(values[i])))
            continue;
        if (!is_boolean)
            name = psprintf("%s=%s", name, OutputFunctionCall(&type->outputs[i], values[i]));
        values[count++] = CStringGetTextDatum(name);
    }
    PG_RETURN_ARRAYTYPE_P(construct_array(values, count, TEXTOID, -1, false, TYPALIGN_INT));
}
