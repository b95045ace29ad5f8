/* The WITH clauses that a call could see, were its source ordinary SQL. */
#ifndef PG_MINE_WITH_CLAUSES_H
#define PG_MINE_WITH_CLAUSES_H

#include "pg/common/compat.h"

#include "nodes/pathnodes.h"

/* Their names, as String nodes. */
List *with_clauses_in_scope(const PlannerInfo *root, const FuncExpr *call);

#endif
