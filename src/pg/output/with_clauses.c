/*
 * The planner has merged views and WITH clauses into the queries that use them, so not every clause
 * above a call was written around it. The clauses and the views still have their own queries as
 * they were written, and the call is looked for in those.
 */
#include "pg/output/with_clauses.h"

#include "access/relation.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"

/* What a query has, at any depth. */
typedef struct Contents {
    const FuncExpr *call;
    bool has_call;
    List *clause_names;
} Contents;

/* A view keeps no positions, so the constant arguments have to tell its calls apart. */
static bool is_same_call(const FuncExpr *written, const FuncExpr *planned)
{
    ListCell *ours;
    ListCell *theirs;

    if (written->funcid != planned->funcid || written->location != planned->location)
        return false;
    written = (FuncExpr *)eval_const_expressions(NULL, (Node *)copyObjectImpl(written));
    forboth (ours, written->args, theirs, planned->args) {
        if (IsA(lfirst(ours), Const) && !equal(lfirst(ours), lfirst(theirs)))
            return false;
    }
    return true;
}

static bool note_contents(Node *node, Contents *contents)
{
    if (!node)
        return false;
    if (IsA(node, Query))
        return query_tree_walker((Query *)node, note_contents, contents, 0);
    if (IsA(node, CommonTableExpr))
        contents->clause_names =
            lappend(contents->clause_names, makeString(((CommonTableExpr *)node)->ctename));
    if (IsA(node, FuncExpr))
        contents->has_call |= is_same_call((FuncExpr *)node, contents->call);
    return expression_tree_walker(node, note_contents, contents);
}

static Contents contents_of(Node *query, const FuncExpr *call)
{
    Contents contents = {call};

    note_contents(query, &contents);
    return contents;
}

/* A call within a clause sees only those before that one, unless they are recursive. */
static List *add_clauses(List *names, const Query *query, const FuncExpr *call)
{
    ListCell *cell;

    foreach (cell, query->cteList) {
        const CommonTableExpr *clause = lfirst(cell);

        if (!query->hasRecursive && contents_of(clause->ctequery, call).has_call)
            break;
        names = lappend(names, makeString(clause->ctename));
    }
    return names;
}

/* A call within a view sees only the view's own clauses. */
static List *keep_clauses_of_views(List *names, const Query *query, const FuncExpr *call)
{
    ListCell *cell;

    foreach (cell, query->rtable) {
        const RangeTblEntry *entry = lfirst(cell);

        if (names == NIL || entry->relkind != RELKIND_VIEW || !OidIsValid(entry->relid))
            continue;

        Relation view = relation_open(entry->relid, AccessShareLock);
        Contents contents = contents_of(copyObjectImpl(get_view_query(view)), call);
        relation_close(view, NoLock);
        if (contents.has_call)
            names = list_difference(names, list_difference(names, contents.clause_names));
    }
    return names;
}

List *with_clauses_in_scope(const PlannerInfo *root, const FuncExpr *call)
{
    List *names = NIL;

    for (const PlannerInfo *level = root; level; level = level->parent_root)
        names = add_clauses(names, level->parse, call);
    for (const PlannerInfo *level = root; level; level = level->parent_root)
        names = keep_clauses_of_views(names, level->parse, call);
    return names;
}
