/* Tells whether a source's text names a relation. `with_clauses` are those of the calling query. */
#ifndef PG_MINE_SOURCE_NAMES_H
#define PG_MINE_SOURCE_NAMES_H

#include "pg/common/compat.h"

#define SOURCE_HINT                                                                                \
    "Pass the name of a table or view, or the text of one SELECT, WITH, VALUES or TABLE query."

/* A name is read as SQL would read it, and failing that as it is spelled. Returns 0 for a query. */
Oid relation_named(const char *text, List *with_clauses);

/* Why a source's text names a relation that does not exist, or NULL if that is not known. */
const char *missing_name_hint(const char *text, List *with_clauses, bool is_name);

#endif
