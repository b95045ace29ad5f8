/* Each item's baskets as a bitmap or as a sorted list, whichever is smaller. */
#include "itemsets/support.h"

#define SLICE_WORDS 512

struct SupportIndex {
    const uint32_t *counts;
    size_t words;
    uint64_t **bitmaps; /* NULL for an item with a list */
    uint32_t **lists;
};

SupportIndex *support_index_build(Worker *owner, const Baskets *baskets)
{
    SupportIndex *index = NEW(owner, SupportIndex, 1);
    uint32_t *filled = NEW_ZEROED(owner, uint32_t, baskets->item_count);
    Arena storage = {0};

    *index = (SupportIndex){baskets->item_counts, words_for(baskets->count),
                            NEW_ZEROED(owner, uint64_t *, baskets->item_count),
                            NEW(owner, uint32_t *, baskets->item_count)};
    for (size_t item = 0; item < baskets->item_count; item++) {
        if (index->counts[item] >= index->words)
            index->bitmaps[item] = arena_push_zeroed_words(owner, &storage, index->words);
        else
            index->lists[item] = ARENA_NEW(owner, &storage, uint32_t, index->counts[item]);
        job_tick(owner, 10 + index->counts[item]);
    }
    for (uint32_t basket = 0; basket < baskets->count; basket++) {
        const IdList *list = baskets->lists[basket];

        for (uint32_t i = 0; i < list->length; i++) {
            uint32_t item = baskets->item_of_id[list->ids[i]];

            if (item != NO_ID && index->bitmaps[item])
                set_bit(index->bitmaps[item], basket);
            else if (item != NO_ID)
                index->lists[item][filled[item]++] = basket;
        }
        job_tick(owner, 3 * (size_t)list->length + 2);
    }
    job_free(owner, filled);
    return index;
}

static uint32_t count_in_bitmaps(Worker *worker, const SupportIndex *index, const uint32_t *items,
                                 uint32_t length)
{
    uint64_t common[SLICE_WORDS];
    uint64_t count = 0;

    for (size_t first = 0; first < index->words; first += SLICE_WORDS) {
        size_t words = MIN(SLICE_WORDS, index->words - first);
        const uint64_t *so_far = index->bitmaps[items[0]] + first;

        for (uint32_t i = 1; i + 1 < length; i++, so_far = common)
            worker->bits->mask(common, so_far, index->bitmaps[items[i]] + first, words);
        count += worker->bits->intersect(common, so_far, index->bitmaps[items[length - 1]] + first,
                                         words);
        job_tick(worker, length * words);
    }
    return (uint32_t)count;
}

static bool holds(const SupportIndex *index, uint32_t item, uint32_t basket)
{
    if (index->bitmaps[item])
        return test_bit(index->bitmaps[item], basket);
    return id_set_has((IdSet){index->lists[item], index->counts[item]}, basket);
}

uint32_t support_count(Worker *worker, const SupportIndex *index, const uint32_t *items,
                       uint32_t length)
{
    uint32_t rarest = items[0];
    uint32_t count = 0;

    for (uint32_t i = 1; i < length; i++)
        if (index->counts[items[i]] < index->counts[rarest])
            rarest = items[i];
    if (index->bitmaps[rarest])
        return count_in_bitmaps(worker, index, items, length);
    for (uint32_t at = 0; at < index->counts[rarest]; at++) {
        uint32_t found = 0;

        while (found < length &&
               (items[found] == rarest || holds(index, items[found], index->lists[rarest][at])))
            found++;
        count += found == length;
        job_tick(worker, 10 * (size_t)found + 10);
    }
    return count;
}
