/* It knows `=`, `IN` and `= ANY`, and those joined by OR, as BI tools write their filters. */
#include "pg/output/group_filter.h"

#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "pg/common/elements.h"

static bool is_group_id(const Expr *expression, Index scan)
{
    while (IsA(expression, RelabelType))
        expression = ((const RelabelType *)expression)->arg;
    return IsA(expression, Var) && (Index)((const Var *)expression)->varno == scan &&
           ((const Var *)expression)->varattno == 1;
}

static List *compared_with_group_id(Oid equality, Oid collation, Expr *left, Expr *right,
                                    Index scan)
{
    bool is_usable = equality == TextEqualOperator && OidIsValid(collation) &&
                     get_collation_isdeterministic(collation) && is_group_id(left, scan) &&
                     !contain_var_clause((Node *)right) && !contain_subplans((Node *)right) &&
                     !contain_volatile_functions((Node *)right);

    return is_usable ? list_make1(right) : NIL;
}

static List *filter_of(Expr *clause, Index scan)
{
    List *all = NIL;
    ListCell *cell;

    if (is_opclause(clause) && list_length(((OpExpr *)clause)->args) == 2) {
        const OpExpr *test = (OpExpr *)clause;
        bool is_reversed = !is_group_id(linitial(test->args), scan);

        return compared_with_group_id(test->opno, test->inputcollid,
                                      list_nth(test->args, is_reversed),
                                      list_nth(test->args, !is_reversed), scan);
    }
    if (IsA(clause, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *)clause)->useOr) {
        const ScalarArrayOpExpr *test = (ScalarArrayOpExpr *)clause;

        return compared_with_group_id(test->opno, test->inputcollid, linitial(test->args),
                                      lsecond(test->args), scan);
    }
    foreach (cell, is_orclause(clause) ? ((BoolExpr *)clause)->args : NIL) {
        List *arm = find_group_filter(make_ands_implicit(lfirst(cell)), scan);

        if (arm == NIL)
            return NIL;
        all = list_concat(all, arm);
    }
    return all;
}

List *find_group_filter(List *clauses, Index scan)
{
    List *filter = NIL;

    for (int i = 0; filter == NIL && i < list_length(clauses); i++)
        filter = filter_of(list_nth(clauses, i), scan);
    return filter;
}

List *evaluate_group_filter(List *states, ExprContext *context)
{
    List *texts = NIL;
    ListCell *cell;

    foreach (cell, states) {
        ExprState *state = lfirst(cell);
        bool is_null;
        Datum value = ExecEvalExpr(state, context, &is_null);

        if (is_null)
            continue;
        if (!type_is_array_domain(exprType((Node *)state->expr))) {
            texts = lappend(texts, TextDatumGetCString(value));
            continue;
        }
        for (Elements each = all_elements_of(DatumGetArrayTypeP(value)); each.index < each.count;)
            if (next_text(&each, &value))
                texts = lappend(texts, TextDatumGetCString(value));
    }
    return texts;
}
