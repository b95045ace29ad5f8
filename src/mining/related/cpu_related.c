/*
 * One item at a time, a thread tallies all ids in that item's baskets, and keeps the best in a
 * heap. So no pair outlasts its item, and memory grows with the items and k alone.
 *
 * If tea is in the baskets {tea, jam}, {tea, jam, bun} and {tea, bun, egg}, its tally is jam: 2,
 * bun: 2 and egg: 1. Each count becomes a score, and only the k best stay.
 */
#include "mining/related/ranking.h"

#include "runtime/threads.h"

#define PREFETCH_BASKETS 8

/* A sweep of all ids is faster than a second walk of the baskets from this share of them on. */
#define IDS_PER_WALKED_ENTRY 4

typedef struct RelatedScratch {
    _Alignas(CACHE_LINE) uint32_t *tally; /* by id; zero between items */
    Ranking ranking;
} RelatedScratch;

typedef struct CpuSearch {
    RelatedSearch common;
    InvertedIndex tids;
    float *inverse_divisors; /* by id; 0 for one that is no item */
    RelatedScratch *scratch; /* per worker */
} CpuSearch;

/* Offers the id if it may be among the best, and clears its tally. */
static inline void take_id(Worker *worker, const CpuSearch *search, RelatedScratch *scratch,
                           uint32_t id)
{
    uint32_t count = scratch->tally[id];
    float factor = search->common.query->rank_by == RELATED_BY_COSINE ? (float)count : 1;

    scratch->tally[id] = 0;
    if (RARELY((factor * (float)count * search->inverse_divisors[id] > scratch->ranking.floor) &
               (count >= search->common.query->min_count)))
        ranking_offer(worker, &search->common, &scratch->ranking, id, count);
}

/* Returns how many entries the baskets have. */
static size_t tally_baskets(Worker *worker, const Dataset *dataset, IdSpan baskets,
                            uint32_t *restrict tally)
{
    size_t entries = 0;

    for (uint32_t at = 0; at < baskets.count; at++) {
        IdList list = dataset_list(dataset, baskets.ids[at]);

        if (at + 2 * PREFETCH_BASKETS < baskets.count) {
            __builtin_prefetch(
                column_from(dataset->starts, baskets.ids[at + 2 * PREFETCH_BASKETS]).data);
            __builtin_prefetch(dataset_list(dataset, baskets.ids[at + PREFETCH_BASKETS]).ids);
        }
#pragma GCC unroll 4
        for (uint32_t i = 0; i < list.length; i++)
            tally[list_id(list, i)]++;
        entries += list.length;
        job_tick(worker, list.length + 10);
    }
    return entries;
}

static void rank_partners(Worker *worker, void *argument, size_t index, size_t end)
{
    const CpuSearch *search = argument;
    const Dataset *dataset = search->common.baskets->dataset;
    RelatedScratch *scratch = &search->scratch[worker->index];
    uint32_t id_count = (uint32_t)dataset->id_count;

    if (!scratch->tally)
        scratch->tally = NEW_ZEROED(worker, uint32_t, id_count);
    for (; index < end; index++) {
        uint32_t item = search->common.ranked.item_of_id[index];

        if (item == NO_ID)
            continue;

        IdSpan baskets = lists_holding(&search->tids, item);
        bool sweeps =
            IDS_PER_WALKED_ENTRY * tally_baskets(worker, dataset, baskets, scratch->tally) >=
            id_count;
        scratch->tally[index] = 0;
        for (uint32_t id = 0; sweeps && id < id_count; id++)
            take_id(worker, search, scratch, id);
        for (uint32_t at = 0; !sweeps && at < baskets.count; at++) {
            IdList list = dataset_list(dataset, baskets.ids[at]);

            for (uint32_t i = 0; i < list.length; i++)
                take_id(worker, search, scratch, list_id(list, i));
        }
        job_tick(worker, sweeps ? id_count : 10 * (size_t)baskets.count);
        ranking_report(worker, &search->common, &scratch->ranking, item);
    }
    job_step_done(worker->job);
}

void related_on_cpu(Worker *owner, void *argument)
{
    const RelatedSearch *common = argument;
    const ItemView *baskets = common->baskets;
    size_t id_count = baskets->dataset->id_count;
    size_t grain = divide_up(id_count, 256 * (size_t)owner->job->threads);
    CpuSearch search = {*common, view_invert(owner, &common->ranked),
                        NEW_ZEROED(owner, float, id_count), NEW_PER_WORKER(owner, RelatedScratch)};

    for (size_t id = 0; id < id_count; id++)
        if (baskets->item_of_id[id] != NO_ID && baskets->dataset->id_counts[id] > 0)
            search.inverse_divisors[id] = common->query->rank_by == RELATED_BY_COUNT
                                              ? 1
                                              : 1 / (float)baskets->dataset->id_counts[id];
    job_name_algorithm(owner, "tallies by item");
    job_begin_steps(owner->job, divide_up(id_count, grain));
    parallel_for_within(owner, id_count * sizeof(uint32_t), id_count, grain, rank_partners,
                        &search);
}
