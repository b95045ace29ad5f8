/* Forecasts the time from the number of pairs, and chooses the device. */
#include "device/choice.h"
#include "mining/common/plan.h"
#include "mining/related/ranking.h"

#define SAMPLED_BASKETS 4096

/* The length of the basket that the average entry lies in. */
static double typical_length(const Dataset *dataset)
{
    double lengths = 1;
    double squares = 1;

    for (size_t i = 0; i < dataset->count; i += dataset->count / SAMPLED_BASKETS + 1) {
        double length = dataset_list(dataset, i).length;

        lengths += length;
        squares += length * length;
    }
    return squares / lengths;
}

void related_mine(Worker *owner, const ItemView *baskets, const RelatedQuery *query, Sink sink)
{
    const Job *job = owner->job;
    const Dataset *dataset = baskets->dataset;
    const CostProfile *costs = gpu_costs(&job->options);
    RelatedSearch search = {baskets, *baskets, query, sink};

    if (query->for_items)
        search.ranked = view_restrict(owner, baskets, *query->for_items, *query->for_items);

    double occurrences = (double)view_count_sum(&search.ranked);
    double pairs = occurrences * typical_length(dataset);
    double bytes = (double)(dataset_entries(dataset) * dataset->columns[ITEM_COLUMN].width);
    Forecast forecast = forecast_device(
        &job->options,
        (occurrences * RELATED_BASKET_SECONDS + pairs * RELATED_PAIR_SECONDS) / job->threads,
        costs->search + 2 * bytes * costs->upload_byte + pairs * costs->related.pair);
    run_on_best_device(
        owner, (DevicePlan){related_on_cpu, related_on_devices, &search, forecast.prospect});
}
