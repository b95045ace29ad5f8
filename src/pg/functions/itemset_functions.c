/* frequent_itemsets, frequent_itemsets_by and apriori_gpu. */
#include "pg/input/baskets.h"
#include "pg/input/parts.h"

#include "mining/itemsets/itemsets.h"
#include "pg/output/renderers.h"

static const Parameter *const parameters[] = {BASKET_PARAMETERS, THRESHOLD_PARAMETERS,
                                              &top_k_parameter,  &target_parameter,
                                              GROUP_PARAMETERS,  NULL};

static void mine_part(Worker *owner, const Part *part, const void *method)
{
    itemsets_mine(owner, &part->view, &part->query, *(const ItemsetMethod *)method, part->sink);
}

static void mine_itemsets(Call *call, ItemsetMethod method)
{
    Thresholds thresholds = thresholds_from_arguments(call->arguments);
    Input input;
    Items items;

    if (method == BY_APRIORI)
        call_warm_gpu(call);
    if (!read_frequent_baskets(call, &thresholds, &input, &items))
        return;
    if (input.gathering) {
        counted_itemsets_mine(call->owner, count_on_shards(&input, &items.view), &thresholds.query,
                              call_sink(call));
        return;
    }
    mine_parts(&input, &items, &thresholds, mine_part, &method);
    if (method == BY_APRIORI && call->job.options.device == DEVICE_AUTO && !call->job.used_gpu)
        ereport(NOTICE, errmsg("apriori_gpu ran on the CPU, as no GPU could be used"),
                errhint("See mine_devices(). Setting pg_mine.device to cpu silences this."));
}

static void frequent_itemsets(Call *call)
{
    mine_itemsets(call, BY_FRONTIER_EXPANSION);
}

DEFINE_MINER(frequent_itemsets, parameters, itemset_columns, frequent_itemsets)
DEFINE_MINER(frequent_itemsets_by, parameters, itemset_columns, frequent_itemsets)

static void apriori_gpu(Call *call)
{
    mine_itemsets(call, BY_APRIORI);
}

DEFINE_MINER(apriori_gpu, parameters, itemset_columns, apriori_gpu)
