/* The entry points of the itemset engine, and its choice of device. */
#include "device/choice.h"
#include "mining/itemsets/node.h"

/* What writing a row takes, which a GPU does not shorten. */
#define ROW_SECONDS 40e-9

#define LISTED_OCCURRENCE_SECONDS 25e-9

typedef struct Mining {
    const ItemView *baskets;
    const PatternQuery *query;
    ItemsetMethod method;
    Sink sink;
    Census census;
} Mining;

/* Where the CPU would take longer just to write the root's lists, no trial is needed. */
static bool lists_cost_more_than_upload(Job *job, const Root *root, double upload_bytes)
{
    const CostProfile *costs = gpu_costs(&job->options);

    return !bitmaps_pay(job_owner(job), root->basket_count, root->column_count,
                        root->occurrences) &&
           forecast_device(&job->options,
                           (double)root->occurrences * LISTED_OCCURRENCE_SECONDS / job->threads,
                           costs->search + 3 * upload_bytes * costs->upload_byte)
                   .prospect == GPU_PREFERRED;
}

/* Prices the search that a GPU would take for all baskets. */
DevicePlan itemsets_device_plan(Job *job, const ItemView *baskets, const PatternQuery *query,
                                double sink_seconds, WorkFunction mine, void *argument)
{
    const CostProfile *costs = gpu_costs(&job->options);
    const Dataset *dataset = baskets->dataset;
    double words = (double)words_for(dataset->count);
    Root root = {*baskets, dataset->count};
    DevicePlan plan = {mine,
                       mine,
                       argument,
                       GPU_MAY_WIN,
                       (double)(dataset_entries(dataset) * dataset->columns[ITEM_COLUMN].width +
                                dataset->count * dataset->starts.width),
                       {[RESULTS] = sink_seconds},
                       .has_leaner_way = true};

    for (size_t item = 0; item < baskets->item_count; item++) {
        bool is_column = baskets->item_counts[item] >= query->min_count;

        root.column_count += is_column;
        root.occurrences += is_column ? baskets->item_counts[item] : 0;
    }
    if (root.column_count == 0) {
        plan.prospect = GPU_LOSES;
    } else if (levels_pay(job, &root)) {
        plan.effort_seconds[NODES] = costs->levels.node + query->min_count * costs->levels.basket;
        if (query->max_length > 1 && lists_cost_more_than_upload(job, &root, plan.upload_bytes))
            plan.prospect = GPU_PREFERRED;
    } else {
        plan.effort_seconds[NODES] = costs->products.node + words * costs->products.node_word;
        plan.effort_seconds[CELLS] = costs->products.cell + words * costs->products.cell_word;
    }
    return plan;
}

static void search_on_gpus(Worker *owner, const Miner *miner, const Root *root)
{
    if (levels_pay(owner->job, root))
        search_levels_on_devices(owner, miner, root);
    else
        search_products_on_devices(owner, miner, root);
}

static void search_root(Worker *owner, const Miner *miner, Root *root, ItemsetMethod method)
{
    const Job *job = owner->job;
    bool has_gpus = job->device_count > 0;

    /* Levels are Apriori's own order, and find the candidates in the baskets themselves. */
    if (method == BY_APRIORI &&
        !(has_gpus && forced_methods(job)->apriori_counting == APRIORI_AUTO &&
          levels_pay(job, root))) {
        search_by_apriori(owner, miner, root);
        return;
    }
    if (!has_gpus)
        search_on_cpu(owner, miner, root);
    if (root->first_child == root->column_count)
        return;
    if (!has_gpus)
        continue_on_gpu(owner);
    search_on_gpus(owner, miner, root);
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
    else
        search_root(owner, miner, &root, method);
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
