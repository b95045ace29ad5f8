/* Included first by every file that talks to PostgreSQL. It holds all differences between versions.
 */
#ifndef PG_MINE_COMPAT_H
#define PG_MINE_COMPAT_H

#include "postgres.h"

#if PG_VERSION_NUM < 150000
#error "pg_mine needs PostgreSQL 15 or later"
#endif

#ifndef USE_FLOAT8_BYVAL
#error "pg_mine needs a 64-bit server"
#endif

/* Version 16 moved the varlena macros out of postgres.h. */
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

/* Version 16 began to declare this in fmgr.h. */
#if PG_VERSION_NUM < 160000
extern PGDLLEXPORT void _PG_init(void);
#endif

#endif
