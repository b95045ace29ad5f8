/*
 * The index access method "mine". It offers the planner no scan, so only the reader ever uses it.
 * What it needs from the server is to hear of every insert and every vacuum.
 */
#include "pg/call/call.h"

#include "access/amapi.h"
#include "access/reloptions.h"
#include "access/table.h"
#include "access/visibilitymap.h"

#include "pg/common/errors.h"
#include "pg/index/page_map.h"
#include "pg/index/repack.h"
#include "pg/index/table_pages.h"

PG_FUNCTION_INFO_V1(pg_mine_index_handler);

static void repack_or_fail(Call *call, void *request)
{
    repack(call->owner, request);
}

/* A vacuum has more important work to finish. The pages just stay unpacked until the next one. */
static void repack_if_memory_allows(Call *call, void *argument)
{
    Repack *request = argument;
    MineStatus status = job_attempt(call->owner, repack, request, NULL);

    if (status == MINE_MEMORY_LIMIT || status == MINE_OUT_OF_MEMORY) {
        ereport(WARNING, errcode(ERRCODE_OUT_OF_MEMORY),
                errmsg("too little memory to bring index \"%s\" up to date",
                       RelationGetRelationName(request->index)),
                errhint("Vacuum again, or raise pg_mine.memory_limit and its total."));
        request->has_all_rows = false;
    } else if (status != MINE_OK) {
        job_fail(call->owner, status, call->job.detail);
    }
}

static void run_repack(Repack *request, bool is_vacuum)
{
    JobOptions options = current_job_options();
    MemoryContext context =
        AllocSetContextCreate(CurrentMemoryContext, "pg_mine repack", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(context);

    if (is_vacuum)
        options.threads = 1;
    else
        request->strategy = GetAccessStrategy(BAS_BULKREAD);
    run_job(is_vacuum ? "VACUUM" : "CREATE INDEX", &options,
            is_vacuum ? repack_if_memory_allows : repack_or_fail, request);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(context);
}

/* A concurrent build is not yet told of inserts, so it packs nothing until it is validated. */
static IndexBuildResult *build(Relation table, Relation index, IndexInfo *info)
{
    IndexBuildResult *result = palloc(sizeof *result);
    Repack request = {table, index, .is_build = true, .reports = true};

    describe_index(table, index);
    create_directory(index, MAIN_FORKNUM);
    if (!info->ii_Concurrent && RelationGetNumberOfBlocks(table) > 0)
        run_repack(&request, false);

    /* The server takes this for the table's statistics, and leaves those alone if it is -1. */
    bool knows_rows = request.has_all_rows || RelationGetNumberOfBlocks(table) == 0;
    result->heap_tuples = knows_rows ? request.rows : -1;
    result->index_tuples = request.rows;
    return result;
}

static void build_empty(Relation index)
{
    create_directory(index, INIT_FORKNUM);
}

/* Such a row of INSERT ... ON CONFLICT may yet be taken back. */
static bool is_speculative(Relation table, ItemPointer row)
{
    Buffer buffer = ReadBuffer(table, ItemPointerGetBlockNumber(row));
    Page page = BufferGetPage(buffer);

    LockBuffer(buffer, BUFFER_LOCK_SHARE);

    bool is = HeapTupleHeaderIsSpeculative(
        (HeapTupleHeader)PageGetItem(page, PageGetItemId(page, ItemPointerGetOffsetNumber(row))));
    UnlockReleaseBuffer(buffer);
    return is;
}

/*
 * A page with a row of a running statement is not settled, so no repack takes it. The statement
 * therefore needs to report only its first row there, and remembers that page.
 *
 * The validation of a concurrent build offers every row of the table, none of which is new.
 */
static bool insert(Relation index, Datum *values, bool *nulls, ItemPointer row, Relation table,
                   IndexUniqueCheck check, bool is_unchanged, IndexInfo *info)
{
    BlockNumber page = ItemPointerGetBlockNumber(row);
    BlockNumber *reported = info->ii_AmCache;

    if ((reported && *reported == page) || info->ii_Concurrent)
        return false;
    note_insert(index, page);

    /* Many statements have just one row, so the first is not worth a look at its page. */
    bool remembers = reported && !is_speculative(table, row);
    if (!reported)
        info->ii_AmCache = reported = MemoryContextAlloc(info->ii_Context, sizeof *reported);
    *reported = remembers ? page : InvalidBlockNumber;
    return false;
}

static bool loses_rows(BlockNumber page, IndexBulkDeleteCallback is_dead, void *state)
{
    ItemPointerData row;

    for (int offset = FirstOffsetNumber; offset <= MaxHeapTuplesPerPage; offset++) {
        ItemPointerSet(&row, page, offset);
        if (is_dead(&row, state))
            return true;
    }
    return false;
}

/* A page with dead rows is not all-visible until the vacuum is past this, so few need a look. */
static void distrust_dead(Relation table, Relation index, IndexBulkDeleteCallback is_dead,
                          void *state)
{
    Buffer visibility = InvalidBuffer;

    for (uint32 map_page = 0, end = count_map_pages(index); map_page < end; map_page++) {
        BlockNumber losing[PAGES_PER_MAP_PAGE];
        size_t count = 0;
        MapPage map;

        read_map_page(index, map_page, &map);
        for (BlockNumber i = 0, page = map_page * PAGES_PER_MAP_PAGE; i < PAGES_PER_MAP_PAGE;
             i++, page++)
            if (map.since[i] != 0 && !VM_ALL_VISIBLE(table, page, &visibility) &&
                loses_rows(page, is_dead, state))
                losing[count++] = page;
        if (count > 0)
            distrust_pages(index, losing, count);
        delay_vacuum();
    }
    if (BufferIsValid(visibility))
        ReleaseBuffer(visibility);
}

static IndexBulkDeleteResult *bulk_delete(IndexVacuumInfo *info, IndexBulkDeleteResult *stats,
                                          IndexBulkDeleteCallback is_dead, void *state)
{
    Relation table = table_open(info->index->rd_index->indrelid, NoLock);

    distrust_dead(table, info->index, is_dead, state);

    /* This is the validation of a concurrent build, by which time all writers know the index. */
    if (info->report_progress && !info->index->rd_index->indisvalid)
        run_repack(&(Repack){table, info->index, .reports = true}, false);
    table_close(table, NoLock);
    return stats ? stats : palloc0(sizeof *stats);
}

static IndexBulkDeleteResult *vacuum_cleanup(IndexVacuumInfo *info, IndexBulkDeleteResult *stats)
{
    if (info->analyze_only)
        return stats;

    Repack request = {table_open(info->index->rd_index->indrelid, NoLock), info->index,
                      info->strategy};
    run_repack(&request, true);
    table_close(request.table, NoLock);
    stats = stats ? stats : palloc0(sizeof *stats);
    stats->num_pages = RelationGetNumberOfBlocks(info->index);
    stats->num_index_tuples = request.rows;
    return stats;
}

static bytea *parse_options(Datum options, bool validates)
{
    if (validates && untransformRelOptions(options) != NIL)
        BAD_ARGUMENT("Leave out the WITH clause.", "a mine index has no parameters");
    return NULL;
}

static bool validate(Oid operator_class)
{
    return true;
}

/* The server demands the next four, although it plans no scan without a function that fetches. */
static void estimate_cost(struct PlannerInfo *root, struct IndexPath *path, double loops,
                          Cost *startup, Cost *total, Selectivity *selectivity, double *correlation,
                          double *pages)
{
    elog(ERROR, "a mine index cannot be scanned");
}

static IndexScanDesc begin_scan(Relation index, int keys, int orderings)
{
    elog(ERROR, "a mine index cannot be scanned");
}

static void restart_scan(IndexScanDesc scan, ScanKey keys, int key_count, ScanKey orderings,
                         int ordering_count)
{
}

static void end_scan(IndexScanDesc scan)
{
}

Datum pg_mine_index_handler(PG_FUNCTION_ARGS)
{
    IndexAmRoutine *routine = makeNode(IndexAmRoutine);

    routine->amcanmulticol = true;
    routine->amcaninclude = true;
    routine->amparallelvacuumoptions = VACUUM_OPTION_NO_PARALLEL;
    routine->ambuild = build;
    routine->ambuildempty = build_empty;
    routine->aminsert = insert;
    routine->ambulkdelete = bulk_delete;
    routine->amvacuumcleanup = vacuum_cleanup;
    routine->amoptions = parse_options;
    routine->amvalidate = validate;
    routine->amcostestimate = estimate_cost;
    routine->ambeginscan = begin_scan;
    routine->amrescan = restart_scan;
    routine->amendscan = end_scan;
    PG_RETURN_POINTER(routine);
}
