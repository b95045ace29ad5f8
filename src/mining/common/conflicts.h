/*
 * Pairs of items that no result may have together. A hierarchy makes two kinds: an item with one of
 * its ancestors, and two items of one branch, if results must go across branches.
 *
 * Listing all such pairs would take too much room, so each item has a few tags. A tag below
 * `item_count` is an ancestor, which is always a later item. A higher tag is a branch. With the
 * items 0 gin, 1 rum, 2 lime and 3 spirits, and the branch 4 for drinks:
 *
 *   gin      3 4
 *   rum      3 4
 *   lime
 *   spirits    4
 *
 * A subset of a result has no conflict either, so a search drops a pair as soon as it meets it.
 */
#pragma once

#include "base/ids.h"
#include "mining/common/conflict_tags.h"

typedef struct Conflicts {
    const uint32_t *starts;
    const uint32_t *tags;
    uint32_t item_count;
    const uint32_t *source_items; /* if set, the search has its own items, which stand for these */
} Conflicts;

/* The number by which the tags know an item of the search. */
static inline uint32_t tagged_item(const Conflicts *conflicts, uint32_t item)
{
    return conflicts->source_items ? conflicts->source_items[item] : item;
}

/* `conflicts` may be NULL. A contrast's label is an item beyond the tags, and has no conflict. */
static inline bool items_conflict(const Conflicts *conflicts, uint32_t one, uint32_t other)
{
    return conflicts && one != other && MAX(one, other) < conflicts->item_count &&
           tags_conflict(conflicts->starts, conflicts->tags, conflicts->item_count,
                         tagged_item(conflicts, one), tagged_item(conflicts, other));
}

static inline bool conflicts_with_any(const Conflicts *conflicts, uint32_t item, IdSpan others)
{
    for (uint32_t i = 0; conflicts && i < others.count; i++)
        if (items_conflict(conflicts, item, others.ids[i]))
            return true;
    return false;
}

static inline bool has_conflict(const Conflicts *conflicts, IdSpan items)
{
    for (uint32_t i = 1; conflicts && i < items.count; i++)
        if (conflicts_with_any(conflicts, items.ids[i], (IdSpan){items.ids, i}))
            return true;
    return false;
}
