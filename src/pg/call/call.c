/*
 * The bridge between a job and the backend. The server's errors unwind through engine code, whose
 * stack the helper threads read, so every way into the server from a job halts the job first.
 */
#include "pg/call/call.h"

#include "access/xact.h"
#include "storage/ipc.h"

#include "device/lease.h"
#include "pg/common/errors.h"
#include "pg/common/settings.h"
#include "runtime/result_queue.h"

static const char *name_failed_group(const Call *call)
{
    if (call->job.part == NO_ID)
        return "";

    NullableDatum name = call->results->groups[call->job.part].name;
    return name.isnull ? ", in the NULL group"
                       : psprintf(", in group \"%s\"", TextDatumGetCString(name.value));
}

/* A share that suits a large source may come to a count of 1 in a small one, or in a group. */
static const char *describe_threshold(const Call *call)
{
    if (call->min_count == 0 || call->job.status != MINE_RESULT_LIMIT)
        return NULL;

    bool is_group = call->job.part != NO_ID;
    uint64_t total = is_group ? call->results->groups[call->job.part].total : call_total(call);
    return psprintf("The threshold amounts to a count of " UINT64_FORMAT " out of " UINT64_FORMAT
                    "%s.",
                    Max(call->min_count, count_for_support(call->minsup, total)), total,
                    is_group ? " in that group" : "");
}

static void raise_failure(void *context)
{
    const Call *call = context;

    /* No argument makes the source any smaller. */
    fail_as_job_did(&call->job,
                    call->phase == MINING && call->narrowing_hint ? call->narrowing_hint
                                                                  : SMALLER_SOURCE_HINT,
                    name_failed_group(call), describe_threshold(call));
}

/* Runs server code from a hook, while helpers may be at work. */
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

/* Rules, closed sequences and a top k are found long before their rows are written. */
static Progress progress_of(const Call *call)
{
    const Job *job = &call->job;
    double done =
        call->phase == READING ? (double)call->input.counts.rows : (double)job->steps_done;
    double total = call->phase == READING ? call->input.expected_rows : (double)job->steps_total;

    return (Progress){call->phase, job->used_gpu, call->input.counts.rows,
                      call->phase == WRITING ? 1 : Min(done / Max(total, 1), 0.99),
                      (int64)Max(job->result_queue.delivered.rows, job->effort[FINDINGS])};
}

void call_enter_phase(Call *call, Phase phase)
{
    call->phase = phase;
    slot_update(call->slot, progress_of(call));
}

static void send_progress(Call *call, const void *unused)
{
    Progress progress = progress_of(call);

    ereport(NOTICE,
            errmsg("%s: %s, about %d%% done, %lld patterns so far", call->record.function,
                   phase_names[call->phase], (int)(100 * progress.fraction_done),
                   (long long)progress.results),
            call->phase == MINING && call->narrowing_hint
                ? errhint("%s. That shortens the search.", call->narrowing_hint)
                : 0,
            errhidecontext(true));
    call->next_notice = clock_seconds() + progress_interval_ms / 1e3;
}

static void store_rows(Call *call, const void *block)
{
    double start = clock_seconds();

    results_add(call->results, block);
    call->record.emit_ms += 1e3 * (clock_seconds() - start);
    CHECK_FOR_INTERRUPTS();
}

static void deliver(void *call, const RowBlock *block)
{
    enter_server(call, store_rows, block);
}

static void drop_rows(Call *call, const void *kept)
{
    results_truncate(call->results, *(const uint64_t *)kept);
}

static void retract(void *call, uint64_t kept)
{
    enter_server(call, drop_rows, &kept);
}

static void on_poll(void *context)
{
    Call *call = context;

    slot_update(call->slot, progress_of(call));
    if (INTERRUPTS_PENDING_CONDITION())
        enter_server(call, check_interrupts, NULL);
    if (call->results && progress_interval_ms > 0 && clock_seconds() > call->next_notice)
        enter_server(call, send_progress, NULL);
}

/* The calls that are running, the innermost first. A source may call a miner itself. */
static Call *live_calls;

void call_end_job(Call *call)
{
    if (!call->owner)
        return;
    call->owner = NULL;
    job_destroy(&call->job);
    trim_heap(call->job.quota.peak);
}

void call_drop(Call *call)
{
    call_end_job(call);
    if (call->slot)
        slot_end(call->slot);
    call->slot = NULL;
}

static void leave_innermost_call(bool has_failed)
{
    Call *call = live_calls;

    live_calls = call->outer;
    if (has_failed)
        call_drop(call);
    else if (call->owner)
        job_pause(&call->job);
    lease_unpin(&call->job.options);
}

/* A terminated backend exits from within its calls, without passing their PG_CATCH. */
static void end_calls_at_exit(int code, Datum unused)
{
    while (live_calls)
        leave_innermost_call(true);
    lease_end();
}

/*
 * The exit callback is permanent. One for each call would have to nest strictly with those that
 * the source's own functions register, and there are only 20 places for them.
 */
JobOptions current_job_options(void)
{
    static bool has_exit_callback = false;
    JobOptions options = options_from_settings();

    options.account.ledger = shared_ledger();
    if (!has_exit_callback)
        before_shmem_exit(end_calls_at_exit, 0);
    has_exit_callback = true;
    return options;
}

void call_hold(Call *call, const JobOptions *options, Quota *lender, Slot *slot)
{
    JobHooks hooks = {on_poll, raise_failure, deliver,
                      retract, call,          (void *const *)&PG_exception_stack};
    JobOptions posted = *options;

    posted.account.holdings = &slot->holdings;
    call->slot = slot;
    if (job_init(&call->job, &posted, &hooks, lender) != MINE_OK) {
        job_destroy(&call->job);
        call_drop(call);
        raise_failure(call);
    }
    call->owner = job_owner(&call->job);
    call->input.space = (Workspace){call->owner, call->context, call->scratch};
}

/*
 * Users' functions run while a source is parsed, planned and read, and when items are converted.
 * The transaction is read-only throughout, so that none of them can write.
 */
void call_resume(Call *call, CallBody body, void *argument)
{
    bool was_read_only = XactReadOnly;

    lease_pin();
    call->outer = live_calls;
    live_calls = call;
    XactReadOnly = true;
    PG_TRY();
    {
        body(call, argument);
    }
    PG_CATCH();
    {
        XactReadOnly = was_read_only;
        leave_innermost_call(true);
        PG_RE_THROW();
    }
    PG_END_TRY();
    XactReadOnly = was_read_only;
    leave_innermost_call(false);
}

void call_run(Call *call, const JobOptions *options, CallBody body, void *argument)
{
    call_hold(call, options, NULL, slot_begin(call->record.function));
    call_resume(call, body, argument);
    call_drop(call);
}

int64 run_job(const char *function, const JobOptions *options, CallBody body, void *argument)
{
    Call call = {.record = {function}, .phase = MINING};

    call_run(&call, options, body, argument);
    return (int64)call.job.gpu_launches;
}
