/* Chooses between an index, a parallel scan and a serial one, and follows their progress. */
#include "pg/reader/reader.h"

#include "optimizer/cost.h"
#include "optimizer/paths.h"
#include "utils/guc.h"

#include "pg/common/errors.h"
#include "pg/common/settings.h"
#include "pg/reader/indexed/index_reader.h"
#include "pg/reader/pack_scan.h"
#include "device/startup.h"

#define ROWS_BETWEEN_NOTES 1024

/* A source this large may well go to a GPU, so its driver starts while the rest is read. */
#define WARM_GPU_FROM_ROWS 2e6
#define WARM_GPU_FROM_ENTRIES 5e6
#define SAMPLED_ENTRIES 100000

/* A row of arrays is as much work as several plain ones: one for each so many of its bytes. */
#define ARRAY_BYTES_PER_ROW 48

/* So is a wide row: one for each so many of its fields. */
#define FIELDS_PER_ROW 4

/*
 * The planner adds a worker each time that a table triples, however much work its rows are. Packing
 * a row is more work than scanning it, so it is planned as if for a table this much larger.
 */
#define PLANNED_GROWTH 9

/*
 * The planner looks at partitions one by one, so for them the count of workers follows from this.
 */
#define ROWS_PER_WORKER 1e6

/*
 * The processes' dictionaries together get this share of the memory limit, and each at least so
 * much.
 */
#define WORKERS_SHARE 0.25
#define LEAST_WORKER_BYTES (256 * KILOBYTE)

typedef struct SourceScan {
    Input *input;
    const Source *source;
    DatasetBuilder *builder; /* NULL for wide rows, whose chunks go to the taker */
    ChunkTaker taker;
    RowDecoder decoder; /* of a serial read */

    size_t worker_memory; /* charged to the job for the processes of a parallel one */
    bool has_warmed_gpu;
} SourceScan;

static void note_progress(SourceScan *scan, int64 rows)
{
    Worker *owner = scan->input->space.owner;
    double expected = Max(scan->input->expected_rows, (double)rows);
    double entries = scan->builder ? (double)scan->builder->entries : (double)rows;

    scan->input->counts.rows = rows;
    if (!scan->has_warmed_gpu && entries > SAMPLED_ENTRIES &&
        (expected > WARM_GPU_FROM_ROWS ||
         entries * expected > WARM_GPU_FROM_ENTRIES * (double)rows)) {
        gpu_warm_up(&owner->job->options);
        scan->has_warmed_gpu = true;
    }
    job_tick(owner, 50 * (size_t)ROWS_BETWEEN_NOTES);
}

static void take_row(void *context, TupleTableSlot *slot)
{
    SourceScan *scan = context;

    decode_row(&scan->decoder, slot);
    if (unlikely(scan->decoder.counts.rows % ROWS_BETWEEN_NOTES == 0))
        note_progress(scan, scan->decoder.counts.rows);
}

/* Charges a process's memory to the call, and hands its chunks to the builder. */
static void take_report(void *context, TupleTableSlot *slot)
{
    SourceScan *scan = context;
    Worker *owner = scan->input->space.owner;
    Bytes bytes = varlena_bytes(DatumGetByteaPP(slot_getattr(slot, 1, &(bool){false})));
    ChunkReader reader = {owner, bytes.data, bytes.data + bytes.size};
    PackReport report;
    ChunkHeader header;

    memcpy(&report, take_raw(&reader, sizeof report), sizeof report);
    if (report.memory_growth > 0)
        job_charge(owner, (size_t)report.memory_growth);
    else if (report.memory_growth < 0)
        quota_refund(&owner->job->quota, (size_t)-report.memory_growth);
    scan->worker_memory += (size_t)report.memory_growth;
    add_row_counts(&scan->input->counts, report.counts);
    while (reader.at < reader.end) {
        memcpy(&header, take_raw(&reader, sizeof header), sizeof header);

        const char *chunk = take_raw(&reader, header.size);
        if (scan->builder)
            builder_take(owner, scan->builder, report.sender, header, chunk);
        else
            scan->taker.take(scan->taker.context, report.sender, header, chunk);
    }
    note_progress(scan, scan->input->counts.rows);
}

/* The query of just the layout's columns, and the layout with its places among those. */
static char *select_fields(const Source *source, const RowLayout *layout, RowLayout **selected)
{
    size_t size = row_layout_size(layout->field_count);
    int *columns = palloc(layout->field_count * sizeof *columns);
    int count = 0;

    /* In the source's own order, a scan of all columns needs no projection. */
    *selected = memcpy(palloc(size), layout, size);
    for (int column = 0; column < source->column_count; column++) {
        bool is_used = false;

        for (int i = 0; i < layout->field_count; i++) {
            if (layout->fields[i].place == column)
                (*selected)->fields[i].place = count;
            is_used |= layout->fields[i].place == column;
        }
        if (is_used)
            columns[count++] = column;
    }
    return source_select(source, columns, count);
}

/* Compiling the scan of each partition would cost far more than it could save. */
static PlannedStmt *plan_scan(const Source *source, Prepared query)
{
    PlannedStmt *plan = plan_query(query, NULL);

    if (source->is_table)
        plan->jitFlags = 0;
    return plan;
}

/*
 * Returns false, having read nothing, if the work is too little, the planner would not use workers,
 * or memory is too tight.
 */
static bool read_in_parallel(SourceScan *scan, const char *text, const RowLayout *layout,
                             double work)
{
    if (work < parallel_read_rows || max_parallel_workers_per_gather == 0)
        return false;

    Worker *owner = scan->input->space.owner;
    Prepared query = prepare_query(text, &scan->source->rows, 0, NULL);
    int nesting = NewGUCNestLevel();

    set_for_now("parallel_tuple_cost", "0");
    set_for_now("min_parallel_table_scan_size",
                psprintf("%d", min_parallel_table_scan_size / PLANNED_GROWTH));

    PlannedStmt *plan = plan_scan(scan->source, query);
    AtEOXact_GUC(true, nesting);

    const Gather *gather = packable_gather(plan, layout);
    if (!gather)
        return false;

    int workers = gather->num_workers;
    if (IsA(outerPlan(gather), Append))
        workers = Max(workers, (int)Min(work / ROWS_PER_WORKER, max_parallel_workers_per_gather));

    PackOrders orders = {partitions_for(owner, work, workers + 1), owner->job->options.memory_limit,
                         (size_t)(WORKERS_SHARE * (double)job_room(owner)) / (workers + 1)};
    if (orders.memory_share < LEAST_WORKER_BYTES)
        return false;
    if (scan->builder)
        builder_init(owner, scan->builder, format_of_rows(layout), orders.partition_count);
    insert_pack_scan(plan, layout, orders, workers);
    run_plan(query, plan, NULL, take_report, scan);
    quota_refund(&owner->job->quota, scan->worker_memory);
    return true;
}

static void read_serially(SourceScan *scan, Prepared query, PlannedStmt *plan)
{
    run_plan(query, plan, NULL, take_row, scan);
    decoder_finish(&scan->decoder);
    job_free(scan->decoder.worker, scan->decoder.ids.data);
    scan->input->counts = scan->decoder.counts;
}

static bool reads_any(const PlannedStmt *plan, bool (*is_wanted)(Oid relation))
{
    ListCell *cell;

    foreach (cell, plan->rtable)
        if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_RELATION &&
            is_wanted(lfirst_node(RangeTblEntry, cell)->relid))
            return true;
    return false;
}

static bool has_remote_rows(Oid relation)
{
    return get_rel_relkind(relation) == RELKIND_FOREIGN_TABLE || is_citus_table(relation);
}

/* Citus returns its shards' rows as they arrive, and has no setting against that. */
static void require_fixed_order(const PlannedStmt *plan)
{
    const Plan *top = plan->planTree;

    while (IsA(top, Limit) || IsA(top, SubqueryScan))
        top = IsA(top, Limit) ? outerPlan(top) : ((const SubqueryScan *)top)->subplan;
    if (!IsA(top, Sort) && reads_any(plan, is_citus_table))
        BAD_TYPE("Give the source an id column, or an ORDER BY.",
                 "the rows of a table that Citus distributes have no order to be numbered in");
}

static void read_rows(Reading *reading, bool keeps_order)
{
    Input *input = reading->input;
    Worker *owner = input->space.owner;
    const Source *source = reading->source;
    DatasetBuilder *builder = &reading->builder;
    SourceScan scan = {input, source, builder};
    RowLayout *selected;
    const char *text = select_fields(source, reading->layout, &selected);
    bool is_prepared = source->prepared.source && !source->filter;
    const RowLayout *layout = is_prepared ? reading->layout : selected;
    Prepared query = is_prepared ? source->prepared : prepare_query(text, &source->rows, 0, NULL);
    PlannedStmt *plan = plan_scan(source, query);
    double work = input->expected_rows = plan->planTree->plan_rows;

    if (keeps_order)
        require_fixed_order(plan);
    reading->has_remote_rows = reads_any(plan, has_remote_rows);
    reading->is_built = read_from_index(reading, text, selected, plan);
    if (reading->is_built)
        return;
    if (layout->shape != ONE_ITEM)
        work *= Max(plan->planTree->plan_width / ARRAY_BYTES_PER_ROW, 1);
    if (read_in_parallel(&scan, text, selected, work))
        return;

    builder_init(owner, builder, format_of_rows(layout), partitions_for(owner, work, 1));
    decoder_init(&scan.decoder, owner, layout, builder->dictionaries);
    builder_open_packer(owner, builder, &scan.decoder.packer);
    if (work >= PARTITIONED_FROM_ROWS)
        packer_partition_now(&scan.decoder.packer);
    read_serially(&scan, query, plan);
}

void reading_scan(Reading *reading)
{
    if (reading->has_keys || !reading->request->keeps_keys) {
        read_rows(reading, false);
        return;
    }

    /*
     * Rows without an id are numbered in their order. Workers and foreign servers deliver rows as
     * they come, and a scan of a large table starts wherever another one has got to. Each would
     * give another order every time.
     */
    int nesting = NewGUCNestLevel();
    set_for_now("max_parallel_workers_per_gather", "0");
    set_for_now("enable_async_append", "off");
    set_for_now("synchronize_seqscans", "off");

    read_rows(reading, true);
    AtEOXact_GUC(true, nesting);
}

static void take_own_chunk(Worker *owner, void *taker, ChunkHeader header, const char *bytes)
{
    ((ChunkTaker *)taker)->take(((ChunkTaker *)taker)->context, 0, header, bytes);
}

void scan_wide_rows(Input *input, const Source *source, const char *text, const RowLayout *layout,
                    ChunkTaker taker)
{
    SourceScan scan = {input, source, NULL, taker};
    Prepared query = prepare_query(text, &source->rows, 0, NULL);
    PlannedStmt *plan = plan_scan(source, query);

    input->expected_rows = plan->planTree->plan_rows;
    decline_index(input, plan, "the source is read as a wide table");
    if (read_in_parallel(&scan, text, layout,
                         input->expected_rows * layout->field_count / FIELDS_PER_ROW))
        return;
    decoder_init(&scan.decoder, input->space.owner, layout, NULL);
    decoder_open_table(&scan.decoder, (ChunkSink){take_own_chunk, &taker});
    read_serially(&scan, query, plan);
}
