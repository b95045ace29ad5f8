/*
 * Most nodes of a dense search are near its leaves, where building a node costs more than counting.
 * These are searched by plain recursion, which their few candidates bound.
 */
#include "mining/itemsets/cpu/node.h"

#define MOST_CANDIDATES 8
#define MOST_WORDS 128

typedef struct SmallSearch {
    Worker *worker;
    const Miner *miner;
    Reporter *histogram; /* NULL if itemsets are listed */
    size_t words;

} SmallSearch;

typedef struct Class {
    uint32_t size;
    const uint64_t *const *bitmaps;
    const uint32_t *items;
    const uint32_t *counts;
} Class;

/* Reports the child that adds added[0], which the next `perfect` items follow. */
static inline void report(const SmallSearch *search, const Prefix *parent, const uint32_t *added,
                          uint32_t perfect, uint32_t count)
{
    if (search->histogram) {
        count_family(search->worker, search->histogram, parent->fixed + 1,
                     parent->perfect + perfect);
    } else {
        Prefix prefix = prefix_extend(parent, added, perfect);

        miner_report(search->worker, search->miner, &prefix, count, false);
    }
}

/* Reports all itemsets below `prefix`. `baskets` is NULL if the bitmaps have no others. */
static void search_class(const SmallSearch *search, const Prefix *prefix, const uint64_t *baskets,
                         const Class *class)
{
    const BitKernels *bits = search->worker->bits;
    uint32_t min_count = search->miner->query.pattern.min_count;
    _Alignas(CACHE_LINE) uint64_t own_baskets[MOST_WORDS];
    const uint64_t *bitmaps[MOST_CANDIDATES];
    uint32_t items[MOST_CANDIDATES];
    uint32_t counts[MOST_CANDIDATES];
    uint32_t added[MOST_CANDIDATES];

    report(search, prefix, class->items, 0, class->counts[0]);
    for (uint32_t child = 1; child < class->size; child++) {
        const uint64_t *own = baskets ? own_baskets : class->bitmaps[child];
        uint32_t count = class->counts[child];
        uint32_t perfect = 0;
        uint32_t size = 0;

        if (baskets)
            bits->mask(own_baskets, baskets, class->bitmaps[child], search->words);
        bits->count_shared(own, (BitmapRange){class->bitmaps, child, 0, search->words}, counts);
        added[0] = class->items[child];
        for (uint32_t i = 0; i < child; i++) {
            uint32_t shared = counts[i];

            added[1 + perfect] = items[size] = class->items[i];
            bitmaps[size] = class->bitmaps[i];
            counts[size] = shared;
            perfect += shared == count;
            size += (shared >= min_count) & (shared != count);
        }
        report(search, prefix, added, perfect, count);
        if (size == 0)
            continue;

        Prefix extended = prefix_extend(prefix, added, perfect);
        if (size == 1)
            report(search, &extended, items, 0, counts[0]);
        else
            search_class(search, &extended, own, &(Class){size, bitmaps, items, counts});
    }
    job_note_nodes(search->worker, class->size, (size_t) class->size * class->size);
    job_tick(search->worker, class->size * (search->words + 20));
}

bool search_if_small(Worker *worker, const Miner *miner, const Node *node)
{
    /* The root is left to the search, which may have to skip some of its children or yield. */
    if (!node->prefix.parent || node->candidate_count > MOST_CANDIDATES ||
        node->words > MOST_WORDS || miner_tests_closure(miner) || miner->query.bound ||
        miner->query.pattern.conflicts ||
        node->prefix.fixed + node->candidate_count > miner->query.pattern.max_length ||
        !plan_switch(worker->job, CHOICE_SMALL_NODES, true))
        return false;

    SmallSearch search = {worker, miner, miner->output ? NULL : &miner->reporters[worker->index],
                          node->words};
    search_class(&search, &node->prefix, node->baskets,
                 &(Class){node->candidate_count, node->bitmaps, node->items, node->counts});
    return true;
}
