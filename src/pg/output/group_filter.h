/* Finds a condition on group_id that tells a _by function which groups are wanted. */
#pragma once

#include "pg/common/compat.h"

/*
 * Returns expressions of text or text[], or NIL. A row that meets the clauses has a group_id that
 * one of them gives. They use no column of the scan, whose first is group_id.
 */
List *find_group_filter(List *clauses, Index scan);

/* The texts that the ExprStates of such expressions give, without NULLs. */
List *evaluate_group_filter(List *states, ExprContext *context);
