/* frequent_itemsets and apriori_gpu. */
#include "pg/input/baskets.h"

#include "mining/itemsets/itemsets.h"
#include "pg/output/renderers.h"

PG_FUNCTION_INFO_V1(pg_mine_frequent_itemsets);
PG_FUNCTION_INFO_V1(pg_mine_apriori_gpu);

static const Parameter *const parameters[] = {BASKET_PARAMETERS, THRESHOLD_PARAMETERS,
                                              &top_k_parameter, &target_parameter, NULL};

static void mine_itemsets(Call *call, ItemsetMethod method)
{
    Thresholds thresholds = thresholds_from_arguments(call->arguments, false);
    Input input;
    Items items;

    if (method == BY_APRIORI)
        call_warm_gpu(call);
    if (!read_frequent_baskets(call, &thresholds, &input, &items))
        return;
    itemsets_mine(call->owner, &items.view, &thresholds.query, method, call_sink(call));
    if (method == BY_APRIORI && call->job.options.device == DEVICE_AUTO && !call->job.used_gpu)
        ereport(NOTICE, errmsg("apriori_gpu ran on the CPU, as no GPU could be used"),
                errhint("See mine_devices(). Setting pg_mine.device to cpu silences this."));
}

static void frequent_itemsets(Call *call)
{
    mine_itemsets(call, BY_FRONTIER_EXPANSION);
}

Datum pg_mine_frequent_itemsets(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo, &(MinerFunction){"frequent_itemsets", parameters, itemset_columns,
                                              frequent_itemsets});
}

static void apriori_gpu(Call *call)
{
    mine_itemsets(call, BY_APRIORI);
}

Datum pg_mine_apriori_gpu(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo,
                     &(MinerFunction){"apriori_gpu", parameters, itemset_columns, apriori_gpu});
}
