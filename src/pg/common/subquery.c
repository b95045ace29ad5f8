/* A carrier's first field is only there to keep the planner from folding it into a constant. */
#include "pg/common/subquery.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

void become_subquery(RangeTblEntry *entry, Query *subquery)
{
    *entry = (RangeTblEntry){.type = T_RangeTblEntry,
                             .rtekind = RTE_SUBQUERY,
                             .subquery = subquery,
                             .alias = entry->alias,
                             .eref = entry->eref,
                             .inFromCl = entry->inFromCl};
}

/* The executor looks at one name more than there are fields, so a spare one precedes the load. */
static Expr *carry(Node *load, List *inputs)
{
    RowExpr *carrier = makeNode(RowExpr);
    SQLValueFunction *unfoldable = makeNode(SQLValueFunction);

    unfoldable->op = SVFOP_CURRENT_ROLE;
    unfoldable->type = NAMEOID;
    unfoldable->typmod = unfoldable->location = carrier->location = -1;
    carrier->args = lcons(unfoldable, inputs);
    carrier->row_typeid = RECORDOID;
    carrier->row_format = COERCE_EXPLICIT_CALL;
    for (int i = 0; i <= list_length(carrier->args); i++)
        carrier->colnames = lappend(carrier->colnames, makeString(psprintf("f%d", i + 1)));
    carrier->colnames = lappend(carrier->colnames, load);
    return (Expr *)carrier;
}

Expr *carry_subquery(Query *subquery, List *inputs)
{
    return carry((Node *)subquery, inputs);
}

Expr *carry_array(Expr *array, List *columns)
{
    return carry((Node *)columns, list_make1(array));
}

static Node *load_of(const Node *expression)
{
    const List *names =
        expression && IsA(expression, RowExpr) ? ((const RowExpr *)expression)->colnames : NIL;

    return names != NIL && !IsA(llast(names), String) ? llast(names) : NULL;
}

Node *carried_array(const Node *expression)
{
    const Node *load = load_of(expression);

    return load && IsA(load, List) ? lsecond(((const RowExpr *)expression)->args) : NULL;
}

static NullableDatum input_at(HeapTupleHeader inputs, int number)
{
    NullableDatum input;

    input.value = GetAttributeByNum(inputs, (AttrNumber)(number + 1), &input.isnull);
    return input;
}

/* As constants, the inputs let the planner prune partitions and choose indexes. */
static Node *put_in_inputs(Node *node, void *inputs)
{
    if (node && IsA(node, Query))
        return (Node *)query_tree_mutator((Query *)node, put_in_inputs, inputs, 0);
    if (!node || !IsA(node, Param) || ((Param *)node)->paramkind != PARAM_EXTERN)
        return expression_tree_mutator(node, put_in_inputs, inputs);

    const Param *parameter = (Param *)node;
    NullableDatum input = input_at(inputs, parameter->paramid);
    int16 length;
    bool by_value;

    get_typlenbyval(parameter->paramtype, &length, &by_value);
    return (Node *)makeConst(parameter->paramtype, parameter->paramtypmod, parameter->paramcollid,
                             length, input.value, input.isnull, by_value);
}

bool unpack_carrier(const Node *expression, Datum value, CarriedRows *rows)
{
    Node *load = load_of(expression);

    if (!load)
        return false;

    HeapTupleHeader inputs = DatumGetHeapTupleHeader(value);
    if (IsA(load, Query))
        *rows = (CarriedRows){(Query *)put_in_inputs(copyObjectImpl(load), inputs),
                              .columns = ExecCleanTypeFromTL(((Query *)load)->targetList)};
    else
        *rows = (CarriedRows){.array = DatumGetArrayTypeP(input_at(inputs, 1).value),
                              .columns = ExecCleanTypeFromTL((List *)load)};
    return true;
}
