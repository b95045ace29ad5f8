/*
 * Reads a call's source into call->input, as its arguments describe it. The rows may come from a
 * scan or from shards; no function needs to know which.
 */
#pragma once

#include "pg/call/call.h"

/* Opens the relation or the query that an argument gives. The caller ends with source_close. */
Source source_open(Arguments arguments, const Parameter *parameter);

/* The column that a *_col argument names, or NO_COLUMN if that is not given. */
int column_from_argument(Arguments arguments, const Source *source, const Parameter *parameter);

/*
 * Begins a request with the auxiliary columns: those that group_col, order_col, label_col and
 * value_col name. They are no part of the source's shape, and may come in any combination.
 */
ReadRequest request_auxiliary_columns(Arguments arguments, Source *source);

/* Notes the source and its columns' roles, if EXPLAIN ANALYZE is running. */
void explain_source(const Call *call, const Source *source);

/*
 * With groups, each list of the Dataset lies within one. If the label's column is that of the
 * items, the Dataset has no label of its own.
 */
void read_input(Call *call, const Source *source, ReadRequest request, ShardUse shards);

/* Lists that are sets of items. With value_col, an item stays once for each of its lines. */
void read_baskets(Call *call, ShardUse shards);

/* The same from any source argument, and so that list_key_text gives each basket's id. */
void read_named_baskets(Call *call, const Parameter *source);

static inline bool has_groups(const Call *call)
{
    return call->input.dataset.list_columns[ROLE_GROUP] != NULL;
}
