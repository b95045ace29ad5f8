/* Rows wait in a tuplestore, so that they spill to a temporary file past work_mem. */
#include "pg/results.h"

#include "utils/datum.h"
#include "utils/tuplestore.h"

Results *results_create(RenderFunction render, TupleDesc columns, Tuplestorestate *tuples)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_mine results", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Results *results = palloc(sizeof *results);

    *results = (Results){
        .context = context,
        .render = render,
        .columns = columns,
        .buffers = palloc0(columns->natts * sizeof(StringInfoData)),
        .store = tuples ? tuples : tuplestore_begin_heap(false, false, work_mem),
        .holds_tuples = tuples != NULL,
        .scratch = AllocSetContextCreate(context, "pg_mine parcel", ALLOCSET_DEFAULT_SIZES),
    };
    for (int i = 0; i < columns->natts; i++)
        if (TupleDescAttr(columns, i)->attlen < 0)
            initStringInfo(&results->buffers[i]);

    TupleDesc one_column = CreateTemplateTupleDesc(1);
    TupleDescInitBuiltinEntry(one_column, 1, "parcel", TEXTOID, -1, 0);
    results->parcel = MakeSingleTupleTableSlot(one_column, &TTSOpsMinimalTuple);
    MemoryContextSwitchTo(caller);
    return results;
}

static inline void render_row(Results *results, Row *row, Datum *values, bool *nulls)
{
    memset(nulls, false, results->columns->natts);
    results->render(results, row, values, nulls);
}

void results_add(Results *results, const Parcel *parcel)
{
    MemoryContext caller = MemoryContextSwitchTo(results->scratch);
    Datum *values = palloc(results->columns->natts * sizeof *values);
    bool *nulls = palloc0(results->columns->natts);

    if (results->holds_tuples) {
        for (Row row = {(char *)parcel->bytes}; row.at < parcel->bytes + parcel->used;) {
            render_row(results, &row, values, nulls);
            tuplestore_putvalues(results->store, results->columns, values, nulls);
        }
    } else if (parcel->used > 0) {
        values[0] = PointerGetDatum(cstring_to_text_with_len(parcel->bytes, (int)parcel->used));
        tuplestore_putvalues(results->store, results->parcel->tts_tupleDescriptor, values, nulls);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextReset(results->scratch);
}

void results_clear(Results *results)
{
    tuplestore_clear(results->store);
}

void results_free(Results *results)
{
    if (!results->holds_tuples)
        tuplestore_end(results->store);
    MemoryContextDelete(results->context);
}

static bool open_next_parcel(Results *results)
{
    MemoryContext caller = MemoryContextSwitchTo(results->context);
    bool is_found = tuplestore_gettupleslot(results->store, true, false, results->parcel);
    bool is_null;

    MemoryContextSwitchTo(caller);
    if (is_found) {
        struct varlena *parcel = DatumGetByteaPP(slot_getattr(results->parcel, 1, &is_null));

        results->next.at = VARDATA_ANY(parcel);
        results->end = results->next.at + VARSIZE_ANY_EXHDR(parcel);
    }
    return is_found;
}

bool results_next(Results *results, Datum *values, bool *nulls)
{
    if (unlikely(results->next.at == results->end) && !open_next_parcel(results))
        return false;
    render_row(results, &results->next, values, nulls);
    return true;
}

void results_rewind(Results *results)
{
    results->end = results->next.at;
    tuplestore_rescan(results->store);
}

void write_values(Results *results, Outbox *outbox, const Datum *values)
{
    Worker *owner = job_owner(outbox->job);
    size_t size = 0;

    for (int i = 0; i < results->columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(results->columns, i);

        size += datumEstimateSpace(values[i], false, column->attbyval, column->attlen);
    }

    Row row = row_begin(owner, outbox, divide_up(size, sizeof(uint32_t)));
    for (int i = 0; i < results->columns->natts; i++) {
        Form_pg_attribute column = TupleDescAttr(results->columns, i);

        datumSerialize(values[i], false, column->attbyval, column->attlen, &row.at);
    }
    row_end(owner, outbox, row);
}

void render_values(Results *results, Row *row, Datum *values, bool *nulls)
{
    for (int i = 0; i < results->columns->natts; i++)
        values[i] = datumRestore(&row->at, &nulls[i]);
}
