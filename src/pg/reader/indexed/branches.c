/*
 * It walks the executor's nodes, as those of partitions that were pruned at the start do not exist.
 */
#include "pg/reader/indexed/branches.h"

#include "access/genam.h"
#include "catalog/pg_opfamily.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/typcache.h"

#include "pg/reader/indexed/planning.h"
#include "pg/reader/values.h"

#define JOIN_REASON                                                                                \
    "the source has a join that is not one with a single table, on the index's id alone"

/* A Var is a column of the node below, of a join's inner side, or of the scanned table. */
static Node *rewrite(Node *node, void *outputs_below)
{
    if (!node || !IsA(node, Var))
        return expression_tree_mutator(node, rewrite, outputs_below);

    const Var *var = (Var *)node;
    if (var->varno != INNER_VAR && outputs_below && var->varattno > 0)
        return list_nth(outputs_below, var->varattno - 1);

    /* The whole row of a subquery becomes the whole row of the table, which no index has. */
    return (Node *)makeVar(var->varno == INNER_VAR ? JOINED_VARNO : TABLE_VARNO, var->varattno,
                           var->vartype, var->vartypmod, var->varcollid, 0);
}

static void add_conditions(Branch *branch, List *conditions)
{
    List **own = branch->join ? &branch->later_conditions : &branch->conditions;

    *own = list_concat(*own, (List *)rewrite((Node *)conditions, branch->outputs));
}

/* Every node tests its rows, and then computes its columns. */
static void pass_through(Branch *branch, const Plan *plan)
{
    List *outputs = NIL;
    ListCell *cell;

    add_conditions(branch, plan->qual);
    foreach (cell, plan->targetlist)
        outputs = lappend(outputs,
                          rewrite((Node *)lfirst_node(TargetEntry, cell)->expr, branch->outputs));
    branch->outputs = outputs;
}

/* Whether the operator holds for just the values with the same bytes, or for equal integers. */
static bool compares_bytes(const OpExpr *test)
{
    Oid type = getBaseType(exprType(linitial(test->args)));

    if (get_op_opfamily_strategy(test->opno, INTEGER_BTREE_FAM_OID) == BTEqualStrategyNumber)
        return true;
    return has_one_spelling(type, test->inputcollid) &&
           test->opno == lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
}

/* Returns the reason if the join is of any other kind. */
static const char *add_join(List *branches, HashJoinState *node)
{
    const HashJoin *plan = (HashJoin *)node->js.ps.plan;
    JoinType type = plan->join.jointype;
    const OpExpr *test = linitial(plan->hashclauses);
    ListCell *cell;

    if (list_length(plan->hashclauses) > 1 || (type != JOIN_INNER && plan->join.joinqual != NIL) ||
        (type != JOIN_INNER && type != JOIN_SEMI && type != JOIN_LEFT && type != JOIN_ANTI))
        return JOIN_REASON;
    if (!compares_bytes(test))
        return "the source joins on a type whose equal values can be spelled differently";

    /* The Hash node passes its rows on unchanged. */
    BranchJoin *join = palloc(sizeof *join);
    *join = (BranchJoin){type, outerPlanState(innerPlanState(node)), lsecond(test->args),
                         getBaseType(exprType(linitial(test->args)))};
    foreach (cell, branches) {
        Branch *branch = lfirst(cell);

        if (branch->join)
            return JOIN_REASON;
        branch->join = join;
        branch->join_key = (Expr *)rewrite(linitial(test->args), branch->outputs);
        add_conditions(branch, plan->join.joinqual);
    }
    return NULL;
}

static List *branches_below(PlanState *node, const char **reason)
{
    List *branches = NIL;

    switch (nodeTag(node)) {
    case T_SeqScanState:
        branches = list_make1(palloc0(sizeof(Branch)));
        ((Branch *)linitial(branches))->table = ((ScanState *)node)->ss_currentRelation;
        return branches;
    case T_AppendState:
        for (int i = 0; i < ((AppendState *)node)->as_nplans; i++)
            branches =
                list_concat(branches, branches_of(((AppendState *)node)->appendplans[i], reason));
        return branches;
    case T_SubqueryScanState:
        return branches_of(((SubqueryScanState *)node)->subplan, reason);
    case T_SortState:
    case T_ResultState:
        return outerPlanState(node) ? branches_of(outerPlanState(node), reason) : NIL;
    case T_HashJoinState:
        branches = branches_of(outerPlanState(node), reason);
        *reason = *reason ?: add_join(branches, (HashJoinState *)node);
        return branches;
    case T_NestLoopState:
    case T_MergeJoinState:
        *reason = JOIN_REASON;
        return NIL;
    default:
        return NIL;
    }
}

List *branches_of(PlanState *node, const char **reason)
{
    List *branches = branches_below(node, reason);
    ListCell *cell;

    if (branches == NIL && !*reason)
        *reason = "the source does more than select rows of indexed tables, and compute on each";
    if (*reason)
        return NIL;
    foreach (cell, branches) {
        Branch *branch = lfirst(cell);

        /* A condition without columns is tested before any row is. */
        if (IsA(node, ResultState))
            branch->conditions = list_concat_copy((List *)((Result *)node->plan)->resconstantqual,
                                                  branch->conditions);
        pass_through(branch, node->plan);
    }
    return branches;
}

uint32_t indexed_column(const Branch *branch, Expr *expression)
{
    const Var *var = (Var *)without_relabeling(expression);

    for (uint32_t i = 0; i < branch->columns.shape.column_count; i++)
        if (IsA(var, Var) && var->varno == TABLE_VARNO &&
            var->varattno == branch->columns.numbers[i])
            return i;
    return NO_STRIPE_COLUMN;
}

/* The reason why the branch's index will not do, or NULL. */
static const char *check_index(const Branch *branch, const RowLayout *layout)
{
    const StripeShape *shape = &branch->columns.shape;
    ListCell *cell;

    foreach (cell, branch->inputs) {
        Var *var = lfirst(cell);

        if (var->varno == TABLE_VARNO && indexed_column(branch, (Expr *)var) == NO_STRIPE_COLUMN)
            return var->varattno == 0
                       ? "the source reads whole rows"
                       : psprintf("the source reads column %s, which it lacks",
                                  quote_identifier(get_attname(RelationGetRelid(branch->table),
                                                               var->varattno, false)));
    }
    if (branch->join && (shape->key_column == NO_STRIPE_COLUMN ||
                         indexed_column(branch, branch->join_key) != shape->key_column))
        return JOIN_REASON;
    if (layout->shape == ITEM_ARRAY &&
        (shape->array_column == NO_STRIPE_COLUMN ||
         indexed_column(branch, branch_field(branch, &layout->fields[ITEM_FIELD])) !=
             shape->array_column))
        return "the items are an array that is not the last of its key columns";
    return NULL;
}

bool has_key_of(const Branch *branch, const RowLayout *layout)
{
    const Field *key = &layout->fields[KEY_FIELD];

    return key->place != NO_PLACE && branch->columns.shape.key_column != NO_STRIPE_COLUMN &&
           indexed_column(branch, branch_field(branch, key)) == branch->columns.shape.key_column;
}

/* After an inner join, the other side's id is the table's own. */
static void prefer_own_key(Branch *branch, const Field *key)
{
    Expr *joined = without_relabeling((Expr *)rewrite((Node *)branch->join->key, NULL));

    if (branch->join->type == JOIN_INNER && key->place != NO_PLACE &&
        key->type == branch->join->key_type &&
        equal(without_relabeling(branch_field(branch, key)), joined))
        lfirst(list_nth_cell(branch->outputs, key->place)) = branch->join_key;
}

static void find_inputs(Branch *branch, const RowLayout *layout)
{
    List *used = list_concat_copy(branch->conditions, branch->later_conditions);
    ListCell *cell;

    for (int i = 0; i < layout->field_count; i++)
        if (layout->fields[i].place != NO_PLACE)
            used = lappend(used, branch_field(branch, &layout->fields[i]));
    branch->inputs = list_concat_unique(NIL, pull_var_clause((Node *)used, 0));
    foreach (cell, branch->inputs)
        if (lfirst_node(Var, cell)->varno == JOINED_VARNO)
            branch->join->columns = list_append_unique(branch->join->columns, lfirst(cell));
}

const char *choose_index(Branch *branch, const RowLayout *layout)
{
    const char *reason = psprintf("%s has none", RelationGetRelationName(branch->table));
    Branch best = {0};
    ListCell *cell;

    if (branch->join)
        prefer_own_key(branch, &layout->fields[KEY_FIELD]);
    find_inputs(branch, layout);
    if (list_length(branch->inputs) > MAX_STRIPE_COLUMNS)
        return "the source reads too many columns";
    foreach (cell, mine_indexes_of(RelationGetRelid(branch->table))) {
        Branch tried = *branch;

        tried.index = index_open(lfirst_oid(cell), AccessShareLock);
        tried.columns = describe_index(tried.table, tried.index);

        /* Of several, one that groups the rows as the call does is the quickest. */
        const char *fault = check_index(&tried, layout);
        bool is_better =
            !fault && (!best.index || (has_key_of(&tried, layout) && !has_key_of(&best, layout)));
        Relation loser = is_better ? best.index : tried.index;
        reason = fault ?: reason;
        best = is_better ? tried : best;
        if (loser)
            index_close(loser, NoLock);
    }
    if (!best.index)
        return reason;
    *branch = best;
    return NULL;
}
