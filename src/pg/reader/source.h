/* A relation, a query or an array of rows, read once under the caller's snapshot and rights. */
#pragma once

#include "pg/reader/plans.h"

#include "pg/common/citus_tables.h"
#include "pg/common/subquery.h"

#define NO_COLUMN (-1)

#define SOURCE_HINT                                                                                \
    "Pass the name of a table or view, ARRAY(SELECT (a, b) FROM ...), or the text of one query."

typedef struct SourceColumn {
    const char *name;
    Oid type;         /* domains are resolved */
    Oid element_type; /* if it is an array */
    Oid collation;
    bool is_auxiliary; /* an argument has given it a role that is no part of the shape */
    const char *role;  /* for messages; NULL if it has none */
    bool is_domain;
} SourceColumn;

typedef struct Source {
    const char *relation; /* quoted; NULL for a query */
    Oid id;               /* of that relation */
    bool is_main;         /* it is what gets mined, so that shards may do its reading */
    const char *query;
    Prepared prepared; /* of a query in text */
    NamedRows rows;    /* that any other query names */
    bool is_table;     /* so that its rows take no computing */
    int column_count;
    SourceColumn *columns;

    /* If set, only rows are read in which that column meets this test, such as "= 7". */
    const char *filter;
    int filter_column;
} Source;

/* Until source_close, allocations go to a context of SPI's that is then freed. */
Source source_open_text(const char *text); /* a relation's name, or a query */
Source source_open_relation(Oid id);
Source source_open_rows(CarriedRows rows); /* an array may lack its columns */
void source_close(void);

void describe_columns(Source *source, TupleDesc description);

/* A query of just these columns, as c0, c1 and so on. */
char *source_select(const Source *source, const int *columns, int count);

/* Runs a query whose two parameters are relations, with no names in scope but the catalog's. */
void query_catalog(const char *text, Oid relation, Oid helper, RowFunction on_row, void *context);
