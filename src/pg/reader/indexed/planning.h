/* Finds mine indexes, and plans a query so that they can stand in for its scans. */
#pragma once

#include "pg/reader/plans.h"

#include "utils/rel.h"

void index_planning_install(void);

/* The table's valid mine indexes, the oldest first. */
List *mine_indexes_of(Oid table);

/* Whether a plan reads any table that has one. */
bool has_mine_index(const PlannedStmt *plan);

/* Whether the plan needs so few of its tables' rows that another index finds them sooner. */
bool finds_few_rows(const PlannedStmt *plan);

/*
 * A plan in which the table that gives the item, which is the query's column `item_place`, is
 * scanned from end to end by this process alone, and is the outer side of any join.
 */
PlannedStmt *plan_for_index(Prepared query, int item_place);
