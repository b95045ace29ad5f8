/* The entry points of the itemset engine, and its choice of device. */
#include "device/choice.h"
#include "mining/itemsets/miner.h"

/* What writing a row takes, which a GPU does not shorten. */
#define ROW_SECONDS 40e-9

typedef struct Mining {
    const ItemView *baskets;
    const PatternQuery *query;
    ItemsetMethod method;
    Sink sink;
    Census census;
} Mining;

/* A GPU always works on full-length bitmaps, while the CPU narrows a class to its own baskets. */
DevicePlan itemsets_device_plan(Job *job, const ItemView *baskets, const PatternQuery *query,
                                double sink_seconds, WorkFunction mine, void *argument)
{
    const CostProfile *costs = gpu_costs(&job->options);
    double words = (double)words_for(baskets->dataset->count);
    double bytes = 0;

    for (size_t item = 0; item < baskets->item_count; item++)
        bytes += baskets->item_counts[item] >= query->min_count ? words * sizeof(uint64_t) : 0;

    /* The bitmaps are built on the host first. */
    bool fits = bytes < (double)job_room(job_owner(job));
    return (DevicePlan){mine,
                        mine,
                        argument,
                        fits ? search_prospect(query, baskets->dataset->count) : GPU_LOSES,
                        bytes,
                        {[NODES] = costs->products.node + words * costs->products.node_word,
                         [CELLS] = costs->products.cell + words * costs->products.cell_word,
                         [RESULTS] = sink_seconds}};
}

static void search(Worker *owner, const ItemView *baskets, Miner *miner, ItemsetMethod method)
{
    Root root;

    job_name_algorithm(owner, method == BY_APRIORI ? "apriori" : "frontier expansion");
    miner->reporters = NEW_PER_WORKER(owner, Reporter);
    if (transposing_pays(miner, baskets)) {
        search_transposed(owner, miner, baskets);
        return;
    }
    if (!root_build(owner, miner, baskets, &root))
        return;
    if (miner_stops_at_child(miner, &root.trail, INT32_MAX, 1))
        for (uint32_t column = 0; column < root.column_count; column++)
            miner_report_leaf(owner, miner, &root.trail, root.items[column],
                              root.columns.item_counts[column]);
    else if (owner->job->device_count > 0 && levels_pay(owner->job, &root) &&
             (method != BY_APRIORI || forced_methods(owner->job)->apriori_counting == APRIORI_AUTO))
        search_levels_on_devices(owner, miner, &root);
    else if (method == BY_APRIORI)
        search_by_apriori(owner, miner, &root);
    else if (owner->job->device_count > 0)
        search_products_on_devices(owner, miner, &root);
    else
        search_on_cpu(owner, miner, &root);
}

void itemsets_search(Worker *owner, const ItemView *baskets, const ItemsetQuery *query, Sink sink)
{
    search(owner, baskets, &(Miner){*query, top_k_create(owner, 0, NULL, sink)},
           BY_FRONTIER_EXPANSION);
}

static void mine(Worker *owner, void *argument)
{
    Mining *mining = argument;
    const PatternQuery *query = mining->query;
    TopK *top = top_k_create(owner, query->top_k, pattern_tie_order, mining->sink);
    Miner miner = {{.pattern = *query, .bound = top_k_bound(top)}, mining->sink.take ? top : NULL};

    /* Levels would have to list every frequent itemset to find the closed, maximal or best. */
    bool by_levels =
        mining->method == BY_APRIORI && query->target == TARGET_ALL && query->top_k == 0;

    search(owner, mining->baskets, &miner, by_levels ? BY_APRIORI : BY_FRONTIER_EXPANSION);
    if (miner.output)
        top_k_finish(owner, top);
    else
        mining->census = miner_census(owner, &miner);
}

static void mine_on_best_device(Worker *owner, Mining *mining)
{
    DevicePlan plan =
        itemsets_device_plan(owner->job, mining->baskets, mining->query, ROW_SECONDS, mine, mining);

    if (mining->method == BY_APRIORI)
        plan.prospect = GPU_PREFERRED;
    run_on_best_device(owner, plan);
}

void itemsets_mine(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                   ItemsetMethod method, Sink sink)
{
    mine_on_best_device(owner, &(Mining){baskets, query, method, sink, {0}});
}

Census itemsets_count(Worker *owner, const ItemView *baskets, const PatternQuery *query)
{
    Mining mining = {.baskets = baskets, .query = query};

    mine_on_best_device(owner, &mining);
    return mining.census;
}
