/*
 * A subquery stands alone once it refers to nothing around it. Outer WITH clauses are copied into
 * it, and outer columns and parameters become its inputs. Where that would change its rows, it
 * stays in its place and fills its array.
 */
#include "pg/output/subqueries.h"

#include "catalog/pg_collation.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "pg/common/citus_tables.h"
#include "pg/common/errors.h"
#include "pg/common/subquery.h"

typedef enum Obstacle {
    NO_OBSTACLE,
    NEEDS_ITS_PLACE, /* as for row locks, or a trigger's transition table */

    /* The planner's first look at a subquery that it is merging skips some levels around it. */
    CLAUSE_NOT_IN_SIGHT,
} Obstacle;

typedef struct Detaching {
    const PlannerInfo *root;
    Index depth; /* of the query at hand below the calling one */
    Obstacle obstacle;
    List *inputs;
} Detaching;

static bool has_namesake(Node *node, void *clause)
{
    if (node && IsA(node, Query))
        return query_tree_walker((Query *)node, has_namesake, clause, 0);
    if (node && IsA(node, CommonTableExpr) && node != clause &&
        strcmp(((CommonTableExpr *)node)->ctename, ((CommonTableExpr *)clause)->ctename) == 0)
        return true;
    return expression_tree_walker(node, has_namesake, clause);
}

/* If levels are skipped, the count may lead to a clause that a nearer one of its name hides. */
static const CommonTableExpr *find_clause(const PlannerInfo *root, Index levels, const char *name)
{
    ListCell *cell;

    for (Index level = 0; root && level < levels; level++)
        root = root->parent_root;
    foreach (cell, root ? root->parse->cteList : NIL)
        if (strcmp(lfirst_node(CommonTableExpr, cell)->ctename, name) == 0)
            return levels > 0 && has_namesake((Node *)root->parse, lfirst(cell)) ? NULL
                                                                                 : lfirst(cell);
    return NULL;
}

/* A clause is computed once for all its readers, so a copy of a volatile one could differ. */
static Obstacle copy_in_clause(const Detaching *detaching, RangeTblEntry *entry)
{
    const CommonTableExpr *clause =
        find_clause(detaching->root, entry->ctelevelsup - detaching->depth, entry->ctename);

    if (!clause)
        return CLAUSE_NOT_IN_SIGHT;
    if (clause->cterecursive || ((Query *)clause->ctequery)->commandType != CMD_SELECT ||
        contain_volatile_functions(clause->ctequery))
        return NEEDS_ITS_PLACE;

    Query *copy = copyObjectImpl(clause->ctequery);
    IncrementVarSublevelsUp((Node *)copy, (int)entry->ctelevelsup, 1);
    become_subquery(entry, copy);
    entry->security_barrier = clause->ctematerialized == CTEMaterializeAlways;
    return NO_OBSTACLE;
}

/*
 * Citus plans from its own copy of the query, and takes a table that has left ours for empty. Left
 * in place, a distributed table would have it run the whole call on each shard alone.
 */
static Obstacle check_for_citus(Oid relation)
{
    CitusKind kind = citus_kind(relation);

    if (kind == CITUS_DISTRIBUTED)
        FAIL(ERRCODE_FEATURE_NOT_SUPPORTED, "Pass the table's name, or the query as text.",
             "a source that is a subquery cannot read \"%s\", which Citus distributes",
             get_rel_name(relation));
    return kind == CITUS_WHOLE ? NEEDS_ITS_PLACE : NO_OBSTACLE;
}

static Obstacle copy_in_entry(const Detaching *detaching, RangeTblEntry *entry)
{
    if (entry->rtekind == RTE_CTE && entry->ctelevelsup >= detaching->depth)
        return copy_in_clause(detaching, entry);
    if (entry->rtekind == RTE_RELATION)
        return check_for_citus(entry->relid);
    return entry->rtekind == RTE_NAMEDTUPLESTORE ? NEEDS_ITS_PLACE : NO_OBSTACLE;
}

static bool copy_in_clauses(Node *node, void *argument)
{
    Detaching *detaching = argument;
    Obstacle obstacle = NO_OBSTACLE;

    if (node && IsA(node, RangeTblEntry)) {
        obstacle = copy_in_entry(detaching, (RangeTblEntry *)node);
    } else if (node && IsA(node, Query)) {
        obstacle = ((Query *)node)->rowMarks != NIL ? NEEDS_ITS_PLACE : NO_OBSTACLE;
        detaching->depth++;
        query_tree_walker((Query *)node, copy_in_clauses, detaching, QTW_EXAMINE_RTES_BEFORE);
        detaching->depth--;
    } else {
        expression_tree_walker(node, copy_in_clauses, detaching);
    }
    detaching->obstacle = Max(detaching->obstacle, obstacle);
    return false;
}

/* How many queries up a node's value is computed. */
static Index levels_up(const Node *node)
{
    switch (nodeTag(node)) {
    case T_Var:
        return ((const Var *)node)->varlevelsup;
    case T_PlaceHolderVar:
        return ((const PlaceHolderVar *)node)->phlevelsup;
    case T_Aggref:
        return ((const Aggref *)node)->agglevelsup;
    case T_GroupingFunc:
        return ((const GroupingFunc *)node)->agglevelsup;
    default:
        return 0;
    }
}

static Node *as_input(Detaching *detaching, Node *node)
{
    Node *input = copyObjectImpl(node);
    Param *parameter = makeNode(Param);

    IncrementVarSublevelsUp(input, -(int)detaching->depth, (int)detaching->depth);
    detaching->inputs = list_append_unique(detaching->inputs, input);
    while (!equal(list_nth(detaching->inputs, parameter->paramid++), input))
        continue;
    parameter->paramkind = PARAM_EXTERN;
    parameter->paramtype = exprType(node);
    parameter->paramtypmod = exprTypmod(node);
    parameter->paramcollid = exprCollation(node);
    parameter->location = -1;
    return (Node *)parameter;
}

static Node *take_out_inputs(Node *node, void *argument)
{
    Detaching *detaching = argument;

    if (!node)
        return NULL;
    if (IsA(node, Query)) {
        detaching->depth++;
        node = (Node *)query_tree_mutator((Query *)node, take_out_inputs, detaching, 0);
        detaching->depth--;
        return node;
    }
    if (levels_up(node) >= detaching->depth ||
        (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXTERN))
        return as_input(detaching, node);
    return expression_tree_mutator(node, take_out_inputs, detaching);
}

/* The fields of a query's row value, or NULL if only the rows themselves can tell. */
static TupleDesc fields_of(const Query *query, Expr *row)
{
    const Var *column = (Var *)row;

    if (!IsA(row, Var) || column->vartype != RECORDOID)
        return get_expr_result_tupdesc((Node *)row, true);
    if (column->varlevelsup > 0)
        return NULL;

    RangeTblEntry *entry = rt_fetch(column->varno, query->rtable);
    if (column->varattno != InvalidAttrNumber)
        return entry->rtekind == RTE_SUBQUERY
                   ? fields_of(
                         entry->subquery,
                         get_tle_by_resno(entry->subquery->targetList, column->varattno)->expr)
                   : NULL;

    List *names;
    List *targets = NIL;
    List *columns = range_table_columns(entry, column->varno, &names);
    for (int i = 0; i < list_length(columns); i++)
        targets = lappend(targets, makeTargetEntry(list_nth(columns, i), (AttrNumber)(i + 1),
                                                   strVal(list_nth(names, i)), false));
    return ExecTypeFromTL(targets);
}

/* A quoted literal in a row has no type yet, and becomes text. */
static List *select_fields(const Expr *row, TupleDesc fields)
{
    List *targets = NIL;

    for (int i = 0; i < fields->natts; i++) {
        Form_pg_attribute field = TupleDescAttr(fields, i);
        FieldSelect *select = makeNode(FieldSelect);
        CoerceViaIO *as_text = makeNode(CoerceViaIO);

        if (field->attisdropped)
            continue;
        *select = (FieldSelect){{T_FieldSelect}, copyObjectImpl(row), (AttrNumber)(i + 1),
                                field->atttypid, field->atttypmod,    field->attcollation};
        *as_text = (CoerceViaIO){{T_CoerceViaIO},       &select->xpr,         TEXTOID,
                                 DEFAULT_COLLATION_OID, COERCE_EXPLICIT_CAST, -1};
        targets = lappend(
            targets, makeTargetEntry(field->atttypid == UNKNOWNOID ? &as_text->xpr : &select->xpr,
                                     (AttrNumber)(list_length(targets) + 1),
                                     pstrdup(NameStr(field->attname)), false));
    }
    return targets;
}

/*
 * Makes a query return its row's fields as columns. Selected in the row's own place, they fold into
 * plain columns, and no row is ever formed. A row that is sorted, grouped or computed by a function
 * is still needed, so a query on top takes it apart.
 */
static Query *spread_fields(Query *query, TupleDesc fields)
{
    TargetEntry *row = linitial(query->targetList);
    ListCell *cell;

    if (!query->setOperations && row->ressortgroupref == 0 &&
        (IsA(row->expr, RowExpr) || IsA(row->expr, Var))) {
        query->targetList =
            list_concat(select_fields(row->expr, fields), list_delete_first(query->targetList));
        foreach (cell, query->targetList)
            lfirst_node(TargetEntry, cell)->resno = (AttrNumber)(foreach_current_index(cell) + 1);
        return query;
    }

    Query *top = makeNode(Query);
    RangeTblRef *from = makeNode(RangeTblRef);
    RangeTblEntry *entry = makeNode(RangeTblEntry);

    /* Were the two queries merged, the row would be computed again for each field. */
    entry->eref = makeAlias("source", list_make1(makeString("row")));
    become_subquery(entry, query);
    entry->security_barrier = true;
    from->rtindex = 1;
    top->commandType = CMD_SELECT;
    top->rtable = list_make1(entry);
    top->jointree = makeFromExpr(list_make1(from), NULL);
    top->targetList = select_fields((Expr *)makeVarFromTargetEntry(1, row), fields);
    return top;
}

/*
 * Lists a subquery's tables in the calling query too, where nothing refers to them. Its plan then
 * locks them, checks the rights on them, and is made anew when they change.
 */
static bool list_tables(Node *node, void *caller)
{
    const Query *query = (Query *)node;
    ListCell *cell;

    if (!node || !IsA(node, Query))
        return expression_tree_walker(node, list_tables, caller);
    foreach (cell, query->rtable) {
        const RangeTblEntry *entry = lfirst(cell);

        if (OidIsValid(entry->relid))
            append_checked_relation(caller, entry, query);
    }
    return query_tree_walker((Query *)node, list_tables, caller, 0);
}

/* The planner comes back to a function in FROM, with all levels in sight, only if it is lateral. */
static void ask_for_second_look(const PlannerInfo *root)
{
    ListCell *cell;

    foreach (cell, root->parse->rtable)
        if (lfirst_node(RangeTblEntry, cell)->rtekind == RTE_FUNCTION)
            lfirst_node(RangeTblEntry, cell)->lateral = true;
}

Expr *detach_subquery(PlannerInfo *root, Node *argument, bool may_repeat)
{
    SubLink *link = (SubLink *)(carried_array(argument) ?: argument);

    if (!IsA(link, SubLink) || link->subLinkType != ARRAY_SUBLINK)
        return NULL;

    Query *query = copyObjectImpl(link->subselect);
    Expr *row = linitial_node(TargetEntry, query->targetList)->expr;
    Detaching detaching = {root};
    if (!type_is_rowtype(exprType((Node *)row)))
        return NULL;
    copy_in_clauses((Node *)query, &detaching);

    TupleDesc fields = fields_of(query, row);
    if (!fields || fields->natts == 0)
        return NULL;
    if (detaching.obstacle == CLAUSE_NOT_IN_SIGHT)
        ask_for_second_look(root);

    /* Repeated calls must all see one same random sample. */
    if (detaching.obstacle != NO_OBSTACLE ||
        (may_repeat && contain_volatile_functions((Node *)query)))
        return carry_array(&link->xpr, select_fields(row, fields));
    query = spread_fields((Query *)take_out_inputs((Node *)query, &detaching), fields);
    list_tables((Node *)query, root->parse);
    return carry_subquery(query, detaching.inputs);
}
