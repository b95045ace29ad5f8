/* Arguments are found by their names, so this serves every function and every release of it. */
#include "pg/output/estimates.h"

#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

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

/* k rows for each group, item or basket, whose number is guessed as that of any distinct values. */
static double estimate_rows(PlannerInfo *root, const FuncExpr *call)
{
    HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(call->funcid));
    Oid *types;
    char **names;
    char *modes;
    double k = 0;
    double times = 1;

    get_func_arg_info(function, &types, &names, &modes);
    ReleaseSysCache(function);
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

Datum pg_mine_rows_support(PG_FUNCTION_ARGS)
{
    SupportRequestRows *request = (SupportRequestRows *)PG_GETARG_POINTER(0);

    if (!IsA(request, SupportRequestRows) || !request->node || !IsA(request->node, FuncExpr))
        PG_RETURN_POINTER(NULL);
    request->rows = estimate_rows(request->root, (FuncExpr *)request->node);
    PG_RETURN_POINTER(request->rows > 0 ? request : NULL);
}
