/* The planner's estimate of a function's rows. */
#pragma once

#include "pg/common/compat.h"

/* A support function. Without a known top_k or k, the function's own ROWS stays. */
extern PGDLLEXPORT Datum pg_mine_rows_support(PG_FUNCTION_ARGS);
