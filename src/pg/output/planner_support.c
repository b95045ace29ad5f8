/* Arguments are found by their names, so this serves every function and every release of it. */
#include "pg/output/planner_support.h"

#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "pg/common/source_text.h"
#include "pg/common/value_text.h"
#include "pg/output/subqueries.h"
#include "pg/output/with_clauses.h"

/* A larger k mostly stands for "all", and would only make the planner compile the query. */
#define MOST_ESTIMATED_ROWS 1e6

PG_FUNCTION_INFO_V1(pg_mine_rows_support);

/* The value of an integer or the length of an array, or 0 if the planner cannot know it. */
static double known_size(PlannerInfo *root, Node *argument)
{
    const Const *value = (Const *)(root ? estimate_expression_value(root, argument) : argument);

    if (!IsA(value, Const) || value->constisnull)
        return 0;
    if (value->consttype == TEXTARRAYOID) {
        const ArrayType *array = DatumGetArrayTypeP(value->constvalue);

        return ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
    }
    return value->consttype == INT8OID   ? (double)DatumGetInt64(value->constvalue)
           : value->consttype == INT4OID ? DatumGetInt32(value->constvalue)
                                         : 0;
}

static char **argument_names(const FuncExpr *call)
{
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    Oid *types;
    char **names;
    char *modes;

    get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
    return names;
}

bool takes_argument(const FuncExpr *call, const char *name)
{
    char **names = argument_names(call);

    for (int i = 0; names && i < list_length(call->args); i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static bool is_source(const char *name)
{
    static const char *const sources[] = {"source",  "matrix",   "itemsets", "rules",
                                          "baskets", "patterns", "hierarchy"};

    for (size_t i = 0; i < lengthof(sources); i++)
        if (strcmp(name, sources[i]) == 0)
            return true;
    return false;
}

/*
 * The planner asks for the rows of every call, wherever in a query it stands. So this is where each
 * source that it can know is held against the WITH clauses around it.
 */
static void check_known_sources(PlannerInfo *root, const FuncExpr *call, char **names)
{
    List *clauses = root && names ? with_clauses_in_scope(root, call) : NIL;

    for (int i = 0; clauses != NIL && i < list_length(call->args); i++) {
        if (!is_source(names[i]))
            continue;

        const Const *source = (Const *)estimate_expression_value(root, list_nth(call->args, i));
        const char *text = IsA(source, Const) && !source->constisnull
                               ? string_of(source->consttype, source->constvalue)
                               : NULL;
        if (text)
            refuse_with_clauses(text, clauses);
    }
}

/* k rows for each group, item or basket, whose number is guessed as that of any distinct values. */
static double estimate_rows(PlannerInfo *root, const FuncExpr *call, char **names)
{
    double k = 0;
    double times = 1;

    for (int i = 0; names && i < list_length(call->args); i++) {
        Node *argument = list_nth(call->args, i);

        if (strcmp(names[i], "top_k") == 0 || strcmp(names[i], "k") == 0)
            k = known_size(root, argument);
        else if (strcmp(names[i], "group_col") == 0 || strcmp(names[i], "baskets") == 0)
            times = DEFAULT_NUM_DISTINCT;
        else if (strcmp(names[i], "for_items") == 0)
            times = known_size(root, argument) ?: DEFAULT_NUM_DISTINCT;
    }
    return Min(k * times, MOST_ESTIMATED_ROWS);
}

/* Returns NULL if the call stays as it is. */
static FuncExpr *detach_sources(PlannerInfo *root, const FuncExpr *call)
{
    char **names = root ? argument_names(call) : NULL;
    FuncExpr *changed = NULL;

    for (int i = 0; names && i < list_length(call->args); i++) {
        if (!is_source(names[i]))
            continue;

        Node *others = (Node *)list_delete_nth_cell(list_copy(call->args), i);
        Expr *carrier =
            detach_subquery(root, list_nth(call->args, i), contain_vars_of_level(others, 0));
        if (carrier) {
            changed = changed ?: copyObjectImpl(call);
            lfirst(list_nth_cell(changed->args, i)) = carrier;
        }
    }
    return changed;
}

Datum pg_mine_rows_support(PG_FUNCTION_ARGS)
{
    const SupportRequestSimplify *simplify = (SupportRequestSimplify *)PG_GETARG_POINTER(0);
    SupportRequestRows *request = (SupportRequestRows *)PG_GETARG_POINTER(0);

    if (IsA(simplify, SupportRequestSimplify))
        PG_RETURN_POINTER(detach_sources(simplify->root, simplify->fcall));
    if (!IsA(request, SupportRequestRows) || !request->node || !IsA(request->node, FuncExpr))
        PG_RETURN_POINTER(NULL);

    const FuncExpr *call = (FuncExpr *)request->node;
    char **names = argument_names(call);
    check_known_sources(request->root, call, names);
    request->rows = estimate_rows(request->root, call, names);
    PG_RETURN_POINTER(request->rows > 0 ? request : NULL);
}
