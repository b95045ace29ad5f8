/* A relation or a query, read once through SPI under the caller's snapshot and rights. */
#ifndef PG_MINE_SOURCE_H
#define PG_MINE_SOURCE_H

#include "pg/arguments.h"
#include "pg/plans.h"

#define NO_COLUMN (-1)

typedef struct SourceColumn {
    const char *name;
    Oid type;         /* domains are resolved */
    Oid element_type; /* if it is an array */
    Oid collation;
} SourceColumn;

typedef struct Source {
    const char *relation; /* quoted; NULL for a query */
    const char *query;
    SPIPlanPtr plan; /* of the query */
    int column_count;
    SourceColumn *columns;
} Source;

/* Until source_close, allocations go to a context of SPI's that is then freed. */
Source source_open(Argument argument, const char *argument_name);
void source_close(void);

void source_read(const Source *source, const Reading *reading);

/* For built SQL: `columns` as c0, c1 and so on, in a FROM item called "source". */
char *source_from_item(const Source *source, const int *columns, int count);

#endif
