/* Blocks of rows wait in a tuplestore, so that they spill to a temporary file past work_mem. */
#include "pg/output/results.h"

#include "runtime/result_queue.h"

Results *results_create(const ResultColumn *const *columns, int column_count)
{
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_mine results", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);
    Results *results = palloc(sizeof *results);

    *results = (Results){
        .context = context,
        .column_count = column_count,
        .current = {.decimals = NO_VALUE},
        .renderers = palloc(column_count * sizeof(RenderFunction)),
        .buffers = palloc(column_count * sizeof(StringInfoData)),
        .blocks = tuplestore_begin_heap(false, false, work_mem),
    };
    for (int i = 0; i < column_count; i++) {
        results->renderers[i] = columns[i]->render;
        initStringInfo(&results->buffers[i]);
    }

    TupleDesc one_column = CreateTemplateTupleDesc(1);
    TupleDescInitBuiltinEntry(one_column, 1, "parcel", TEXTOID, -1, 0);
    results->block = MakeSingleTupleTableSlot(one_column, &TTSOpsMinimalTuple);
    MemoryContextSwitchTo(caller);
    return results;
}

void results_add(Results *results, const RowBlock *block)
{
    Datum bytes = PointerGetDatum(cstring_to_text_with_len(block->bytes, (int)block->used));

    tuplestore_putvalues(results->blocks, results->block->tts_tupleDescriptor, &bytes,
                         &(bool){false});
    pfree(DatumGetPointer(bytes));
}

/* A tuplestore cannot be cut short, so the blocks that stay move to a new one. */
void results_truncate(Results *results, uint64_t kept)
{
    MemoryContext caller = MemoryContextSwitchTo(results->context);
    Tuplestorestate *shorter = tuplestore_begin_heap(false, false, work_mem);

    for (; kept > 0 && tuplestore_gettupleslot(results->blocks, true, false, results->block);
         kept--)
        tuplestore_puttupleslot(shorter, results->block);
    ExecClearTuple(results->block);
    tuplestore_end(results->blocks);
    results->blocks = shorter;
    MemoryContextSwitchTo(caller);
}

void results_free(Results *results)
{
    size_t bytes = MemoryContextMemAllocated(results->context, true);

    tuplestore_end(results->blocks);
    MemoryContextDelete(results->context);
    trim_heap(bytes);
}

static bool open_next_block(Results *results)
{
    MemoryContext caller = MemoryContextSwitchTo(results->context);
    bool is_found = tuplestore_gettupleslot(results->blocks, true, false, results->block);
    bool is_null;

    MemoryContextSwitchTo(caller);
    if (is_found) {
        struct varlena *block = DatumGetByteaPP(slot_getattr(results->block, 1, &is_null));

        results->next = VARDATA_ANY(block);
        results->end = results->next + VARSIZE_ANY_EXHDR(block);
    }
    return is_found;
}

bool results_next(Results *results, Datum *values, bool *nulls)
{
    if (unlikely(results->next == results->end) && !open_next_block(results))
        return false;
    results->next = read_row(results->next, &results->current.row);
    if (results->groups) {
        results->current.group = &results->groups[results->current.row.group];
        results->current.total = results->current.group->total;
    }
    for (int i = 0; i < results->column_count; i++) {
        NullableDatum rendered = results->renderers[i](&results->current, &results->buffers[i]);

        values[i] = rendered.value;
        nulls[i] = rendered.isnull;
    }
    return true;
}

void results_rewind(Results *results)
{
    results->end = results->next;
    tuplestore_rescan(results->blocks);
}

void results_store(Results *results, const ReturnSetInfo *destination)
{
    Datum *values = palloc(results->column_count * sizeof *values);
    bool *nulls = palloc(results->column_count);
    MemoryContext per_row =
        AllocSetContextCreate(results->context, "pg_mine row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(per_row);

    while (results_next(results, values, nulls)) {
        tuplestore_putvalues(destination->setResult, destination->setDesc, values, nulls);
        MemoryContextReset(per_row);
        CHECK_FOR_INTERRUPTS();
    }
    MemoryContextSwitchTo(caller);
}
