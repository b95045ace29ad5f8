/* A receiver of its own, so that no query's rows are ever held in a table. */
#include "pg/reader/plans.h"

#include "nodes/nodeFuncs.h"
#include "utils/snapmgr.h"

#include "pg/common/subquery.h"
#include "pg/reader/snapshot.h"

#define CITUS_NESTING "citus.allow_nested_distributed_execution"

typedef struct Receiver {
    DestReceiver base;
    RowFunction on_row;
    void *context;
} Receiver;

static bool receive_row(TupleTableSlot *slot, DestReceiver *self)
{
    const Receiver *receiver = (Receiver *)self;

    receiver->on_row(receiver->context, slot);
    return true;
}

static void start_receiver(DestReceiver *self, int operation, TupleDesc description)
{
}

static void stop_receiver(DestReceiver *self)
{
}

void connect_to_spi(void)
{
    if (SPI_connect() != SPI_OK_CONNECT)
        elog(ERROR, "could not connect to SPI");
}

void set_for_now(const char *name, const char *value)
{
    set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

static bool put_in_subquery(Node *node, void *subquery)
{
    if (node && IsA(node, Query))
        return query_tree_walker((Query *)node, put_in_subquery, subquery, QTW_EXAMINE_RTES_AFTER);
    if (!node || !IsA(node, RangeTblEntry))
        return expression_tree_walker(node, put_in_subquery, subquery);
    if (((RangeTblEntry *)node)->rtekind == RTE_NAMEDTUPLESTORE)
        become_subquery((RangeTblEntry *)node, subquery);
    return false;
}

/*
 * SPI returns in its own memory context, which ends when the source is closed. A caller that has
 * chosen a longer-lived one must stay in that.
 */
Prepared prepare_query(const char *query, const NamedRows *rows, int parameter_count,
                       Oid *parameter_types)
{
    MemoryContext caller = CurrentMemoryContext;
    SPIPlanPtr prepared =
        SPI_prepare_cursor(query, parameter_count, parameter_types, CURSOR_OPT_PARALLEL_OK);

    MemoryContextSwitchTo(caller);
    if (!prepared)
        elog(ERROR, "could not prepare the source: %s", SPI_result_code_string(SPI_result));

    CachedPlanSource *source = linitial(SPI_plan_get_plan_sources(prepared));
    if (rows && rows->subquery)
        put_in_subquery((Node *)source->query_list, (void *)rows->subquery);
    return (Prepared){source, rows ? rows->environment : NULL};
}

static void name_statement(void *source)
{
    errcontext("SQL statement \"%s\"", ((const CachedPlanSource *)source)->query_string);
}

/* An unsaved plan lasts until SPI is closed, whether or not it is released. */
PlannedStmt *plan_query(Prepared query, ParamListInfo parameters)
{
    ErrorContextCallback callback = {error_context_stack, name_statement, query.source};

    error_context_stack = &callback;
    const CachedPlan *cached = GetCachedPlan(query.source, parameters, NULL, NULL);
    error_context_stack = callback.previous;
    return memcpy(palloc(sizeof(PlannedStmt)), linitial(cached->stmt_list), sizeof(PlannedStmt));
}

/* SPI has no call that runs a changed plan, or chooses its snapshot once it has been made. */
void start_plan(Prepared query, PlannedStmt *plan, ParamListInfo parameters, PlanFunction use,
                void *context)
{
    ErrorContextCallback callback = {error_context_stack, name_statement, query.source};

    /* Citus sends a query about one shard to its worker whole, with any miner that it joins. */
    int nesting = GetConfigOption(CITUS_NESTING, true, false) ? NewGUCNestLevel() : 0;
    if (nesting > 0)
        set_for_now(CITUS_NESTING, "on");
    PushActiveSnapshot(snapshot_for(plan));

    QueryDesc *running =
        CreateQueryDesc(plan, query.source->query_string, GetActiveSnapshot(), InvalidSnapshot,
                        None_Receiver, parameters, query.environment, 0);
    error_context_stack = &callback;
    ExecutorStart(running, EXEC_FLAG_SKIP_TRIGGERS);
    use(running, context);
    ExecutorFinish(running);
    ExecutorEnd(running);
    FreeQueryDesc(running);
    error_context_stack = callback.previous;
    PopActiveSnapshot();
    if (nesting > 0)
        AtEOXact_GUC(true, nesting);
}

static void send_rows(QueryDesc *started, void *receiver)
{
    started->dest = receiver;
    run_to_end(started);
}

void run_plan(Prepared query, PlannedStmt *plan, ParamListInfo parameters, RowFunction on_row,
              void *context)
{
    Receiver receiver = {
        {receive_row, start_receiver, stop_receiver, stop_receiver, DestNone}, on_row, context};

    start_plan(query, plan, parameters, send_rows, &receiver);
}

void run_query(Prepared query, ParamListInfo parameters, RowFunction on_row, void *context)
{
    run_plan(query, plan_query(query, parameters), parameters, on_row, context);
}
