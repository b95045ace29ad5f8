/*
 * The `hierarchy` argument: a table whose first column is an item, and whose others are its
 * ancestors from near to far. Each column is a level.
 *
 * The ancestors get the ids after those of the source's items, by level and then by value. They are
 * added to the baskets, and from then on are items like any other, but for their conflicts.
 */
#pragma once

#include "pg/call/call.h"

#include "dataset/view.h"
#include "mining/common/pattern.h"

typedef struct Level {
    const char *name;
    bool may_appear;
    Dictionary dictionary;
    Values values;
    const uint32_t *ranks; /* by id in the dictionary */
    uint32_t *ids; /* by rank: the id in the baskets, or NO_ID; set when those are expanded */
} Level;

typedef struct Hierarchy {
    int level_count;
    Level *levels;
    int across;     /* a level, or NO_COLUMN */
    IdVector cells; /* row by row: each value's rank in its level, or NO_ID for NULL */
} Hierarchy;

/* Checks the arguments, and sets call->hierarchy if there is one. */
void read_hierarchy(Call *call, const PatternQuery *query);

/* The rest is for a call that has a hierarchy, and has read its baskets. */

/* Gives the baskets their items' ancestors. An excluded item brings none. */
void add_ancestors(Call *call);

/* As in "category=Bags". It lies in the scratch context. */
const char *ancestor_text(Hierarchy *hierarchy, uint32_t id);

/* The level of ancestors that a text names, as "category=Bags" does, or NULL. */
Level *level_named_in(Hierarchy *hierarchy, const char *text);

/* The id of the ancestor that such a text spells, or NO_ID. */
uint32_t find_ancestor(Level *level, const char *text);

const Conflicts *hierarchy_conflicts(Call *call, const ItemView *view);
