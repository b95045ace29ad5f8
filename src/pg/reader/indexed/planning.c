/* The hook acts only while such a plan is being made, and only on that query's own tables. */
#include "pg/reader/indexed/planning.h"

#include "access/genam.h"
#include "access/relation.h"
#include "commands/defrem.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/guc.h"

/* Fetching a row through a B-tree takes about as long as passing over this many in a stripe. */
#define ROWS_PER_FETCH 1000

/* A scan that is said to give so many rows is never hashed, sorted or repeated. */
#define COUNTLESS_ROWS 1e12

/* Passing a joined table's row on from a worker takes about as long as scanning it. */
#define GATHERED_ROW_COST 0.02

static set_rel_pathlist_hook_type next_hook;

/*
 * Planning may call a function that plans queries of its own, even for another call. So the hook
 * knows its query by a mark: this name on the column of the items.
 */
#define ITEM_MARK "item for a mine index"

List *mine_indexes_of(Oid table)
{
    Oid method = get_index_am_oid("mine", true);
    List *found = NIL;
    ListCell *cell;

    if (!OidIsValid(method) || !RELKIND_HAS_STORAGE(get_rel_relkind(table)))
        return NIL;

    Relation relation = relation_open(table, AccessShareLock);
    foreach (cell, RelationGetIndexList(relation)) {
        Relation index = index_open(lfirst_oid(cell), AccessShareLock);

        if (index->rd_rel->relam == method && index->rd_index->indisvalid)
            found = lappend_oid(found, lfirst_oid(cell));
        index_close(index, NoLock);
    }
    relation_close(relation, NoLock);
    return found;
}

/* The rows of the plan's tables that have a mine index, or -1 if none has. */
static double indexed_rows(const PlannedStmt *plan)
{
    double rows = -1;
    ListCell *cell;

    foreach (cell, plan->rtable) {
        const RangeTblEntry *entry = lfirst(cell);

        if (entry->rtekind == RTE_RELATION && mine_indexes_of(entry->relid) != NIL) {
            Relation table = relation_open(entry->relid, NoLock);

            rows = Max(rows, 0) + Max(table->rd_rel->reltuples, 0);
            relation_close(table, NoLock);
        }
    }
    return rows;
}

bool has_mine_index(const PlannedStmt *plan)
{
    return indexed_rows(plan) >= 0;
}

/* A scan of all rows would cost at least cpu_tuple_cost for each. */
bool finds_few_rows(const PlannedStmt *plan)
{
    double rows = indexed_rows(plan);

    return plan->planTree->plan_rows * ROWS_PER_FETCH < rows &&
           plan->planTree->total_cost < rows * cpu_tuple_cost / 10;
}

/*
 * The marked column of the whole query, or NULL. A subquery in FROM is planned while its parent's
 * tables are, and one in an expression before that. Those are run as they are, and need their
 * indexes.
 */
static TargetEntry *marked_column(const PlannerInfo *root)
{
    ListCell *cell;

    for (; root->parent_root; root = root->parent_root)
        if (!root->parent_root->simple_rel_array)
            return NULL;
    foreach (cell, root->parse->targetList) {
        TargetEntry *column = lfirst(cell);

        if (column->resname && strcmp(column->resname, ITEM_MARK) == 0)
            return column;
    }
    return NULL;
}

/* Within a subquery, such as a view with a security barrier, any column may become the item. */
static bool gives_items(PlannerInfo *root, const RelOptInfo *rel)
{
    const Query *query = root->parse;
    TargetEntry *item = marked_column(root);

    return item && !query->hasAggs && !query->groupClause && !query->distinctClause &&
           bms_overlap(
               pull_varnos(root, root->parent_root ? (Node *)query->targetList : (Node *)item),
               rel->top_parent_relids ?: rel->relids);
}

static void scan_plainly(PlannerInfo *root, RelOptInfo *rel, Index number, RangeTblEntry *entry)
{
    if (next_hook)
        next_hook(root, rel, number, entry);
    if (entry->rtekind != RTE_RELATION || entry->inh || entry->tablesample || IS_DUMMY_REL(rel) ||
        !gives_items(root, rel) || mine_indexes_of(entry->relid) == NIL)
        return;

    Path *scan = create_seqscan_path(root, rel, rel->lateral_relids, 0);
    scan->rows = COUNTLESS_ROWS;
    scan->parallel_safe = rel->consider_parallel = false;
    rel->pathlist = list_make1(scan);
    rel->partial_pathlist = NIL;
}

void index_planning_install(void)
{
    next_hook = set_rel_pathlist_hook;
    set_rel_pathlist_hook = scan_plainly;
}

PlannedStmt *plan_for_index(Prepared query, int item_place)
{
    const Query *select = linitial(query.source->query_list);

    list_nth_node(TargetEntry, select->targetList, item_place)->resname = ITEM_MARK;

    int nesting = NewGUCNestLevel();
    if (parallel_tuple_cost > GATHERED_ROW_COST)
        set_for_now("parallel_tuple_cost", CppAsString2(GATHERED_ROW_COST));

    /* Its cost is made up, and no expression of it is ever run by the executor itself. */
    PlannedStmt *plan = plan_query(query, NULL);
    AtEOXact_GUC(true, nesting);
    plan->jitFlags = 0;
    return plan;
}
