/* to_items: a wide row as a basket. */
#include "pg/common/value_text.h"

#include "access/htup_details.h"
#include "utils/typcache.h"

PG_FUNCTION_INFO_V1(pg_mine_to_items);

/* Kept between calls. A row type can change meanwhile, so each use checks the writer's type. */
typedef struct ColumnWriters {
    int count;
    TextWriter each[];
} ColumnWriters;

static TextWriter *writers_for(FmgrInfo *function, int width)
{
    ColumnWriters *writers = function->fn_extra;

    if (!writers || writers->count < width) {
        function->fn_extra =
            MemoryContextAllocZero(function->fn_mcxt, sizeof *writers + width * sizeof(TextWriter));
        if (writers)
            pfree(writers);
        writers = function->fn_extra;
        writers->count = width;
    }
    return writers->each;
}

Datum pg_mine_to_items(PG_FUNCTION_ARGS)
{
    HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(0);
    TupleDesc columns =
        lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
    TextWriter *writers = writers_for(fcinfo->flinfo, columns->natts);
    HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};
    Datum *values = palloc(columns->natts * sizeof *values);
    bool *nulls = palloc(columns->natts * sizeof *nulls);
    int count = 0;

    heap_deform_tuple(&tuple, columns, values, nulls);
    for (int i = 0; i < columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(columns, i);
        const char *name = NameStr(column->attname);

        if (column->attisdropped || nulls[i])
            continue;
        if (writers[i].type != column->atttypid)
            text_writer_init(&writers[i], column->atttypid, fcinfo->flinfo->fn_mcxt);
        if (writers[i].base_type != BOOLOID)
            name = psprintf("%s=%s", name, value_text(&writers[i], values[i]));
        else if (!DatumGetBool(values[i]))
            continue;
        values[count++] = CStringGetTextDatum(name);
    }
    ReleaseTupleDesc(columns);
    PG_RETURN_ARRAYTYPE_P(construct_array(values, count, TEXTOID, -1, false, TYPALIGN_INT));
}
