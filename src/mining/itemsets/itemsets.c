/* The entry points of the itemset engine, and its choice of device. */
#include "mining/itemsets/node.h"

typedef struct Mining {
    const ItemView *baskets;
    const PatternQuery *query;
    ItemsetMethod method;
    Sink sink;
    Census census;
} Mining;

static void follow_route(Worker *owner, const Miner *miner, Root *root, ItemsetRoute route)
{
    if (route == ITEMSETS_FROM_BITMAPS || route == ITEMSETS_FROM_LISTS) {
        search_on_cpu(owner, miner, root, (Representation)route);
        if (root->first_child == root->column_count)
            return;
        /* The search has yielded, and leaves the root's other children to the GPUs. */
        continue_on_gpu(owner);
        route = choose_gpu_route(owner->job, root);
    }
    if (route == ITEMSETS_BY_APRIORI)
        search_by_apriori(owner, miner, root);
    else if (route == ITEMSETS_BY_LEVELS)
        search_levels_on_devices(owner, miner, root);
    else
        search_products_on_devices(owner, miner, root);
}

static void search(Worker *owner, const ItemView *baskets, Miner *miner, ItemsetMethod method)
{
    Root root;

    job_name_algorithm(owner, method == BY_APRIORI ? "apriori" : "frontier expansion");
    miner->reporters = NEW_PER_WORKER(owner, Reporter);
    if (!root_build(owner, miner, baskets, &root))
        return;

    ItemsetRoute route = choose_itemset_plan(owner, miner, &root, method);
    if (route == ITEMSETS_TRANSPOSED) {
        search_transposed(owner, miner, baskets);
        return;
    }
    miner_report(owner, miner, &root.trail, root.basket_count, root.column_count > 0);
    if (root.first_child == root.column_count)
        return;
    if (miner_stops_at_child(miner, &root.trail, INT32_MAX, 1))
        for (uint32_t column = 0; column < root.column_count; column++)
            miner_report_leaf(owner, miner, &root.trail, root.items[column],
                              root.columns.item_counts[column]);
    else
        follow_route(owner, miner, &root, route);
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
