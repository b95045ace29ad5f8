/* A relation or a query, read once through SPI under the caller's snapshot and rights. */
#ifndef PG_MINE_SOURCE_H
#define PG_MINE_SOURCE_H

#include "pg/call/arguments.h"
#include "pg/call/plans.h"

#define NO_COLUMN (-1)

typedef struct SourceColumn {
    const char *name;
    Oid type;         /* domains are resolved */
    Oid element_type; /* if it is an array */
    Oid collation;
    bool is_aside;    /* it has a use that is no part of the shape */
    const char *role; /* for messages; NULL if it has none */
} SourceColumn;

typedef struct Source {
    const char *relation; /* quoted; NULL for a query */
    Oid id;               /* of that relation */
    bool is_main;         /* it is what gets mined, so that shards may do its reading */
    const char *query;
    SPIPlanPtr prepared; /* of the query */
    bool is_table;       /* so that its rows take no computing */
    int column_count;
    SourceColumn *columns;
} Source;

extern const Parameter source_parameter;

/* Until source_close, allocations go to a context of SPI's that is then freed. */
Source source_open(Arguments arguments, const Parameter *parameter);
Source source_open_relation(Oid id);
void source_close(void);

/* A query of just these columns, as c0, c1 and so on. */
char *source_select(const Source *source, const int *columns, int count);

#endif
