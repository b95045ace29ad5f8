/*
 * Closed itemsets of few baskets with many items, as in Carpenter (Pan and others).
 *
 * A closed set of items is all that some baskets share, and those baskets are all that hold it. So
 * closed sets of items and closed sets of baskets come in pairs, and either search finds both. With
 * the baskets 1: abc, 2: abd and 3: ae, the set of baskets {1, 2} stands for the itemset ab.
 *
 * A node costs as much as it is wide, so with 20 baskets of 2,000 items the search runs over sets
 * of baskets. The threshold on the count becomes one on the length, and the other way round.
 */
#include "mining/itemsets/miner.h"

typedef struct Transposed {
    const Miner *miner;
    size_t words;
    size_t stride;
    const uint64_t *items_of_basket; /* bitmaps */
    WordVector *shared;              /* per worker */
} Transposed;

/*
 * The inner search's itemsets are sets of baskets, and its counts are their numbers of shared
 * items.
 */
static void report_shared_items(Worker *worker, void *context, const Finding *baskets)
{
    const Transposed *transposed = context;
    const Miner *miner = transposed->miner;
    Reporter *reporter = &miner->reporters[worker->index];
    uint64_t *shared =
        VECTOR_RESERVE(worker, &transposed->shared[worker->index], transposed->words);
    const uint64_t *so_far = transposed->items_of_basket + baskets->ids.ids[0] * transposed->stride;

    if (!miner->output) {
        count_family(worker, reporter, baskets->count, 0);
        return;
    }
    for (uint32_t i = 1; i < baskets->ids.count; i++, so_far = shared)
        worker->bits->mask(shared, so_far,
                           transposed->items_of_basket + baskets->ids.ids[i] * transposed->stride,
                           transposed->words);

    uint32_t *items = VECTOR_RESERVE(worker, &reporter->items, baskets->count);
    list_bits(so_far, transposed->words, items);
    job_tick(worker, baskets->ids.count * transposed->words + baskets->count);
    top_k_offer(worker, miner->output,
                &(Finding){{items, baskets->count},
                           baskets->ids.count,
                           .score = pattern_score(baskets->ids.count, baskets->count)});
}

void search_transposed(Worker *owner, const Miner *miner, const ItemView *baskets)
{
    const PatternQuery *query = &miner->query.pattern;
    ItemView items = view_transpose(owner, baskets);
    size_t words = words_for(baskets->item_count);
    size_t stride = bitmap_stride(words);
    Transposed transposed = {miner, words, stride, view_bitmaps(owner, &items, stride),
                             NEW_PER_WORKER(owner, WordVector)};
    ItemsetQuery swapped = {
        {.min_count = query->min_length, TARGET_CLOSED, .min_length = query->min_count, UINT32_MAX},
        .is_transposed = true};

    itemsets_search(owner, &items, &swapped, (Sink){report_shared_items, &transposed});
    plan_record(owner->job, CHOICE_ITEMSETS,
                ITEMSETS_TRANSPOSED); /* over the inner search's route */
    job_name_algorithm(owner, "%s, transposed", owner->job->algorithm);
}
