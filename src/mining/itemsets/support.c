/* Frequent items have a bitmap of their baskets, and rare ones a sorted list. Some have both. */
#include "mining/itemsets/support.h"

#include "containers/sort.h"
#include "mining/common/given_lists.h"
#include "runtime/threads.h"

#define SLICE_WORDS 512
#define SLICE_BASKETS 64
#define SETS_PER_RANGE 16
#define RARER_WITH_BITMAP 32
#define WORDS_PER_TESTED_BIT 8
#define MOST_BYTES_PER_OCCURRENCE 32

struct SupportIndex {
    const uint32_t *counts;
    size_t words;
    const uint64_t **bitmaps; /* NULL for the rarest items */
    InvertedIndex lists;
    uint32_t label; /* NO_ID if there is none */
    IdSpan labelled;
};

/*
 * Testing a bit is much faster than searching a list, so rarer items get a bitmap too if that is
 * cheap: all of them, or else those whose bitmaps would not be nearly empty.
 */
static size_t least_count_with_bitmap(Worker *owner, const ItemView *baskets, size_t words)
{
    size_t room = MIN(job_room(owner) / 8, MOST_BYTES_PER_OCCURRENCE * view_count_sum(baskets));
    size_t most = room / sizeof(uint64_t) / MAX(words, 1);
    size_t least = words / RARER_WITH_BITMAP + 1;
    size_t present = 0;
    size_t common = 0;

    for (size_t item = 0; item < baskets->item_count; item++) {
        present += baskets->item_counts[item] > 0;
        common += baskets->item_counts[item] >= least;
    }
    return present <= most ? MIN(1, words) : common <= most ? MIN(least, words) : words;
}

SupportIndex *support_index_build(Worker *owner, const ItemView *baskets)
{
    SupportIndex *index = NEW(owner, SupportIndex, 1);
    size_t words = words_for(baskets->dataset->count);
    size_t stride = bitmap_stride(words);
    uint32_t *bitmap_of_item = new_id_map(owner, baskets->item_count);
    uint32_t *list_of_item = new_id_map(owner, baskets->item_count);
    size_t least = least_count_with_bitmap(owner, baskets, words);
    uint32_t bitmap_count = 0;
    bool has_lists = false;

    for (uint32_t item = 0; item < baskets->item_count; item++) {
        if (baskets->item_counts[item] >= least)
            bitmap_of_item[item] = bitmap_count++;
        if (baskets->item_counts[item] < MAX(least, divide_up(words, WORDS_PER_TESTED_BIT)))
            list_of_item[item] = item;
        has_lists |= list_of_item[item] != NO_ID;
    }

    ItemView dense = view_renumber(owner, baskets, bitmap_of_item, bitmap_count);
    ItemView sparse = view_renumber(owner, baskets, list_of_item, baskets->item_count);
    const uint64_t *bitmaps = view_bitmaps(owner, &dense, stride);
    *index = (SupportIndex){baskets->item_counts, words,
                            NEW(owner, const uint64_t *, baskets->item_count + 1), .label = NO_ID};
    if (has_lists)
        index->lists = view_invert(owner, &sparse);
    for (uint32_t item = 0; item < baskets->item_count; item++)
        index->bitmaps[item] =
            bitmap_of_item[item] == NO_ID ? NULL : bitmaps + bitmap_of_item[item] * stride;
    job_free(owner, bitmap_of_item);
    job_free(owner, list_of_item);
    return index;
}

uint32_t support_index_add_label(Worker *owner, SupportIndex *index, ItemView *baskets,
                                 const uint64_t *labelled, uint32_t count)
{
    uint32_t *counts = NEW(owner, uint32_t, baskets->item_count + 1);
    uint32_t *list = NEW(owner, uint32_t, count);

    *copy_ids(counts, baskets->item_counts, baskets->item_count) = count;
    index->counts = baskets->item_counts = counts;
    index->label = (uint32_t)baskets->item_count++;
    index->bitmaps[index->label] = labelled;
    index->labelled = (IdSpan){list, (uint32_t)list_bits(labelled, index->words, list)};
    return index->label;
}

/* Intersects the items' bitmaps a slice at a time, so that it can stop once it is past `most`. */
static uint32_t meet_bitmaps(Worker *worker, const SupportIndex *index, IdSpan items, uint32_t most,
                             uint32_t *kept)
{
    uint64_t common[SLICE_WORDS];
    uint32_t count = 0;

    for (size_t first = 0; first < index->words && count <= most; first += SLICE_WORDS) {
        size_t words = MIN(SLICE_WORDS, index->words - first);
        const uint64_t *so_far = index->bitmaps[items.ids[0]] + first;
        uint32_t before = count;

        for (uint32_t i = 1; i + 1 < items.count; i++, so_far = common)
            worker->bits->mask(common, so_far, index->bitmaps[items.ids[i]] + first, words);
        count += (uint32_t)worker->bits->intersect(
            common, so_far, index->bitmaps[items.ids[items.count - 1]] + first, words);
        if (kept && count > before)
            list_bits(common, words, kept + before);
        for (uint32_t at = before; kept && at < count; at++)
            kept[at] += (uint32_t)(first * WORD_BITS);
        job_tick(worker, items.count * words);
    }
    return count;
}

uint32_t keep_in_bitmap(uint32_t *baskets, uint32_t count, const uint64_t *bitmap)
{
    uint32_t kept = 0;

    for (uint32_t i = 0; i < count; i++) {
        baskets[kept] = baskets[i];
        kept += test_bit(bitmap, baskets[i]);
    }
    return kept;
}

/* The binary searches of a slice advance in step, so that their cache misses overlap. */
static uint32_t keep_in_list(uint32_t *baskets, uint32_t count, IdSpan list)
{
    uint32_t places[SLICE_BASKETS] = {0};
    uint32_t kept = 0;

    for (uint32_t left = list.count; left > 1; left -= left / 2)
        for (uint32_t i = 0; i < count; i++)
            places[i] += list.ids[places[i] + left / 2] <= baskets[i] ? left / 2 : 0;
    for (uint32_t i = 0; i < count; i++) {
        baskets[kept] = baskets[i];
        kept += list.ids[places[i]] == baskets[i];
    }
    return kept;
}

/* Goes through the rarest item's baskets, so no other item's list is empty. */
static uint32_t keep_tids(Worker *worker, const SupportIndex *index, IdSpan items, uint32_t rarest,
                          uint32_t most, uint32_t *kept)
{
    IdSpan baskets =
        rarest == index->label ? index->labelled : lists_holding(&index->lists, rarest);
    uint32_t count = 0;

    for (uint32_t first = 0; first < baskets.count && count <= most; first += SLICE_BASKETS) {
        uint32_t room[SLICE_BASKETS];
        uint32_t *slice = kept ? kept + count : room;
        uint32_t left = MIN(SLICE_BASKETS, baskets.count - first);

        copy_ids(slice, baskets.ids + first, left);
        for (uint32_t i = 0; i < items.count && left > 0; i++) {
            uint32_t item = items.ids[i];

            job_tick(worker, 10 * (size_t)left);
            if (item != rarest)
                left = index->bitmaps[item]
                           ? keep_in_bitmap(slice, left, index->bitmaps[item])
                           : keep_in_list(slice, left, lists_holding(&index->lists, item));
        }
        count += left;
    }
    return count;
}

/* Counts the baskets with all these items until past `most`, and lists them if `kept` is set. */
static uint32_t meet(Worker *worker, const SupportIndex *index, IdSpan items, uint32_t most,
                     uint32_t *kept)
{
    uint32_t rarest = rarest_item(index->counts, items);
    bool is_dense = (size_t)index->counts[rarest] * WORDS_PER_TESTED_BIT >= index->words;

    for (uint32_t i = 0; i < items.count; i++)
        is_dense &= index->bitmaps[items.ids[i]] != NULL;
    return is_dense ? meet_bitmaps(worker, index, items, most, kept)
                    : keep_tids(worker, index, items, rarest, most, kept);
}

uint32_t support_list(Worker *worker, const SupportIndex *index, IdSpan items, uint32_t *baskets)
{
    return meet(worker, index, items, UINT32_MAX, baskets);
}

uint32_t support_count_up_to(Worker *worker, const SupportIndex *index, IdSpan items, uint32_t most)
{
    return items.count == 1 ? index->counts[items.ids[0]] : meet(worker, index, items, most, NULL);
}

const uint64_t *support_bitmap(const SupportIndex *index, uint32_t item)
{
    return index->bitmaps[item];
}

typedef struct GivenSets {
    const SupportIndex *index;
    const Dataset *sets;
    const uint32_t *item_of_id;
    Sink sink;
    IdVector *items; /* per worker */
} GivenSets;

static void count_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const GivenSets *given = argument;

    for (size_t set = begin; set < end; set++) {
        IdSpan items = given_set(worker, dataset_list(given->sets, set), given->item_of_id,
                                 &given->items[worker->index]);

        if (items.count > 0)
            sink_put(worker, given->sink,
                     &(Finding){items, support_count(worker, given->index, items)});
    }
    job_step_done(worker->job);
}

void support_count_all(Worker *owner, const ItemView *baskets, const Dataset *sets,
                       const uint32_t *item_of_id, Sink sink)
{
    GivenSets given = {support_index_build(owner, baskets), sets, item_of_id, sink,
                       NEW_PER_WORKER(owner, IdVector)};

    job_name_algorithm(owner, "intersection, on the CPU alone");
    job_begin_steps(owner->job, divide_up(sets->count, SETS_PER_RANGE));
    parallel_for(owner, sets->count, SETS_PER_RANGE, count_range, &given);
}

/* Lists the baskets of findings, for a top k of different results. */

typedef struct Listing {
    const SupportIndex *index;
    IdVector *rooms; /* per worker */
} Listing;

static const void *prepare_listing(Worker *owner, const void *input, size_t *total)
{
    const ItemView *baskets = input;

    *total = baskets->dataset->count;
    return support_index_build(owner, baskets);
}

static void *open_listing(Worker *owner, const void *index)
{
    Listing *listing = NEW(owner, Listing, 1);

    *listing = (Listing){index, NEW_PER_WORKER(owner, IdVector)};
    return listing;
}

static IdSpan list_rule(Worker *worker, void *opened, const Finding *rule)
{
    const Listing *listing = opened;
    const uint32_t *counts = listing->index->counts;
    uint32_t length = rule->ids.count + rule->other_ids.count;
    uint32_t most = counts[rarest_item(counts, rule->ids.count > 0 ? rule->ids : rule->other_ids)];
    uint32_t *items = VECTOR_RESERVE(worker, &listing->rooms[worker->index], (size_t)length + most);
    uint32_t *baskets = copy_ids(copy_ids(items, rule->ids.ids, rule->ids.count),
                                 rule->other_ids.ids, rule->other_ids.count);

    return (IdSpan){baskets,
                    support_list(worker, listing->index, (IdSpan){items, length}, baskets)};
}

static IdSpan list_itemset(Worker *worker, void *opened, const Finding *itemset)
{
    return list_rule(worker, opened, &(Finding){itemset->ids});
}

BasketLister itemset_lister(const ItemView *baskets)
{
    return (BasketLister){baskets, prepare_listing, open_listing, list_itemset};
}

BasketLister rule_lister(const ItemView *baskets)
{
    return (BasketLister){baskets, prepare_listing, open_listing, list_rule};
}
