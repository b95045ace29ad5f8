/* Frequent itemsets of baskets. */
#ifndef PG_MINE_ITEMSETS_H
#define PG_MINE_ITEMSETS_H

#include "base/id_list.h"
#include "base/pattern.h"
#include "base/top_k.h"
#include "base/vector.h"
#include "device/choice.h"

/*
 * Baskets hold the reader's ids, each at most once. Queries and results speak of items, which are
 * numbered in item order; only ids that can matter have one.
 */
typedef struct Baskets {
    size_t count;
    IdList *const *lists;
    size_t id_count;
    const uint32_t *item_of_id; /* NO_ID for rare and excluded ids */
    size_t item_count;
    const uint32_t *item_counts;
} Baskets;

/* Called on any thread, with the items in ascending order. */
typedef void (*ItemsetFunction)(Worker *worker, void *context, const uint32_t *items,
                                uint32_t length, uint32_t count);

typedef struct ItemsetSink {
    ItemsetFunction emit;
    void *context;
    /* Past this many itemsets the sink would fail, so the search may fail early. 0 is none. */
    uint64_t capacity;
} ItemsetSink;

typedef struct ItemsetQuery {
    PatternQuery pattern;
    /* If not empty, the search may skip the itemsets that have none of these. */
    IdSet any_of;
    /* If set, the search may skip the itemsets whose pattern_score is below its floor. */
    const TopK *bound;
} ItemsetQuery;

typedef enum ItemsetMethod {
    BY_FRONTIER_EXPANSION,
    BY_APRIORI,
} ItemsetMethod;

/*
 * Stands for `times` families of itemsets. A family has `fixed` items and any subset of `optional`
 * more, so that a census of 10^12 itemsets can be a single entry.
 */
typedef struct CensusEntry {
    uint32_t fixed;
    uint32_t optional;
    uint64_t times;
} CensusEntry;

typedef VECTOR(CensusEntry) Census;

void itemsets_mine(Worker *owner, const Baskets *baskets, const PatternQuery *query,
                   ItemsetMethod method, ItemsetSink sink);

/* The families may reach beyond the query's lengths; the caller leaves those members out. */
Census itemsets_count(Worker *owner, const Baskets *baskets, const PatternQuery *query);

/*
 * For miners that build on itemsets. They run this plan with run_on_best_device, so that they can
 * start their own state anew with each attempt. The search uses the job's GPUs if they are open.
 * `sink_seconds` is about what their sink takes for an itemset.
 */
DevicePlan itemsets_device_plan(const Baskets *baskets, const PatternQuery *query,
                                double sink_seconds, WorkFunction mine, void *argument);
void itemsets_search(Worker *owner, const Baskets *baskets, const ItemsetQuery *query,
                     ItemsetSink sink);

#endif
