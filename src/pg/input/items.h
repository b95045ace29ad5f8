/*
 * The ids that can be part of a result, numbered in the order of their type, and with their text.
 */
#pragma once

#include "pg/input/input.h"

#include "dataset/view.h"

typedef struct Items {
    Call *call;
    ItemView view;
    CachedText *texts;
} Items;

/*
 * Sorts and renders only the ids whose count in `id_counts` reaches `floor`, which is at least 1.
 * The call's rows then have these texts.
 */
Items items_select(Call *call, const uint32_t *id_counts, uint32_t floor);

/* The id that this text spells, or NO_ID. */
uint32_t find_id(Values *values, const char *text);

/* The rest is for arguments, and advises of an item that the source lacks. */

/* The item that a text names, or NO_ID. Returns false if it is given but names none. */
bool items_find(const Items *items, const Parameter *parameter, uint32_t *item);

/*
 * The ids that a text[] names, in its order, and NO_ID for what it names besides. NULL names none.
 */
IdSpan find_ids(Call *call, const Parameter *parameter);

/* For each id, whether a text[] names it. It returns NULL if that is not given. */
bool *mark_named_ids(Call *call, const Parameter *parameter);

/* The set of items that a text[] names. Returns false if it also names anything else. */
bool items_find_all(const Items *items, const Parameter *parameter, IdSpan *found);

/* The same in `storage`, for a filter that allows any item if it is NULL. Then so is the result. */
const IdSpan *items_allowed(const Items *items, const Parameter *parameter, IdSpan *storage);
