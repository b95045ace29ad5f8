/* The call of a miner, from its arguments to its rows and its record. */
#include "pg/call/call.h"

#include "mb/pg_wchar.h"

#include "device/startup.h"
#include "pg/common/advice.h"
#include "pg/common/settings.h"
#include "pg/output/records.h"
#include "pg/output/result_scan.h"
#include "runtime/result_queue.h"
#include "runtime/threads.h"

void call_begin_mining(Call *call)
{
    int64 skipped = call->input.counts.skipped;

    if (skipped > 0)
        ereport(NOTICE, errmsg_plural("skipped %lld row with a NULL id or time",
                                      "skipped %lld rows with a NULL id or time", skipped,
                                      (long long)skipped));
    if (call->results->explanation && call->input.index_note)
        call->results->explanation->index =
            MemoryContextStrdup(call->results->context, call->input.index_note);
    call->results->current.total = call_total(call);
    call->record.total = (int64)call_total(call);
    call->record.rows_read = call->input.counts.rows;
    call->record.read_ms = 1e3 * (clock_seconds() - call->start);
    call_enter_phase(call, MINING);
    if (call->job.options.device == DEVICE_GPU && !counting_shards(call))
        gpu_require_cards(call->owner);
}

/* Renders all rows into the tuplestore that an ordinary function scan expects. */
static void store_tuples(Call *call)
{
    double start = clock_seconds();

    call_enter_phase(call, WRITING);
    results_store(call->results, (const ReturnSetInfo *)call->arguments.fcinfo->resultinfo);
    results_free(call->results);
    call->results = NULL;
    call->record.emit_ms += 1e3 * (clock_seconds() - start);
}

static void note_shards(Call *call, const char *note)
{
    strlcpy(call->record.shards, note,
            pg_mbcliplen(note, (int)strlen(note), SHARD_NOTE_BYTES - 1) + 1);
}

/* The job itself. A GPU that is insisted on starts in the background while the source is read. */
static void mine_into_rows(Call *call, void *function)
{
    if (call->job.options.device == DEVICE_GPU)
        gpu_warm_up(&call->job.options);
    ((const MinerFunction *)function)->mine(call);
    result_queue_flush(call->owner);
    if (counting_shards(call))
        close_shards(call->gathering);
    if (call->gathering)
        note_shards(call, call->gathering->note);
    else if (call->shard_refusal)
        note_shards(call, psprintf("off, as %s", call->shard_refusal));
    if (call->shortfall && call->job.result_queue.delivered.rows == 0)
        advise(HIGH_THRESHOLD, call->shortfall,
               "Lower the threshold, or pass only top_k. minsup is a fraction, such as 0.01 for "
               "1%, and comes before minconf.");
    call_end_job(call);
    if (!is_called_by_result_scan(call->arguments.fcinfo))
        store_tuples(call);
}

/* Keeps the call's figures for mine_last_run, and for EXPLAIN ANALYZE if that is running. */
static void record_run(Call *call)
{
    RunRecord *record = &call->record;

    record->used_gpu = call->job.used_gpu;
    snprintf(record->algorithm, sizeof record->algorithm, "%s%s",
             call->job.algorithm[0] ? call->job.algorithm : "none needed",
             call->job.used_gpu && call->job.used_opencl ? ", with OpenCL" : "");
    for (Choice choice = 0; choice < CHOICE_COUNT; choice++)
        record->plan[choice] = call->job.plan[choice];
    record->threads = threads_granted(&call->job);
    record->results = (int64)call->job.result_queue.delivered.rows;
    record->total_ms = 1e3 * (clock_seconds() - call->start);
    record->mine_ms = record->total_ms - record->read_ms - record->emit_ms;
    record->peak_bytes = (int64)call->job.quota.peak;
    record->gpu_launches = (int64)call->job.gpu_launches;
    last_run = *record;
    if (call->results && call->results->explanation)
        call->results->explanation->run = *record;
}

/* The result scan gets the results themselves; any other caller, a tuplestore. */
Datum run_miner(FunctionCallInfo fcinfo, const MinerFunction *function)
{
    JobOptions options = current_job_options();
    const Signature *signature = bind_signature(fcinfo, function->parameters, function->columns);
    Call call = {
        {fcinfo, signature}, .record = {.function = function->name}, .start = clock_seconds()};

    check_stack_depth();
    if (!is_called_by_result_scan(fcinfo))
        begin_records(fcinfo);
    call.results = results_create(signature->columns, signature->column_count);
    if (is_being_analyzed(fcinfo))
        call.results->explanation =
            MemoryContextAllocZero(call.results->context, sizeof(Explanation));
    call.next_notice = call.start + progress_interval_ms / 1e3;
    call.context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_mine call", ALLOCSET_DEFAULT_SIZES);
    call.scratch = AllocSetContextCreate(call.context, "pg_mine value", ALLOCSET_DEFAULT_SIZES);

    MemoryContext caller = MemoryContextSwitchTo(call.context);
    call_run(&call, &options, mine_into_rows, (void *)function);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(call.context);
    record_run(&call);
    PG_RETURN_POINTER(call.results);
}

/* The texts and other memory that a call's rows refer to, and that outlast its job. */

#define CHUNK_HEADER_BYTES 16

void *call_keep(Call *call, size_t count, size_t size)
{
    /* The server rounds small allocations up to a power of two. */
    size_t bytes = count * size;
    size_t charged = (bytes <= ALLOCSET_SEPARATE_THRESHOLD ? power_of_two_from(bytes) : bytes) +
                     CHUNK_HEADER_BYTES;

    job_charge(call->owner, charged);
    return MemoryContextAllocHuge(call->results->context, bytes);
}

void *call_keep_copy(Call *call, const void *data, size_t count, size_t size)
{
    return memcpy(call_keep(call, count, size), data, count * size);
}

CachedText call_keep_text(Call *call, const char *text)
{
    CachedText cached = cached_text_create(call_keep(call, cached_text_room(text), 1), text);

    MemoryContextReset(call->scratch);
    return cached;
}

/*
 * Quotes an item by the rules of array literals, so that a pattern's text reads back unambiguously.
 */
static CachedText quote_for_array(Call *call, CachedText cached)
{
    const char *text = cached_string(cached);
    StringInfoData quoted;

    if (text[0] != '\0' && pg_strcasecmp(text, "NULL") != 0 && !strpbrk(text, "\"\\{}, \t\n\r\v\f"))
        return cached;
    initStringInfo(&quoted);
    appendStringInfoChar(&quoted, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            appendStringInfoChar(&quoted, '\\');
        appendStringInfoChar(&quoted, *text);
    }
    appendStringInfoChar(&quoted, '"');
    cached = call_keep_text(call, quoted.data);
    pfree(quoted.data);
    return cached;
}

void call_quote_texts(Call *call, size_t count)
{
    CachedText *quoted = call_keep(call, count, sizeof *quoted);

    for (size_t i = 0; i < count; i++)
        quoted[i] = quote_for_array(call, call->results->current.texts[i]);
    call->results->current.other_texts = quoted;
}

CachedText *call_keep_keys(Call *call, const atomic_bool *wanted)
{
    CachedText *texts = call_keep(call, call->input.dataset.count, sizeof *texts);

    for (uint32_t list = 0; list < call->input.dataset.count; list++)
        if (!wanted || wanted[list])
            texts[list] = call_keep_text(call, list_key_text(&call->input, list));
    return texts;
}
