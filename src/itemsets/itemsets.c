/* The entry points of the itemset engine, and its choice of device. */
#include "device/choice.h"
#include "itemsets/miner.h"

/*
 * A GPU always works on full-length bitmaps, while the CPU narrows a class to its own baskets. What
 * the host does for a batch is mostly serial. These seconds are from an H100.
 */
#define GPU_NODE_SECONDS 65e-9
#define GPU_NODE_WORD_SECONDS 4e-12
#define GPU_CELL_SECONDS 0.2e-9
#define GPU_CELL_WORD_SECONDS 0.04e-12
#define ROW_SECONDS 40e-9

typedef struct Mining {
    const Baskets *baskets;
    const PatternQuery *query;
    ItemsetMethod method;
    ItemsetSink sink;
    Census census;
} Mining;

DevicePlan itemsets_device_plan(const Baskets *baskets, const PatternQuery *query,
                                double sink_seconds, WorkFunction mine, void *argument)
{
    double words = (double)words_for(baskets->count);
    double bytes = 0;

    for (size_t item = 0; item < baskets->item_count; item++)
        bytes += baskets->item_counts[item] >= query->min_count ? words * sizeof(uint64_t) : 0;
    return (DevicePlan){mine,
                        mine,
                        argument,
                        search_prospect(query, baskets->count),
                        bytes / UPLOAD_BYTES_PER_SECOND,
                        {[NODES] = GPU_NODE_SECONDS + words * GPU_NODE_WORD_SECONDS,
                         [CELLS] = GPU_CELL_SECONDS + words * GPU_CELL_WORD_SECONDS,
                         [RESULTS] = sink_seconds}};
}

static void search(Worker *owner, const Baskets *baskets, Miner *miner, ItemsetMethod method)
{
    Root root;

    job_name_algorithm(owner, method == BY_APRIORI ? "apriori" : "frontier expansion");
    miner->reporters = NEW_PER_WORKER(owner, Reporter);
    if (!root_build(owner, miner, baskets, &root))
        return;
    if (miner_stops_at_child(miner, &root.trail, INT32_MAX, 1))
        for (uint32_t column = 0; column < root.column_count; column++)
            miner_report_leaf(owner, miner, &root.trail, root.items[column], root.counts[column]);
    else if (method == BY_APRIORI)
        search_by_levels(owner, miner, &root);
    else if (owner->job->device_count > 0)
        search_on_devices(owner, miner, &root);
    else
        search_on_cpu(owner, miner, &root);
}

void itemsets_search(Worker *owner, const Baskets *baskets, const ItemsetQuery *query,
                     ItemsetSink sink)
{
    search(owner, baskets, &(Miner){.query = *query, .sink = sink}, BY_FRONTIER_EXPANSION);
}

static void mine(Worker *owner, void *argument)
{
    Mining *mining = argument;
    const PatternQuery *query = mining->query;
    TopK *top = query->top_k > 0 ? top_k_create(owner, query->top_k) : NULL;
    Miner miner = {.query = {.pattern = *query, .bound = top}, .sink = mining->sink, .top = top};

    /* Levels would have to list every frequent itemset to find the closed, maximal or best. */
    bool by_levels = mining->method == BY_APRIORI && query->target == TARGET_ALL && !top;

    search(owner, mining->baskets, &miner, by_levels ? BY_APRIORI : BY_FRONTIER_EXPANSION);
    if (!mining->sink.emit)
        mining->census = miner_census(owner, &miner);
    if (!top)
        return;
    top_k_finish(owner, top);
    for (size_t i = 0; i < top->count; i++)
        mining->sink.emit(owner, mining->sink.context, top->heap[i]->words,
                          (uint32_t)top->heap[i]->length, score_count(top->heap[i]->score));
}

static void mine_on_best_device(Worker *owner, Mining *mining)
{
    DevicePlan plan =
        itemsets_device_plan(mining->baskets, mining->query, ROW_SECONDS, mine, mining);

    if (mining->method == BY_APRIORI)
        plan.prospect = GPU_PREFERRED;
    run_on_best_device(owner, plan);
}

void itemsets_mine(Worker *owner, const Baskets *baskets, const PatternQuery *query,
                   ItemsetMethod method, ItemsetSink sink)
{
    mine_on_best_device(owner, &(Mining){baskets, query, method, sink, {0}});
}

Census itemsets_count(Worker *owner, const Baskets *baskets, const PatternQuery *query)
{
    Mining mining = {.baskets = baskets, .query = query};

    mine_on_best_device(owner, &mining);
    return mining.census;
}
