/*
 * PostgreSQL's function scan stores every tuple before it returns one, which costs several times as
 * much as finding them. So a miner in FROM gets a scan that renders each row when it is asked for.
 */
#ifndef PG_MINE_RESULT_SCAN_H
#define PG_MINE_RESULT_SCAN_H

#include "pg/results.h"

void result_scan_install(void);

/* The columns that the calling scan expects, or NULL if anything else made the call. */
TupleDesc result_scan_columns(FunctionCallInfo fcinfo);

#endif
