/*
 * A Dataset with some of its ids numbered anew as items. Thresholds and filters leave few ids that
 * can matter, and engines want those dense and in a useful order. A view gives them that without
 * copying any list.
 */
#pragma once

#include "containers/vector.h"
#include "dataset/dataset.h"

typedef struct ItemView {
    const Dataset *dataset;
    const uint32_t *item_of_id; /* NO_ID for an id that is left out */
    size_t item_count;
    const uint32_t *item_counts; /* how many lists hold each item */
} ItemView;

/* `item_of_id` must last as long as the view, and give no item to two ids or to NULL_ID. */
ItemView view_create(Worker *owner, const Dataset *dataset, const uint32_t *item_of_id,
                     size_t item_count);

/* The view in which each item i has become new_items[i], which is below `item_count` or NO_ID. */
ItemView view_renumber(Worker *owner, const ItemView *view, const uint32_t *new_items,
                       size_t item_count);

/* The view with only the items that are in either set. They keep their numbers. */
ItemView view_restrict(Worker *owner, const ItemView *view, IdSpan some, IdSpan others);

/* The first of these items, of which there is at least one, that has the lowest count. */
static inline uint32_t rarest_item(const uint32_t *item_counts, IdSpan items)
{
    uint32_t rarest = items.ids[0];

    for (uint32_t i = 1; i < items.count; i++)
        if (item_counts[items.ids[i]] < item_counts[rarest])
            rarest = items.ids[i];
    return rarest;
}

/* The sum of the items' counts. The second fails unless that is below NO_ID. */
uint64_t view_count_sum(const ItemView *view);
uint32_t view_occurrences(Worker *owner, const ItemView *view);

/* Item i's lists, in ascending order, are lists[starts[i]] up to lists[starts[i + 1]]. */
typedef struct InvertedIndex {
    const uint32_t *starts;
    const uint32_t *lists;
} InvertedIndex;

InvertedIndex view_invert(Worker *owner, const ItemView *view);

static inline IdSpan lists_holding(const InvertedIndex *index, uint32_t item)
{
    return (IdSpan){index->lists + index->starts[item],
                    index->starts[item + 1] - index->starts[item]};
}

/* Takes id_pairs, and frees them. Lists the distinct seconds of each first, which is below `count`.
 */
InvertedIndex index_pairs(Worker *owner, WordVector pairs, size_t count);

/* A view with a list for each item, whose items are the numbers of the lists that hold it. */
ItemView view_transpose(Worker *owner, const ItemView *view);

/* A bitmap over the lists for each item, `stride` words apart and padded with zeros. */
uint64_t *view_bitmaps(Worker *owner, const ItemView *view, size_t stride);
