/* A source that is given as text: the name of a relation, or a query. */
#pragma once

#include "pg/common/compat.h"

bool starts_like_query(const char *text);

/* Its statements, as RawStmt nodes. The position of a syntax error is given within the text. */
List *parse_source_text(const char *text);

/*
 * Fails if the text uses one of these names, which are String nodes, as a table's. They are those
 * of the WITH clauses around the call: the user means the clause, and the source would get a table.
 */
void refuse_with_clauses(const char *text, List *names);
