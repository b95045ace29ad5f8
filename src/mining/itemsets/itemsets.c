/* The entry points of the itemset engine, and its choice of device. */
#include "mining/itemsets/cpu/node.h"
#include "mining/itemsets/miner.h"
#include "mining/itemsets/support.h"

typedef struct Mining {
    const ItemView *baskets;
    const PatternQuery *query;
    ItemsetMethod method;
    Sink sink;
    Histogram histogram;
} Mining;

/* Searches below the root. */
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

/* Builds the root, reports its own results, and follows the plan from there. */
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
    if (!lacks_any(&miner->query.pattern, miner->query.pattern.containing))
        miner_report(owner, miner, &root.prefix, root.basket_count, root.column_count > 0);
    if (root.first_child == root.column_count)
        return;
    if (miner_stops_at_child(miner, &root.prefix, INT32_MAX, 1))
        for (uint32_t column = root.first_child; column < root.column_count; column++)
            miner_report_leaf(owner, miner, &root.prefix, root.items[column],
                              root.columns.item_counts[column]);
    else
        follow_route(owner, miner, &root, route);
}

void itemsets_search(Worker *owner, const ItemView *baskets, const ItemsetQuery *query, Sink sink)
{
    search(owner, baskets, &(Miner){*query, top_k_create(owner, 0, NULL, sink)},
           BY_FRONTIER_EXPANSION);
}

/* One attempt, on whichever devices the job has open. */
static void mine(Worker *owner, void *argument)
{
    Mining *mining = argument;
    const PatternQuery *query = mining->query;
    TopK *top = top_k_create(owner, query->top_k, pattern_tie_order, mining->sink);
    Miner miner = {{.pattern = *query, .bound = top_k_bound(top)},
                   mining->sink.take || mining->sink.kept ? top : NULL};

    /* Levels would have to list every frequent itemset to find the closed, maximal or best, or
     * those that pass a filter on pairs or alternatives. */
    bool by_levels = mining->method == BY_APRIORI && query->target == TARGET_ALL &&
                     query->top_k == 0 && query->containing_any.count == 0 && !query->conflicts;

    search(owner, mining->baskets, &miner, by_levels ? BY_APRIORI : BY_FRONTIER_EXPANSION);
    if (miner.output)
        top_k_finish(owner, top);
    else
        mining->histogram = miner_histogram(owner, &miner);
}

static void mine_on_best_device(Worker *owner, Mining *mining)
{
    DevicePlan plan =
        itemsets_device_plan(owner->job, mining->baskets, mining->query, ROW_SECONDS, mine, mining);

    if (mining->method == BY_APRIORI)
        plan.prospect = GPU_PREFERRED;
    run_on_best_device(owner, plan);
}

static void mine_pass(Worker *owner, const void *context, const PatternQuery *query, Sink sink)
{
    const Mining *whole = context;

    mine_on_best_device(owner, &(Mining){whole->baskets, query, whole->method, sink});
}

void itemsets_mine(Worker *owner, const ItemView *baskets, const PatternQuery *query,
                   ItemsetMethod method, Sink sink)
{
    mine_different(owner, query, sink, itemset_lister(baskets), mine_pass,
                   &(Mining){baskets, .method = method});
}

Histogram itemsets_count(Worker *owner, const ItemView *baskets, const PatternQuery *query)
{
    Mining mining = {.baskets = baskets, .query = query};

    mine_on_best_device(owner, &mining);
    return mining.histogram;
}
