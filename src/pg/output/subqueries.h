/*
 * Takes a source's ARRAY(SELECT ...) out of the calling query, before that is planned. Left in, it
 * would run without parallel workers, and fill an array of at most 1 GB. The reader plans it later
 * as a query of its own, as it does a source in text.
 *
 * Of ARRAY(SELECT (a, b) FROM t WHERE store = s.id), only s.id stays in the calling plan. Where
 * that is 7, the reader gets SELECT a, b FROM t WHERE store = 7.
 */
#pragma once

#include "pg/common/compat.h"

#include "nodes/pathnodes.h"

/*
 * Returns a carrier (pg/common/subquery.h), or NULL to leave the argument as it is. `may_repeat`
 * says that the call's other arguments can change from one outer row to the next.
 */
Expr *detach_subquery(PlannerInfo *root, Node *argument, bool may_repeat);
