/* The ids that can be part of a result, in item order and with their text. */
#ifndef PG_MINE_ITEMS_H
#define PG_MINE_ITEMS_H

#include "pg/values.h"

#include "base/grouping.h"
#include "itemsets/itemsets.h"

typedef struct Items {
    Values *values;
    IdSet ids; /* by item */
    uint32_t *item_of_id;
    uint32_t *counts;
    Label *labels;
} Items;

/* Sorts and renders only the ids whose count reaches `floor`. Rows then have these labels. */
Items items_select(Values *values, const uint32_t *id_counts, uint32_t floor);

/* The item that this text spells, or NO_ID. */
uint32_t items_find(const Items *items, const char *text);

/* The items that a text[] names. Returns false if it also names anything else. */
bool items_find_all(const Items *items, ArrayType *texts, IdSet *found);

static inline Baskets items_in_baskets(const Items *items, const Groups *groups)
{
    return (Baskets){groups->count,     groups->values,   items->values->dictionary.count,
                     items->item_of_id, items->ids.count, items->counts};
}

#endif
