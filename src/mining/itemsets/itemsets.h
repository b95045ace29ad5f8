/*
 * Frequent itemsets. The baskets are the lists of a view, which must be sets. Queries and findings
 * speak of the view's items, and a finding has them in ascending order.
 */
#pragma once

#include "dataset/view.h"
#include "mining/common/pattern.h"

typedef struct ItemsetQuery {
    PatternQuery pattern;
    /* If set, the search may skip the itemsets whose pattern_score is below its floor. */
    const TopK *bound;
    /* If set, it may skip those whose count times their length is below what this returns. */
    uint64_t (*least_area)(const void *context);
    const void *area_context;
    bool is_transposed; /* the items stand for baskets already */
} ItemsetQuery;

typedef enum ItemsetMethod {
    BY_FRONTIER_EXPANSION,
    BY_APRIORI,
} ItemsetMethod;

/*
 * Stands for `times` families of itemsets. A family has `fixed` items and any subset of `optional`
 * more, so that a histogram of 10^12 itemsets can be a single entry.
 */
typedef struct HistogramEntry {
    uint32_t fixed;
    uint32_t optional;
    uint64_t times;
} HistogramEntry;

typedef VECTOR(HistogramEntry) Histogram;

void itemsets_mine(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                   ItemsetMethod method, Sink sink);

/* The families may reach beyond the query's lengths; the caller leaves those members out. */
Histogram itemsets_count(Worker *owner, const ItemView *baskets, const PatternQuery *query);

/*
 * For miners that build on itemsets. They run this plan with run_on_best_device, so that they can
 * start their own state anew with each attempt. The search uses the job's GPUs if they are open.
 * `sink_seconds` is about what their sink takes for an itemset.
 */
DevicePlan itemsets_device_plan(Job *job, const ItemView *baskets, const PatternQuery *query,
                                double sink_seconds, WorkFunction mine, void *argument);
void itemsets_search(Worker *owner, const ItemView *baskets, const ItemsetQuery *query, Sink sink);
