/* The node is added to a finished plan, so the planner needs to know nothing of it. */
#include "pg/reader/pack_scan.h"

#include "access/parallel.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"

#include "pg/common/errors.h"

#define SCAN_NAME "pg_mine packing"

/* Several reports fit the queue between a worker and the leader, so the worker seldom waits. */
#define REPORT_BYTES (15 * KILOBYTE)
#define REPORT_HEADER_BYTES (VARHDRSZ + sizeof(PackReport))

typedef struct PackScan {
    CustomScanState base;
    PackOrders orders;
    const RowLayout *layout;

    /*
     * The job has no helpers. It is there to count memory, and to free it however the query ends.
     */
    Job job;
    MemoryContextCallback end_job;
    DatasetFormat format;
    RowDecoder decoder;
    size_t buffer_bytes; /* what the job used before it had any values */

    StringInfoData report;
    size_t reported_memory;
    bool is_started;
    bool is_finished;
} PackScan;

static void check_interrupts(void *unused)
{
    CHECK_FOR_INTERRUPTS();
}

static void raise_failure(void *scan)
{
    fail_as_job_did(&((PackScan *)scan)->job, SMALLER_SOURCE_HINT, "", NULL);
}

static void end_job(void *scan)
{
    job_destroy(&((PackScan *)scan)->job);
}

static void add_to_report(Worker *worker, void *context, ChunkHeader header, const char *bytes)
{
    StringInfo report = &((PackScan *)context)->report;

    appendBinaryStringInfoNT(report, (const char *)&header, sizeof header);
    appendBinaryStringInfoNT(report, bytes, (int)header.size);
}

static void open_packer(PackScan *scan)
{
    RowDecoder *decoder = &scan->decoder;

    for (int i = 0; i < scan->format.column_count; i++)
        dictionary_skip_zero(decoder->worker, &decoder->dictionaries[i]);
    packer_init(&decoder->packer, decoder->worker, scan->format, decoder->dictionaries,
                scan->orders.partition_count, (ChunkSink){add_to_report, scan}, true);
    packer_partition_now(&decoder->packer);
    scan->buffer_bytes = scan->job.quota.used;
}

static void close_packer(PackScan *scan)
{
    decoder_finish(&scan->decoder);
    for (int i = 0; i < scan->format.column_count; i++)
        dictionary_free(scan->decoder.worker, &scan->decoder.dictionaries[i]);
}

/* Each process sets up its own job and decoder, when it is first asked for a report. */
static void start_packing(PackScan *scan)
{
    MemoryContext query = scan->base.ss.ps.state->es_query_cxt;
    MemoryContext caller = MemoryContextSwitchTo(query);
    MineStatus status =
        job_init(&scan->job, &(JobOptions){.memory_limit = scan->orders.memory_limit},
                 &(JobHooks){check_interrupts, raise_failure, .context = scan}, NULL);

    scan->end_job = (MemoryContextCallback){end_job, scan};
    MemoryContextRegisterResetCallback(query, &scan->end_job);
    if (status != MINE_OK)
        raise_failure(scan);

    Worker *worker = job_owner(&scan->job);
    scan->format = format_of_rows(scan->layout);
    decoder_init(&scan->decoder, worker, scan->layout,
                 NEW_ZEROED(worker, Dictionary, scan->format.column_count));
    if (scan->layout->shape == WIDE_ROW)
        decoder_open_table(&scan->decoder, (ChunkSink){add_to_report, scan});
    else
        open_packer(scan);
    scan->is_started = true;
    MemoryContextSwitchTo(caller);
}

/* Returns the chunks so far as a tuple, behind the counts since the last one. */
static TupleTableSlot *finish_report(PackScan *scan)
{
    TupleTableSlot *slot = scan->base.ss.ss_ScanTupleSlot;
    size_t memory = scan->job.quota.used;
    PackReport report;

    memset(&report, 0, sizeof report);
    report.sender = (uint32_t)(ParallelWorkerNumber + 1);
    add_row_counts(&report.counts, scan->decoder.counts);
    report.memory_growth = (int64)memory - (int64)scan->reported_memory;
    scan->reported_memory = memory;
    scan->decoder.counts.rows = scan->decoder.counts.skipped = 0;

    SET_VARSIZE(scan->report.data, scan->report.len);
    memcpy(scan->report.data + VARHDRSZ, &report, sizeof report);
    ExecClearTuple(slot);
    slot->tts_values[0] = PointerGetDatum(scan->report.data);
    slot->tts_isnull[0] = false;
    return ExecStoreVirtualTuple(slot);
}

/* Decodes rows until their chunks fill a report. */
static TupleTableSlot *next_report(CustomScanState *node)
{
    PackScan *scan = (PackScan *)node;
    PlanState *rows = outerPlanState(node);

    if (scan->is_finished)
        return NULL;
    scan->report.len = REPORT_HEADER_BYTES;
    if (!scan->is_started)
        start_packing(scan);
    while (scan->report.len < (int)REPORT_BYTES) {
        TupleTableSlot *slot = ExecProcNode(rows);

        if (TupIsNull(slot)) {
            scan->is_finished = true;
            break;
        }
        decode_row(&scan->decoder, slot);
    }
    if (scan->is_finished) {
        close_packer(scan);
    } else if (scan->layout->shape != WIDE_ROW &&
               scan->job.quota.used > scan->buffer_bytes + scan->orders.memory_share) {
        /* Its dictionaries have outgrown this worker's share, so it starts new ones. */
        close_packer(scan);
        open_packer(scan);
    }
    return finish_report(scan);
}

/*
 * A plan reaches the workers as text, so structs travel in it as bytea constants. The copy is
 * aligned.
 */
static const void *private_bytes(const CustomScan *plan, int index)
{
    Bytes bytes = varlena_bytes(
        DatumGetByteaPP(list_nth_node(Const, plan->custom_private, index)->constvalue));

    return memcpy(palloc(bytes.size), bytes.data, bytes.size);
}

static void begin_scan(CustomScanState *node, EState *estate, int flags)
{
    PackScan *scan = (PackScan *)node;
    const CustomScan *plan = (const CustomScan *)node->ss.ps.plan;

    scan->orders = *(const PackOrders *)private_bytes(plan, 0);
    scan->layout = private_bytes(plan, 1);
    initStringInfo(&scan->report);
    outerPlanState(node) = ExecInitNode(outerPlan(plan), estate, flags);
}

static void end_scan(CustomScanState *node)
{
    ExecEndNode(outerPlanState(node));
}

static void restart_scan(CustomScanState *node)
{
    elog(ERROR, "a source is read only once");
}

static const CustomExecMethods exec_methods = {
    .CustomName = SCAN_NAME,
    .BeginCustomScan = begin_scan,
    .ExecCustomScan = next_report,
    .EndCustomScan = end_scan,
    .ReScanCustomScan = restart_scan,
};

static Node *create_scan(CustomScan *plan)
{
    PackScan *scan = (PackScan *)newNode(sizeof *scan, T_CustomScanState);

    scan->base.methods = &exec_methods;
    return (Node *)scan;
}

static const CustomScanMethods scan_methods = {SCAN_NAME, create_scan};

void pack_scan_install(void)
{
    RegisterCustomScanMethods(&scan_methods);
}

/* Where a column of the Gather lies in the rows below it, or NO_PLACE if the Gather computes it. */
static int place_below(const Plan *gather, int place)
{
    const Expr *column = list_nth_node(TargetEntry, gather->targetlist, place)->expr;

    while (IsA(column, RelabelType))
        column = ((const RelabelType *)column)->arg;
    return IsA(column, Var) ? ((const Var *)column)->varattno - 1 : NO_PLACE;
}

const Gather *packable_gather(const PlannedStmt *plan, const RowLayout *layout)
{
    const Plan *top = plan->planTree;

    /*
     * The plan below a single-copy Gather does not share out its rows, so each worker would read
     * all.
     */
    if (!IsA(top, Gather) || top->qual != NIL || ((const Gather *)top)->single_copy)
        return NULL;
    for (int i = 0; i < layout->field_count; i++) {
        const Field *field = &layout->fields[i];

        /* An anonymous record names its type by a number that only one process may know. */
        if (field->place != NO_PLACE &&
            (place_below(top, field->place) == NO_PLACE || field->type == RECORDOID))
            return NULL;
    }
    return (const Gather *)top;
}

static Const *bytes_constant(const void *bytes, size_t size)
{
    return makeConst(BYTEAOID, -1, InvalidOid, -1, bytes_datum((Bytes){bytes, size}), false, false);
}

static List *report_column(Expr *value)
{
    return list_make1(makeTargetEntry(value, 1, "report", false));
}

void insert_pack_scan(PlannedStmt *plan, const RowLayout *layout, PackOrders orders, int workers)
{
    size_t layout_size = row_layout_size(layout->field_count);
    RowLayout *below = memcpy(palloc(layout_size), layout, layout_size);
    Gather *gather = memcpy(palloc(sizeof *gather), plan->planTree, sizeof *gather);
    Plan *rows = outerPlan(gather);
    CustomScan *scan = makeNode(CustomScan);

    for (int i = 0; i < below->field_count; i++)
        if (below->fields[i].place != NO_PLACE)
            below->fields[i].place = place_below(&gather->plan, below->fields[i].place);

    /* A node's id must be unique among those that workers run, and they never run the Gather. */
    scan->scan.plan.plan_node_id = gather->plan.plan_node_id;
    scan->scan.plan.parallel_safe = true;
    scan->scan.plan.lefttree = rows;
    scan->scan.plan.extParam = rows->extParam;
    scan->scan.plan.allParam = rows->allParam;
    scan->scan.plan.targetlist =
        report_column((Expr *)makeVar(INDEX_VAR, 1, BYTEAOID, -1, InvalidOid, 0));
    scan->custom_scan_tlist = report_column((Expr *)makeNullConst(BYTEAOID, -1, InvalidOid));
    scan->custom_private =
        list_make2(bytes_constant(&orders, sizeof orders), bytes_constant(below, layout_size));
    scan->methods = &scan_methods;

    gather->plan.lefttree = &scan->scan.plan;
    gather->plan.targetlist =
        report_column((Expr *)makeVar(OUTER_VAR, 1, BYTEAOID, -1, InvalidOid, 0));
    gather->num_workers = workers;
    plan->planTree = &gather->plan;
}
