/* frequent_itemsets, frequent_itemsets_by and apriori_gpu. */
#include "pg/input/search.h"

#include "mining/itemsets/itemsets.h"
#include "pg/output/renderers.h"

static void mine_itemsets(Call *call, ItemsetMethod method)
{
    Thresholds thresholds = thresholds_from_arguments(call->arguments);
    Items items;

    if (method == BY_APRIORI)
        gpu_warm_up(&call->job.options);
    if (!read_frequent_baskets(call, &thresholds, &items))
        return;
    search_for_itemsets(&items, &thresholds, method);
    if (method == BY_APRIORI && call->job.options.device == DEVICE_AUTO && !call->job.used_gpu &&
        !counting_shards(call))
        ereport(NOTICE, errmsg("apriori_gpu ran on the CPU, as no GPU could be used"),
                errhint("See mine_devices(). Setting pg_mine.device to cpu silences this."));
}

static void frequent_itemsets(Call *call)
{
    mine_itemsets(call, BY_FRONTIER_EXPANSION);
}

DEFINE_MINER(frequent_itemsets, itemset_columns, frequent_itemsets)
DEFINE_MINER(frequent_itemsets_by, itemset_columns, frequent_itemsets)

static void apriori_gpu(Call *call)
{
    mine_itemsets(call, BY_APRIORI);
}

DEFINE_MINER(apriori_gpu, itemset_columns, apriori_gpu)
