/*
 * Takes a started plan apart. Each scan of a table becomes a branch: a partitioned table or a UNION
 * ALL has several. All that the nodes above a scan do with its rows is rewritten as expressions
 * over that table's own columns, and over those of at most one joined plan. So the plan
 *
 *   Hash Join on l.basket = o.id, giving (l.basket, lower(l.item), o.country)
 *     Seq Scan on lines l, where l.day >= '2025-01-01'
 *     Hash of any plan over orders o
 *
 * is one branch, with the condition on the day, a join, and three fields.
 */
#pragma once

#include "pg/index/table_pages.h"
#include "pg/reader/row_decoder.h"

/* A branch's Vars are the table's attributes, or the columns of the joined plan. */
#define TABLE_VARNO 1
#define JOINED_VARNO 2

typedef struct BranchJoin {
    JoinType type; /* inner, semi, left or anti */
    PlanState *rows;
    Expr *key;     /* over those rows, as the inner tuple */
    Oid key_type;  /* that of the table's id */
    List *columns; /* the Vars that any branch needs of them */
    struct JoinedRows *loaded;
} BranchJoin;

typedef struct Branch {
    Relation table;
    List *conditions; /* in the order in which they would be tested */
    BranchJoin *join; /* or NULL */
    Expr *join_key;
    List *later_conditions; /* those after the join */
    List *outputs;          /* of the topmost node so far; at last, the plan's */

    /* Set by choose_index. */
    Relation index;
    IndexColumns columns;
    List *inputs; /* the distinct Vars that are needed */

    const Directory *directory; /* once it has been read */
} Branch;

/* Returns NIL, and sets the reason, if the plan does anything else. */
List *branches_of(PlanState *node, const char **reason);

/* A field's expression. */
static inline Expr *branch_field(const Branch *branch, const Field *field)
{
    return list_nth(branch->outputs, field->place);
}

/* Opens an index that has all that the branch needs, or returns why there is none. */
const char *choose_index(Branch *branch, const RowLayout *layout);

/* Whether the call's key is the index's. */
bool has_key_of(const Branch *branch, const RowLayout *layout);

/* The index's column that an expression just reads, or NO_STRIPE_COLUMN. */
uint32_t indexed_column(const Branch *branch, Expr *expression);

static inline Expr *without_relabeling(Expr *expression)
{
    while (IsA(expression, RelabelType))
        expression = ((RelabelType *)expression)->arg;
    return expression;
}
