/*
 * The bridge between a job and the backend. The server's errors unwind through engine code, whose
 * stack the helper threads read, so every way into the server from a job halts the job first.
 */
#include "pg/call.h"

#include "storage/ipc.h"
#include "utils/tuplestore.h"

#include "device/runtime.h"
#include "pg/errors.h"
#include "pg/row_writer.h"
#include "pg/settings.h"

#define NARROWING_HINT "Raise minsup or min_count, or pass max_len, top_k or target => 'closed'"

RunRecord last_run;

static void raise_failure(void *context)
{
    const Job *job = &((Call *)context)->job;
    const char *detail = job->detail;

    switch ((MineStatus)job->status) {
    case MINE_MEMORY_LIMIT:
        FAIL(ERRCODE_OUT_OF_MEMORY,
             NARROWING_HINT "; or have a superuser raise pg_mine.memory_limit.",
             "mining needs more than pg_mine.memory_limit (%zu kB)",
             job->options.memory_limit / KILOBYTE);
    case MINE_OUT_OF_MEMORY:
        FAIL(ERRCODE_OUT_OF_MEMORY, "Lower pg_mine.memory_limit to what the machine can give.",
             "the system refused memory for mining");
    case MINE_RESULT_LIMIT:
        FAIL(ERRCODE_PROGRAM_LIMIT_EXCEEDED, NARROWING_HINT "; or raise pg_mine.max_results.",
             "the result has more than pg_mine.max_results (%llu) rows",
             (unsigned long long)job->options.max_results);
    case MINE_SIZE_LIMIT:
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("the data is too large for pg_mine"), errdetail("%s", detail),
                errhint("Mine a part of it."));
    case MINE_THREAD_FAILED:
        FAIL(ERRCODE_INSUFFICIENT_RESOURCES,
             "Lower pg_mine.threads, or raise the server's limit on processes.",
             "could not start a mining thread");
    case MINE_DEVICE_MISSING:
        FAIL(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             "See mine_devices(), or set pg_mine.device to auto.", "no usable GPU: %s", detail);
    case MINE_DEVICE_FULL:
        FAIL(ERRCODE_OUT_OF_MEMORY,
             "Set pg_mine.device to auto, or have a superuser raise pg_mine.gpu_memory_limit.",
             "not enough GPU memory: %s", detail);
    case MINE_DEVICE_FAILED:
        FAIL(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
             "Reconnect to use the GPU again, or set pg_mine.device to auto.", "the GPU failed: %s",
             detail);
    default:
        elog(ERROR, "mining ended with status %d", (int)job->status);
    }
}

static void enter_server(Call *call, void (*action)(Call *, const void *), const void *argument)
{
    PG_TRY();
    {
        action(call, argument);
    }
    PG_CATCH();
    {
        job_halt(&call->job);
        PG_RE_THROW();
    }
    PG_END_TRY();
}

static void check_interrupts(Call *call, const void *unused)
{
    CHECK_FOR_INTERRUPTS();
}

static void send_progress(Call *call, const void *unused)
{
    double done = call->is_mining ? (double)call->job.steps_done : (double)call->record.rows_read;
    double total = call->is_mining ? (double)call->job.steps_total : call->expected_rows;

    ereport(NOTICE,
            errmsg("%s: %s, about %d%% done, %llu patterns so far", call->record.function,
                   call->is_mining ? "mining" : "reading", (int)Min(100 * done / Max(total, 1), 99),
                   (unsigned long long)call->outbox.delivered),
            errhidecontext(true));
    call->next_notice = clock_seconds() + progress_interval_ms / 1e3;
}

static void store_rows(Call *call, const void *parcel)
{
    double start = clock_seconds();

    rows_store(call->rows, parcel);
    call->record.emit_ms += 1e3 * (clock_seconds() - start);
    CHECK_FOR_INTERRUPTS();
}

static void deliver(void *call, const Parcel *parcel)
{
    enter_server(call, store_rows, parcel);
}

static void attend(void *context)
{
    Call *call = context;

    if (INTERRUPTS_PENDING_CONDITION())
        enter_server(call, check_interrupts, NULL);
    if (!call->rows)
        return;
    outbox_drain(&call->outbox);
    if (progress_interval_ms > 0 && clock_seconds() > call->next_notice)
        enter_server(call, send_progress, NULL);
}

static void discard_rows(void *context)
{
    Call *call = context;

    if (!call->rows)
        return;
    outbox_reset(&call->outbox);
    tuplestore_clear(call->rows);
}

static void join_gpu_runtime(int code, Datum unused)
{
    gpu_runtime_join();
}

static void end_job(int code, Datum call)
{
    job_destroy(&((Call *)DatumGetPointer(call))->job);
}

/* Unlike PG_FINALLY, this clean-up also runs when the backend is terminated. */
static void run_guarded(Call *call, const JobOptions *options, CallBody body, void *argument)
{
    static bool joins_at_exit = false;
    JobHooks hooks = {attend, raise_failure, discard_rows, call};

    if (!joins_at_exit)
        on_proc_exit(join_gpu_runtime, 0);
    joins_at_exit = true;
    PG_ENSURE_ERROR_CLEANUP(end_job, PointerGetDatum(call));
    {
        if (job_init(&call->job, options, &hooks) != MINE_OK)
            raise_failure(call);
        call->owner = job_owner(&call->job);
        body(call, argument);
    }
    PG_END_ENSURE_ERROR_CLEANUP(end_job, PointerGetDatum(call));
    end_job(0, PointerGetDatum(call));
}

int64 run_job(const JobOptions *options, CallBody body, void *argument)
{
    Call call = {0};

    run_guarded(&call, options, body, argument);
    return (int64)call.job.gpu_launches;
}

void call_warm_gpu(Call *call)
{
    if (call->job.options.device != DEVICE_CPU)
        gpu_runtime_start(&call->job.options);
}

void call_begin_mining(Call *call, size_t total)
{
    int cards[MAX_LISTED_GPUS];
    char message[DRIVER_MESSAGE_SIZE];

    if (call->skipped_rows > 0)
        ereport(NOTICE, errmsg_plural("skipped %lld row with a NULL id or time",
                                      "skipped %lld rows with a NULL id or time",
                                      call->skipped_rows, (long long)call->skipped_rows));
    call->record.total = (int64)total;
    call->record.read_ms = 1e3 * (clock_seconds() - call->start);
    call->is_mining = true;
    if (call->job.options.device != DEVICE_GPU)
        return;
    gpu_runtime_await(call->owner);
    if (gpu_list_cards(&call->job.options, cards, message) == 0)
        job_fail(call->owner, MINE_DEVICE_MISSING, message);
}

typedef struct MinerBody {
    CallBody body;
    void *argument;
} MinerBody;

static void mine_into_rows(Call *call, void *argument)
{
    const MinerBody *miner = argument;

    outbox_init(call->owner, &call->outbox, deliver, call);
    call->rows = ((ReturnSetInfo *)call->fcinfo->resultinfo)->setResult;
    if (call->job.options.device == DEVICE_GPU)
        call_warm_gpu(call);
    miner->body(call, miner->argument);
    outbox_flush(&call->outbox);
}

static void record_run(Call *call)
{
    RunRecord *record = &call->record;

    record->used_gpu = call->job.used_gpu;
    strlcpy(record->algorithm, call->job.algorithm[0] ? call->job.algorithm : "none needed",
            sizeof record->algorithm);
    record->threads = call->job.threads;
    record->results = tuplestore_tuple_count(call->rows);
    record->total_ms = 1e3 * (clock_seconds() - call->start);
    record->mine_ms = record->total_ms - record->read_ms - record->emit_ms;
    record->peak_bytes = (int64)call->job.budget.peak;
    record->gpu_launches = (int64)call->job.gpu_launches;
    last_run = *record;
}

Datum run_miner(FunctionCallInfo fcinfo, const char *function, const char *columns, CallBody body,
                void *argument)
{
    JobOptions options = current_job_options();
    Call call = {.fcinfo = fcinfo, .record = {.function = function}, .start = clock_seconds()};

    check_stack_depth();
    InitMaterializedSRF(fcinfo, 0);
    call.column_count = rows_check_columns(((ReturnSetInfo *)fcinfo->resultinfo)->setDesc, columns);
    call.next_notice = call.start + progress_interval_ms / 1e3;
    call.context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_mine call", ALLOCSET_DEFAULT_SIZES);
    call.scratch = AllocSetContextCreate(call.context, "pg_mine value", ALLOCSET_DEFAULT_SIZES);

    MemoryContext caller = MemoryContextSwitchTo(call.context);
    run_guarded(&call, &options, mine_into_rows, &(MinerBody){body, argument});
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(call.context);
    record_run(&call);
    return (Datum)0;
}
