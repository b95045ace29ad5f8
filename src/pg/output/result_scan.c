/* A custom scan that stands in for the function scan over a miner. */
#include "pg/output/result_scan.h"

#include "executor/executor.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "pgstat.h"

#include "pg/output/group_filter.h"
#include "pg/output/planner_support.h"
#include "pg/output/with_clauses.h"

PG_FUNCTION_INFO_V1(pg_mine_planner_support);

#define SCAN_NAME "pg_mine"

typedef struct ResultScan {
    CustomScanState base;
    SetExprState *function;
    Results *results; /* NULL until the miner has run */
    bool is_stale;    /* they are kept for EXPLAIN until it runs again */

    List *group_filter; /* the ExprStates of what group_filter.h has found, or NIL */
    List *group_ids;    /* what those gave, while the miner runs */
} ResultScan;

static set_rel_pathlist_hook_type next_hook;

/* The plan's expressions are the call, and then its filter of groups. */
static FuncExpr *call_of(const CustomScanState *node)
{
    return linitial(((const CustomScan *)node->ss.ps.plan)->custom_exprs);
}

static List *group_filter_of(const CustomScanState *node)
{
    return list_copy_tail(((const CustomScan *)node->ss.ps.plan)->custom_exprs, 1);
}

/* Setting up the function also checks the right to execute it. */
static void begin_scan(CustomScanState *node, EState *estate, int flags)
{
    ((ResultScan *)node)->function = ExecInitTableFunctionResult(
        (Expr *)call_of(node), node->ss.ps.ps_ExprContext, &node->ss.ps);
    ((ResultScan *)node)->group_filter = ExecInitExprList(group_filter_of(node), &node->ss.ps);
}

/* Evaluates the arguments and runs the miner, which returns its Results instead of tuples. */
static Results *call_miner(ResultScan *scan)
{
    ExprContext *context = scan->base.ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    const List *arguments = scan->function->args;
    FunctionCallInfo fcinfo = palloc0(SizeForFunctionCallInfo(list_length(arguments)));
    PgStat_FunctionCallUsage usage;

    InitFunctionCallInfoData(*fcinfo, &scan->function->func, list_length(arguments),
                             call_of(&scan->base)->inputcollid, (Node *)scan, NULL);
    for (int i = 0; i < list_length(arguments); i++)
        fcinfo->args[i].value =
            ExecEvalExpr(list_nth(arguments, i), context, &fcinfo->args[i].isnull);
    scan->group_ids = evaluate_group_filter(scan->group_filter, context);
    pgstat_init_function_usage(fcinfo, &usage);
    Results *results = (Results *)DatumGetPointer(FunctionCallInvoke(fcinfo));
    pgstat_end_function_usage(&usage, true);

    MemoryContextSetParent(results->context, context->ecxt_per_query_memory);
    MemoryContextSwitchTo(caller);
    return results;
}

static void end_scan(CustomScanState *node)
{
    ResultScan *scan = (ResultScan *)node;

    if (scan->results)
        results_free(scan->results);
    scan->results = NULL;
    scan->is_stale = false;
}

/* Not ExecScan, which takes this for a join when an UPDATE rechecks a row, and returns nothing. */
static TupleTableSlot *next_row(CustomScanState *node)
{
    ResultScan *scan = (ResultScan *)node;
    PlanState *state = &node->ss.ps;
    ExprContext *context = state->ps_ExprContext;
    TupleTableSlot *slot = context->ecxt_scantuple = node->ss.ss_ScanTupleSlot;

    if (unlikely(!scan->results || scan->is_stale)) {
        end_scan(node);
        scan->results = call_miner(scan);
    }
    for (;;) {
        ResetExprContext(context);
        ExecClearTuple(slot);

        MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
        bool has_row = results_next(scan->results, slot->tts_values, slot->tts_isnull);
        MemoryContextSwitchTo(caller);
        if (!has_row)
            return NULL;
        ExecStoreVirtualTuple(slot);
        if (ExecQual(state->qual, context))
            return state->ps_ProjInfo ? ExecProject(state->ps_ProjInfo) : slot;
        InstrCountFiltered1(state, 1);
        CHECK_FOR_INTERRUPTS();
    }
}

static bool may_have_changed(const CustomScanState *node, Node *expression)
{
    const Bitmapset *changed = node->ss.ps.chgParam;

    return changed && (contain_subplans(expression) ||
                       bms_overlap(changed, pull_paramids((Expr *)expression)));
}

/*
 * The miner runs again only if its arguments may have changed. If just the wanted groups have, many
 * more may follow, so it mines all groups once instead of reading the source for each.
 */
static void restart_scan(CustomScanState *node)
{
    ResultScan *scan = (ResultScan *)node;
    MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory);

    if (may_have_changed(node, (Node *)call_of(node))) {
        scan->is_stale = true;
    } else if (scan->results && scan->group_filter != NIL &&
               may_have_changed(node, (Node *)group_filter_of(node))) {
        scan->group_filter = NIL;
        scan->is_stale = true;
    } else if (scan->results) {
        results_rewind(scan->results);
    }
    MemoryContextSwitchTo(caller);
}

static void explain_scan(CustomScanState *node, List *ancestors, ExplainState *explanation)
{
    const Results *results = ((ResultScan *)node)->results;

    ExplainPropertyText("Function Name", get_func_name(call_of(node)->funcid), explanation);
    if (results && results->explanation)
        explain_run(results->explanation, explanation);
}

static const CustomExecMethods exec_methods = {
    .CustomName = SCAN_NAME,
    .BeginCustomScan = begin_scan,
    .ExecCustomScan = next_row,
    .EndCustomScan = end_scan,
    .ReScanCustomScan = restart_scan,
    .ExplainCustomScan = explain_scan,
};

bool is_called_by_result_scan(FunctionCallInfo fcinfo)
{
    const CustomScanState *node = (const CustomScanState *)fcinfo->context;

    return node && IsA(node, CustomScanState) && node->methods == &exec_methods;
}

bool is_being_analyzed(FunctionCallInfo fcinfo)
{
    return is_called_by_result_scan(fcinfo) && ((const PlanState *)fcinfo->context)->instrument;
}

List *with_clauses_around(FunctionCallInfo fcinfo)
{
    if (!is_called_by_result_scan(fcinfo))
        return NIL;
    return ((const CustomScan *)((const PlanState *)fcinfo->context)->plan)->custom_private;
}

bool wants_some_groups(FunctionCallInfo fcinfo, List **group_ids)
{
    const ResultScan *scan = (const ResultScan *)fcinfo->context;

    if (!is_called_by_result_scan(fcinfo) || scan->group_filter == NIL)
        return false;
    *group_ids = scan->group_ids;
    return true;
}

static Node *create_scan(CustomScan *plan)
{
    ResultScan *scan = (ResultScan *)newNode(sizeof *scan, T_CustomScanState);

    scan->base.methods = &exec_methods;
    return (Node *)scan;
}

static const CustomScanMethods scan_methods = {SCAN_NAME, create_scan};

/* The scan has no relation of its own, so it lists the function's columns as its scan tuple. */
static Plan *plan_scan(PlannerInfo *root, RelOptInfo *relation, CustomPath *path, List *targets,
                       List *clauses, List *children)
{
    RangeTblEntry *entry = planner_rt_fetch(relation->relid, root);
    CustomScan *scan = makeNode(CustomScan);
    List *columns = range_table_columns(entry, (int)relation->relid, NULL);
    FuncExpr *call = (FuncExpr *)linitial_node(RangeTblFunction, entry->functions)->funcexpr;

    for (int i = 0; i < list_length(columns); i++)
        scan->custom_scan_tlist =
            lappend(scan->custom_scan_tlist,
                    makeTargetEntry(list_nth(columns, i), (AttrNumber)(i + 1), NULL, false));
    scan->scan.plan.targetlist = targets;
    scan->scan.plan.qual = extract_actual_clauses(clauses, false);
    if (takes_argument(call, "group_col"))
        scan->custom_exprs =
            copyObjectImpl(find_group_filter(scan->scan.plan.qual, relation->relid));
    scan->custom_exprs = lcons(call, scan->custom_exprs);
    scan->custom_private = with_clauses_in_scope(root, call);
    scan->flags = path->flags;
    scan->methods = &scan_methods;
    return &scan->scan.plan;
}

static const CustomPathMethods path_methods = {SCAN_NAME, plan_scan};

/* The miners name this as their support function, so that planning one loads the module. */
Datum pg_mine_planner_support(PG_FUNCTION_ARGS)
{
    return pg_mine_rows_support(fcinfo);
}

/* Compares the C function and not a name, so that no other function can pass for a miner. */
static bool is_our_support(Oid function)
{
    FmgrInfo info;

    fmgr_info(function, &info);
    return info.fn_addr == pg_mine_planner_support;
}

/* Whether this FROM item is one call of a miner, and nothing else. */
static bool is_lone_miner(const RangeTblEntry *entry)
{
    if (entry->rtekind != RTE_FUNCTION || entry->funcordinality ||
        list_length(entry->functions) != 1)
        return false;

    const FuncExpr *call = (FuncExpr *)linitial_node(RangeTblFunction, entry->functions)->funcexpr;
    Oid support = IsA(call, FuncExpr) ? get_func_support(call->funcid) : InvalidOid;
    return OidIsValid(support) && is_our_support(support) && !func_strict(call->funcid);
}

/* UPDATE, DELETE and FOR UPDATE ask for the whole row too, in order to recheck it. */
static bool needs_whole_row(const RelOptInfo *relation)
{
    Bitmapset *columns = NULL;

    pull_varattnos((Node *)relation->reltarget->exprs, relation->relid, &columns);
    pull_varattnos((Node *)extract_actual_clauses(relation->baserestrictinfo, false),
                   relation->relid, &columns);
    return bms_is_member(-FirstLowInvalidHeapAttributeNumber, columns);
}

/* The planner's hook. The new path keeps the function scan's costs, so no plan changes shape. */
static void replace_function_scan(PlannerInfo *root, RelOptInfo *relation, Index index,
                                  RangeTblEntry *entry)
{
    ListCell *cell;

    if (next_hook)
        next_hook(root, relation, index, entry);
    if (!is_lone_miner(entry) || needs_whole_row(relation))
        return;
    foreach (cell, relation->pathlist) {
        if (((Path *)lfirst(cell))->pathtype != T_FunctionScan)
            continue;

        CustomPath *path = makeNode(CustomPath);
        path->path = *(Path *)lfirst(cell);
        path->path.type = T_CustomPath;
        path->path.pathtype = T_CustomScan;
        path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
        path->methods = &path_methods;
        lfirst(cell) = path;
    }
}

void result_scan_install(void)
{
    RegisterCustomScanMethods(&scan_methods);
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = replace_function_scan;
}
