/*
 * PostgreSQL's function scan stores every tuple before it returns one, which costs several times as
 * much as finding them. So a miner in FROM gets a scan that renders each row when it is asked for.
 */
#pragma once

#include "pg/output/results.h"

void result_scan_install(void);

/* Such a caller takes a pointer to the Results as the function's value. */
bool is_called_by_result_scan(FunctionCallInfo fcinfo);

/* These three know nothing of a call that another kind of scan makes. */
bool is_being_analyzed(FunctionCallInfo fcinfo);
List *with_clauses_around(FunctionCallInfo fcinfo); /* their names, as String nodes */

/* Whether the query keeps only the rows with one of some texts as their group_id. */
bool wants_some_groups(FunctionCallInfo fcinfo, List **group_ids);
