/*
 * Chooses how itemsets are searched.
 *
 * On the CPU a node is bitmaps if its baskets are dense, and else occurrence lists. Closed sets of
 * a few long baskets come from the transposed matrix. A GPU multiplies bit matrices if the table is
 * long and dense, and else searches by levels. Apriori runs only where it was asked for.
 */
#include "mining/itemsets/miner.h"
#include "runtime/threads.h"

#define PRODUCTS_FROM_DENSITY 0.05

/* A transposed search needs so many times as many items as baskets. */
#define ITEMS_PER_BASKET 4

/* It visits sets of too few baskets in vain. So many for each occurrence are tolerated. */
#define WASTED_SETS_PER_OCCURRENCE 16

/* Under a top k, a sparse root this wide soon loses most columns, which lists then never visit. */
#define SHRINKING_FROM_COLUMNS 256

/* Bitmaps meet every pair of columns, and lists only the pairs that some basket has. */
Representation choose_representation(Worker *worker, size_t baskets, size_t columns,
                                     uint64_t occurrences)
{
    static const double words_at_once[] = {
        [SIMD_PORTABLE] = 0.3, [SIMD_AVX2] = 1, [SIMD_AVX512] = 3};
    double pair_cost = (double)words_for(baskets) / words_at_once[worker->bits->level] + 3;
    double length = (double)occurrences / (double)baskets;
    double as_bitmaps = (double)columns * (double)columns * pair_cost;
    double as_lists =
        LIST_PAIR_COST * (double)occurrences * (length + 8) + LIST_COLUMN_COST * (double)columns;

    return plan_forced(worker->job, CHOICE_REPRESENTATION)
               ?: (as_bitmaps < as_lists ? BITMAPS : LISTS);
}

/* Forced choices imply one of the GPU's two searches. Otherwise the table's shape decides. */
static bool prefers_levels(const Job *job, const Root *root)
{
    if (plan_forced(job, CHOICE_ITEMSETS) >= ITEMSETS_BY_LEVELS)
        return plan_forced(job, CHOICE_ITEMSETS) == ITEMSETS_BY_LEVELS;
    if (plan_forced(job, CHOICE_REPRESENTATION))
        return plan_forced(job, CHOICE_REPRESENTATION) == LISTS;
    return !plan_forced(job, CHOICE_GPU_KERNEL) && !root->prunes_on_host &&
           (words_for(root->basket_count) < PRODUCTS_FROM_WORDS ||
            root_density(root) < PRODUCTS_FROM_DENSITY);
}

static ItemsetRoute gpu_route(const Job *job, const Root *root)
{
    return prefers_levels(job, root) && levels_fit(job, root) ? ITEMSETS_BY_LEVELS
                                                              : ITEMSETS_BY_PRODUCTS;
}

ItemsetRoute choose_gpu_route(Job *job, const Root *root)
{
    return plan_record(job, CHOICE_ITEMSETS, gpu_route(job, root));
}

/* Whether the baskets are so few and so long that their closed sets are quicker to search. */
static bool should_transpose(const Job *job, const ItemsetQuery *query, const Root *root)
{
    const PatternQuery *pattern = &query->pattern;
    size_t baskets = root->basket_count;
    double sets = 1;
    double wasted = 0;

    /* A top k and these filters prune only a search of the items. */
    if (pattern->target != TARGET_CLOSED || query->is_transposed || query->bound ||
        pattern->containing.count > 0 || pattern->containing_any.count > 0 ||
        pattern->max_length != UINT32_MAX)
        return false;
    if (plan_forced(job, CHOICE_ITEMSETS))
        return plan_forced(job, CHOICE_ITEMSETS) == ITEMSETS_TRANSPOSED;
    if (root->column_count < ITEMS_PER_BASKET * baskets)
        return false;
    for (size_t size = 1; size < pattern->min_count; size++) {
        sets *= (double)(baskets - size + 1) / (double)size;
        wasted += sets;
    }
    return wasted <= WASTED_SETS_PER_OCCURRENCE * (double)root->occurrences &&
           baskets * words_for(root->column_count) <= root->occurrences;
}

static ItemsetRoute best_route(Worker *owner, const Miner *miner, const Root *root,
                               ItemsetMethod method)
{
    const Job *job = owner->job;
    int forced = plan_forced(job, CHOICE_ITEMSETS);
    bool has_gpus = job->device_count > 0;

    /* Levels are Apriori's own order, and find the candidates in the baskets themselves. */
    if (method == BY_APRIORI &&
        (!has_gpus || forced == ITEMSETS_BY_APRIORI || plan_forced(job, CHOICE_APRIORI_COUNTING) ||
         gpu_route(job, root) != ITEMSETS_BY_LEVELS))
        return ITEMSETS_BY_APRIORI;
    if (should_transpose(job, &miner->query, root))
        return ITEMSETS_TRANSPOSED;
    if (has_gpus)
        return gpu_route(job, root);
    if (forced == ITEMSETS_FROM_BITMAPS || forced == ITEMSETS_FROM_LISTS)
        return forced;
    if (miner->query.bound && root->column_count > SHRINKING_FROM_COLUMNS &&
        root_density(root) < 1.0 / WORD_BITS && !plan_forced(job, CHOICE_REPRESENTATION))
        return ITEMSETS_FROM_LISTS;
    return (ItemsetRoute)choose_representation(owner, root->basket_count, root->column_count,
                                               root->occurrences);
}

ItemsetRoute choose_itemset_plan(Worker *owner, const Miner *miner, const Root *root,
                                 ItemsetMethod method)
{
    return plan_record(owner->job, CHOICE_ITEMSETS, best_route(owner, miner, root, method));
}

/* Where the CPU would take longer just to write the root's lists, no trial is needed. */
static bool lists_cost_more_than_upload(Job *job, const Root *root, double upload_bytes)
{
    const CostProfile *costs = gpu_costs(&job->options);

    return choose_representation(job_owner(job), root->basket_count, root->column_count,
                                 root->occurrences) == LISTS &&
           forecast_device(&job->options,
                           (double)root->occurrences * LISTING_SECONDS / threads_granted(job),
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
    Root root = {*baskets, dataset->count, .prunes_on_host = query->limits_overlap};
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
    } else if (gpu_route(job, &root) == ITEMSETS_BY_LEVELS) {
        plan.effort_seconds[NODES] = costs->levels.node + query->min_count * costs->levels.basket;
        if (query->max_length > 1 && lists_cost_more_than_upload(job, &root, plan.upload_bytes))
            plan.prospect = GPU_PREFERRED;
    } else {
        plan.effort_seconds[NODES] = costs->products.node + words * costs->products.node_word;
        plan.effort_seconds[CELLS] = costs->products.cell + words * costs->products.cell_word;
    }
    return plan;
}
