/* The greedy search works on bitmaps of just the longest baskets, so it costs little. */
#include "mining/itemsets/oversized.h"

#include "containers/sort.h"

/* Besides twice as many as the threshold. */
#define MORE_BASKETS 64

/* A longer set proves no more than this one does, and its items take longer to compare. */
#define LONGEST_SOUGHT 1024

/* The longest baskets, with the items that are frequent among them. */
typedef struct Sample {
    const PatternQuery *query;
    uint32_t basket_count;
    uint32_t column_count;
    uint32_t *items; /* by column */
    const uint64_t *bitmaps;
    size_t stride;
} Sample;

/* Those with at least `least` entries, the longest first. */
static IdSpan longest_baskets(Worker *owner, const Dataset *baskets, uint32_t least, size_t most)
{
    WordVector long_ones = {0};

    for (uint32_t basket = 0; basket < baskets->count; basket++)
        if (dataset_list(baskets, basket).length >= least)
            VECTOR_PUSH(owner, &long_ones,
                        with_count(basket, dataset_list(baskets, basket).length));
    if (long_ones.count > most)
        select_word(owner, long_ones.data, long_ones.count, most);

    uint32_t count = (uint32_t)MIN(long_ones.count, most);
    uint32_t *ids = NEW(owner, uint32_t, count);
    sort_words(owner, long_ones.data, count);
    for (uint32_t i = 0; i < count; i++)
        ids[i] = (uint32_t)long_ones.data[i];
    return (IdSpan){ids, count};
}

static Sample take_sample(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                          IdSpan longest)
{
    Dataset lists = dataset_select(owner, baskets->dataset, longest);
    uint32_t *column_of_id = new_id_map(owner, lists.id_count);
    Sample sample = {query, longest.count, 0, NEW(owner, uint32_t, baskets->item_count),
                     .stride = bitmap_stride(words_for(longest.count))};

    for (size_t id = 0; id < lists.id_count; id++) {
        if (baskets->item_of_id[id] != NO_ID && lists.id_counts[id] >= query->min_count) {
            sample.items[sample.column_count] = baskets->item_of_id[id];
            column_of_id[id] = sample.column_count++;
        }
    }

    ItemView columns = view_create(owner, &lists, column_of_id, sample.column_count);
    sample.bitmaps = view_bitmaps(owner, &columns, sample.stride);
    return sample;
}

/* In the first `basket_count`, adds the required items and then the commonest that fit. */
static LongItemset grow_itemset(Worker *owner, const Sample *sample, uint32_t basket_count)
{
    const PatternQuery *query = sample->query;
    uint64_t *order = NEW(owner, uint64_t, sample->column_count);
    uint64_t *baskets = NEW_ZEROED(owner, uint64_t, sample->stride);
    uint64_t *narrowed = NEW(owner, uint64_t, sample->stride);
    size_t words = words_for(basket_count);
    LongItemset set = {NEW(owner, uint32_t, LONGEST_SOUGHT)};

    for (uint32_t basket = 0; basket < basket_count; basket++)
        set_bit(baskets, basket);
    for (uint32_t column = 0; column < sample->column_count; column++) {
        size_t count = owner->bits->intersect(narrowed, baskets,
                                              sample->bitmaps + column * sample->stride, words);

        order[column] = with_count(column, id_set_has(query->containing, sample->items[column])
                                               ? UINT32_MAX
                                               : (uint32_t)count);
        job_tick(owner, words + 10);
    }
    sort_words(owner, order, sample->column_count);
    for (uint32_t i = 0; i < sample->column_count && set.length < LONGEST_SOUGHT; i++) {
        uint32_t column = (uint32_t)order[i];

        job_tick(owner, words + 10);
        if (owner->bits->intersect(narrowed, baskets, sample->bitmaps + column * sample->stride,
                                   words) < query->min_count ||
            conflicts_with_any(query->conflicts, sample->items[column],
                               (IdSpan){set.items, set.length}))
            continue;
        memcpy(baskets, narrowed, words * sizeof *baskets);
        set.fixed += id_set_has(query->containing, sample->items[column]);
        set.items[set.length++] = sample->items[column];
    }
    return set.fixed == query->containing.count ? set : (LongItemset){0};
}

/* Makes one of `containing_any` a fixed item, if the set needs that and has one. */
static LongItemset with_any_fixed(const PatternQuery *query, LongItemset set)
{
    if (!lacks_any(query, query->containing))
        return set;
    for (uint32_t i = set.fixed; i < set.length; i++) {
        uint32_t item = set.items[i];

        if (id_set_has(query->containing_any, item)) {
            set.items[i] = set.items[set.fixed];
            set.items[set.fixed++] = item;
            return set;
        }
    }
    return (LongItemset){0};
}

LongItemset find_long_itemset(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                              uint64_t capacity)
{
    uint32_t least = alarming_length(query, capacity);
    LongItemset best = {0};

    if (least > baskets->item_count)
        return best;

    IdSpan longest = longest_baskets(owner, baskets->dataset, least,
                                     2 * (size_t)query->min_count + MORE_BASKETS);
    if (longest.count < query->min_count)
        return best;

    /* The very longest baskets may share much, or more baskets may have a better choice. */
    Sample sample = take_sample(owner, baskets, query, longest);
    for (size_t count = query->min_count; count < 2 * (size_t)longest.count; count *= 2) {
        LongItemset set = with_any_fixed(
            query, grow_itemset(owner, &sample, (uint32_t)MIN(count, longest.count)));

        best = set.length > best.length ? set : best;
    }
    return best.length >= least ? best : (LongItemset){0};
}

void refuse_too_many_itemsets(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                              uint64_t capacity)
{
    MemoryMark mark = job_mark(owner);
    LongItemset set = find_long_itemset(owner, baskets, query, capacity);

    if (set.length > 0 && family_size(query, set.fixed, set.length - set.fixed) > (double)capacity)
        job_fail(owner, MINE_RESULT_LIMIT, NULL);
    job_release(owner, mark);
}
