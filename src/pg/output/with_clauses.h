/* The WITH clauses that a call could see, were its source ordinary SQL. */
#pragma once

#include "pg/common/compat.h"

#include "nodes/pathnodes.h"

/* Their names, as String nodes. */
List *with_clauses_in_scope(const PlannerInfo *root, const FuncExpr *call);
