/*
 * One item at a time, a thread tallies all ids in that item's baskets, and keeps the best in a
 * heap. So no pair outlasts its item, and memory grows with the items and k alone.
 */
#include "mining/related/related.h"

#include "runtime/threads.h"

#define PREFETCH_BASKETS 8

/* A sweep of all ids is faster than a second walk of the baskets from this share of them on. */
#define IDS_PER_WALKED_ENTRY 4

/* Far above the rounding of a few floats, so that the quick test never rejects a better partner. */
#define QUICK_TEST_MARGIN 0.9999F

/* For one item, a partner's rank follows from the fraction `weight / divisor`. */
typedef struct Partner {
    uint64_t weight;
    uint32_t divisor;
    uint32_t count;
    uint32_t item;
} Partner;

typedef struct RelatedScratch {
    _Alignas(CACHE_LINE) uint32_t *tally; /* by id; zero between items */
    VECTOR(Partner) heap;                 /* the worst is first */
    float floor;                          /* of the fraction, once there are k */
} RelatedScratch;

typedef struct RelatedSearch {
    const ItemView *baskets;
    const RelatedQuery *query;
    Sink sink;
    InvertedIndex holders;
    float *inverse_divisors; /* by id; 0 for one that is no item */
    RelatedScratch *scratch; /* per worker */
} RelatedSearch;

static bool is_better(const Partner *a, const Partner *b)
{
    unsigned __int128 left = (unsigned __int128)a->weight * b->divisor;
    unsigned __int128 right = (unsigned __int128)b->weight * a->divisor;

    return left != right          ? left > right
           : a->count != b->count ? a->count > b->count
                                  : a->item < b->item;
}

static void replace_worst(Partner *heap, size_t count, Partner partner)
{
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_better(&heap[child], &heap[child + 1]);
        if (!is_better(&partner, &heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = partner;
}

static void offer(Worker *worker, const RelatedSearch *search, RelatedScratch *scratch, uint32_t id,
                  uint32_t count)
{
    RelatedRank rank_by = search->query->rank_by;
    uint32_t item = search->baskets->item_of_id[id];
    Partner partner = {rank_by == RELATED_BY_COSINE ? (uint64_t)count * count : count,
                       rank_by == RELATED_BY_COUNT ? 1 : search->baskets->item_counts[item], count,
                       item};

    job_tick(worker, 30);
    if (scratch->heap.count < search->query->k) {
        size_t at = scratch->heap.count;
        Partner *heap = VECTOR_EXTEND(worker, &scratch->heap, 1) - at;

        for (; at > 0 && is_better(&heap[(at - 1) / 2], &partner); at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
        heap[at] = partner;
    } else if (is_better(&partner, scratch->heap.data)) {
        replace_worst(scratch->heap.data, scratch->heap.count, partner);
    }
    if (scratch->heap.count == search->query->k)
        scratch->floor = QUICK_TEST_MARGIN * (float)scratch->heap.data->weight /
                         (float)scratch->heap.data->divisor;
}

/* Offers the id if it may be among the best, and clears its tally. */
static inline void take_id(Worker *worker, const RelatedSearch *search, RelatedScratch *scratch,
                           uint32_t id)
{
    uint32_t count = scratch->tally[id];
    float factor = search->query->rank_by == RELATED_BY_COSINE ? (float)count : 1;

    scratch->tally[id] = 0;
    if (RARELY((factor * (float)count * search->inverse_divisors[id] > scratch->floor) &
               (count >= search->query->min_count)))
        offer(worker, search, scratch, id, count);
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

/* Sorts the heap, and passes the partners on from the best. */
static void report_partners(Worker *worker, const RelatedSearch *search, RelatedScratch *scratch,
                            uint32_t item)
{
    const uint32_t *counts = search->baskets->item_counts;
    Partner *heap = scratch->heap.data;

    for (size_t left = scratch->heap.count; left > 1; left--) {
        Partner worst = heap[0];

        replace_worst(heap, left - 1, heap[left - 1]);
        heap[left - 1] = worst;
        job_tick(worker, 50);
    }
    for (uint32_t i = 0; i < scratch->heap.count; i++) {
        uint32_t ids[RELATED_IDS] = {item, heap[i].item, i + 1};

        sink_put(worker, search->sink,
                 &(Finding){{ids, RELATED_IDS}, heap[i].count, counts[item], counts[heap[i].item]});
        job_tick(worker, 20);
    }
}

static void rank_partners(Worker *worker, void *argument, size_t index, size_t end)
{
    const RelatedSearch *search = argument;
    const Dataset *dataset = search->baskets->dataset;
    RelatedScratch *scratch = &search->scratch[worker->index];
    uint32_t id_count = (uint32_t)dataset->id_count;

    if (!scratch->tally)
        scratch->tally = NEW_ZEROED(worker, uint32_t, id_count);
    for (; index < end; index++) {
        uint32_t item = search->baskets->item_of_id[index];

        if (item == NO_ID ||
            (search->query->for_items && !id_set_has(*search->query->for_items, item)))
            continue;

        IdSpan baskets = lists_holding(&search->holders, item);
        bool sweeps =
            IDS_PER_WALKED_ENTRY * tally_baskets(worker, dataset, baskets, scratch->tally) >=
            id_count;
        scratch->tally[index] = 0;
        scratch->heap.count = 0;
        scratch->floor = 0;
        for (uint32_t id = 0; sweeps && id < id_count; id++)
            take_id(worker, search, scratch, id);
        for (uint32_t at = 0; !sweeps && at < baskets.count; at++) {
            IdList list = dataset_list(dataset, baskets.ids[at]);

            for (uint32_t i = 0; i < list.length; i++)
                take_id(worker, search, scratch, list_id(list, i));
        }
        job_tick(worker, sweeps ? id_count : 10 * (size_t)baskets.count);
        report_partners(worker, search, scratch, item);
    }
    job_step_done(worker->job);
}

void related_mine(Worker *owner, const ItemView *baskets, const RelatedQuery *query, Sink sink)
{
    size_t id_count = baskets->dataset->id_count;
    size_t grain = divide_up(id_count, 256 * (size_t)owner->job->threads);
    ItemView ranked = query->for_items
                          ? view_restrict(owner, baskets, *query->for_items, *query->for_items)
                          : *baskets;
    RelatedSearch search = {baskets,
                            query,
                            sink,
                            view_invert(owner, &ranked),
                            NEW_ZEROED(owner, float, id_count),
                            NEW_PER_WORKER(owner, RelatedScratch)};

    for (size_t id = 0; id < id_count; id++)
        if (baskets->item_of_id[id] != NO_ID && baskets->dataset->id_counts[id] > 0)
            search.inverse_divisors[id] =
                query->rank_by == RELATED_BY_COUNT ? 1 : 1 / (float)baskets->dataset->id_counts[id];
    job_name_algorithm(owner, "tallies by item, on the CPU alone");
    job_begin_steps(owner->job, divide_up(id_count, grain));
    parallel_for_within(owner, id_count * sizeof(uint32_t), id_count, grain, rank_partners,
                        &search);
}
