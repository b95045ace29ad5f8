/* A receiver of its own, so that no query's rows are ever held in a table. */
#include "pg/call/plans.h"

#include "access/xact.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"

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

SPIPlanPtr prepare_query(const char *query, int parameter_count, Oid *parameter_types)
{
    SPIPlanPtr prepared =
        SPI_prepare_cursor(query, parameter_count, parameter_types, CURSOR_OPT_PARALLEL_OK);

    if (!prepared)
        elog(ERROR, "could not prepare the source: %s", SPI_result_code_string(SPI_result));
    return prepared;
}

/* An unsaved plan lasts until SPI is closed, whether or not it is released. */
PlannedStmt *plan_query(SPIPlanPtr query)
{
    const PlannedStmt *cached = linitial(SPI_plan_get_cached_plan(query)->stmt_list);

    return memcpy(palloc(sizeof *cached), cached, sizeof *cached);
}

static void name_statement(void *text)
{
    errcontext("SQL statement \"%s\"", (const char *)text);
}

/* What SPI does with a plan, which it has no call for. */
static void execute_plan(SPIPlanPtr query, PlannedStmt *plan, DestReceiver *receiver)
{
    const char *text =
        ((CachedPlanSource *)linitial(SPI_plan_get_plan_sources(query)))->query_string;
    ErrorContextCallback callback = {error_context_stack, name_statement, (void *)text};
    QueryDesc *running =
        CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot, receiver, NULL, NULL, 0);

    error_context_stack = &callback;
    ExecutorStart(running, EXEC_FLAG_SKIP_TRIGGERS);
    run_to_end(running);
    ExecutorFinish(running);
    ExecutorEnd(running);
    FreeQueryDesc(running);
    error_context_stack = callback.previous;
}

static void execute_query(SPIPlanPtr query, ParamListInfo parameters, DestReceiver *receiver)
{
    int result = SPI_execute_plan_extended(
        query, &(SPIExecuteOptions){.params = parameters, .read_only = true, .dest = receiver});

    if (result < 0)
        elog(ERROR, "could not read the source: %s", SPI_result_code_string(result));
}

/* Runs `plan` if there is one, and else the query with its parameters. */
static void run_read_only(SPIPlanPtr query, PlannedStmt *plan, ParamListInfo parameters,
                          RowFunction on_row, void *context)
{
    Receiver receiver = {
        {receive_row, start_receiver, stop_receiver, stop_receiver, DestNone}, on_row, context};
    bool was_read_only = XactReadOnly;

    /* Citus sends a query about one shard to its worker whole, with any miner that it joins. */
    int nesting = GetConfigOption(CITUS_NESTING, true, false) ? NewGUCNestLevel() : 0;
    if (nesting > 0)
        set_for_now(CITUS_NESTING, "on");

    /* This stops writes by the functions that the query calls, too. */
    XactReadOnly = true;
    PG_TRY();
    {
        if (plan)
            execute_plan(query, plan, &receiver.base);
        else
            execute_query(query, parameters, &receiver.base);
    }
    PG_FINALLY();
    {
        XactReadOnly = was_read_only;
    }
    PG_END_TRY();
    if (nesting > 0)
        AtEOXact_GUC(true, nesting);
}

void run_query(SPIPlanPtr query, ParamListInfo parameters, RowFunction on_row, void *context)
{
    run_read_only(query, NULL, parameters, on_row, context);
}

void run_plan(SPIPlanPtr query, PlannedStmt *plan, RowFunction on_row, void *context)
{
    run_read_only(query, plan, NULL, on_row, context);
}
