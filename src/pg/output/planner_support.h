/* What the planner asks of a function's support function. */
#pragma once

#include "pg/common/compat.h"

/*
 * It detaches the subqueries that are sources, and estimates the rows. Without a known top_k or k,
 * the function's own ROWS stays.
 */
extern PGDLLEXPORT Datum pg_mine_rows_support(PG_FUNCTION_ARGS);

bool takes_argument(const FuncExpr *call, const char *name);
