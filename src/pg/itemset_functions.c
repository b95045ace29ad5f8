/* frequent_itemsets and apriori_gpu. */
#include "pg/itemset_functions.h"

#include "pg/baskets.h"

PG_FUNCTION_INFO_V1(pg_mine_frequent_itemsets);
PG_FUNCTION_INFO_V1(pg_mine_apriori_gpu);

void write_itemset(Worker *worker, void *call, const uint32_t *items, uint32_t length,
                   uint32_t count)
{
    Outbox *outbox = &((Call *)call)->outbox;
    Row row = row_begin(worker, outbox, length + 2);

    row_put_ids(&row, (IdSet){items, length});
    row_put(&row, count);
    row_end(worker, outbox, row);
}

void render_itemset(Results *results, Row *row, Datum *values, bool *nulls)
{
    RowIds items = row_take_ids(row);
    uint32_t count = row_take(row);

    values[0] = render_items(&results->buffers[0], results->labels, items);
    values[1] = Int32GetDatum((int32)items.count);
    values[2] = Int64GetDatum(count);
    values[3] = render_support(results, count);
    values[4] = Int64GetDatum(results->total);
}

static void mine_itemsets(Call *call, ItemsetMethod method)
{
    Thresholds thresholds = thresholds_from_arguments(call->fcinfo, false);
    BasketInput input;

    if (method == BY_APRIORI)
        call_warm_gpu(call);
    if (!read_baskets(call, &thresholds, &input))
        return;
    itemsets_mine(call->owner, &input.baskets, &thresholds.query, method,
                  (ItemsetSink){write_itemset, call, call->job.options.max_results});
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
    return run_miner(fcinfo, (MinerFunction){"frequent_itemsets", ITEMSET_COLUMNS,
                                             frequent_itemsets, render_itemset});
}

static void apriori_gpu(Call *call)
{
    mine_itemsets(call, BY_APRIORI);
}

Datum pg_mine_apriori_gpu(PG_FUNCTION_ARGS)
{
    return run_miner(fcinfo,
                     (MinerFunction){"apriori_gpu", ITEMSET_COLUMNS, apriori_gpu, render_itemset});
}
