/* Reads a large source through PostgreSQL's parallel workers. */
#ifndef PG_MINE_PARALLEL_READ_H
#define PG_MINE_PARALLEL_READ_H

#include "pg/source.h"

/* Returns false, having read nothing, if the planner would not use workers. */
bool read_in_parallel(const Source *source, const Reading *reading);

#endif
