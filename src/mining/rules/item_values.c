/* An item's values lie in the order of its baskets. A bitmap tells a basket's place at once. */
#include "mining/rules/item_values.h"

struct ItemValues {
    const SupportIndex *index;
    InvertedIndex holders;
    int64_t *values;   /* beside holders.lists */
    uint32_t **before; /* per item with a bitmap: how many bits lie before each word */
};

static uint32_t *count_bits_before(Worker *owner, const uint64_t *bitmap, size_t words)
{
    uint32_t *before = NEW(owner, uint32_t, words);

    for (uint32_t word = 0, count = 0; word < words; count += __builtin_popcountll(bitmap[word++]))
        before[word] = count;
    job_tick(owner, 2 * words);
    return before;
}

ItemValues *item_values_build(Worker *owner, const ItemView *baskets, const SupportIndex *index,
                              LineValues lines)
{
    const Dataset *dataset = baskets->dataset;
    InvertedIndex holders = view_invert(owner, baskets);
    ItemValues *values = NEW(owner, ItemValues, 1);
    uint32_t *places = NEW(owner, uint32_t, baskets->item_count);

    *values = (ItemValues){index, holders,
                           NEW_ZEROED(owner, int64_t, holders.starts[baskets->item_count]),
                           NEW_ZEROED(owner, uint32_t *, baskets->item_count)};
    copy_ids(places, holders.starts, baskets->item_count);
    for (uint32_t basket = 0; basket < dataset->count; basket++) {
        IdList list = dataset_list(dataset, basket);

        for (uint32_t i = 0; i < list.length; i++) {
            uint32_t item = baskets->item_of_id[list_id(list, i)];

            if (item == NO_ID)
                continue;
            places[item] += holders.lists[places[item]] != basket;
            values->values[places[item]] += line_value(lines, dataset_start(dataset, basket) + i);
        }
        job_tick(owner, 5 * (size_t)list.length + 2);
    }
    for (uint32_t item = 0; item < baskets->item_count; item++)
        if (support_bitmap(index, item))
            values->before[item] =
                count_bits_before(owner, support_bitmap(index, item), words_for(dataset->count));
    job_free(owner, places);
    return values;
}

int64_t value_of_set(Worker *worker, const ItemValues *values, IdSpan items, IdSpan baskets)
{
    int64_t sum = 0;

    for (uint32_t i = 0; i < items.count; i++) {
        const uint64_t *bitmap = support_bitmap(values->index, items.ids[i]);
        const uint32_t *before = values->before[items.ids[i]];
        const int64_t *own = values->values + values->holders.starts[items.ids[i]];
        IdSpan holders = lists_holding(&values->holders, items.ids[i]);

        for (uint32_t at = 0; at < baskets.count; at++) {
            uint32_t word = baskets.ids[at] / WORD_BITS;
            uint64_t earlier = (1ULL << baskets.ids[at] % WORD_BITS) - 1;

            sum += own[bitmap ? before[word] + __builtin_popcountll(bitmap[word] & earlier)
                              : id_set_find(holders, baskets.ids[at])];
        }
        job_tick(worker, 5 * (size_t)baskets.count);
    }
    return sum;
}
