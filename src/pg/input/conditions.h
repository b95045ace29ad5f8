/*
 * Conditions as SQL that means the same in any session, whatever its search_path and its styles of
 * dates, intervals and strings. Each is as plain as its type allows.
 */
#pragma once

#include "pg/reader/wide_reader.h"

#include "mining/segments/segments.h"

/* As in: hour >= 17 AND carrier = 'EV' */
char *segment_text(const BinnedTable *table, WideColumn *columns, const Segment *segment);

/*
 * For our own queries: whether the column of this alias has the value that a user has given as
 * text. `argument` names that in the error if it is no such value.
 */
char *equality_text(const SourceColumn *column, const char *alias, const char *text,
                    const char *argument);

/*
 * For our own queries: what follows the column in a test whether it has one of these texts as its
 * value. It is NULL for the few types that allow no such test.
 */
char *membership_text(const SourceColumn *column, const List *texts);
