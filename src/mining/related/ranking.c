/* A binary heap, which is sorted in place at the end. */
#include "mining/related/ranking.h"

/* Far above the rounding of a few floats, so that the quick test never rejects a better partner. */
#define QUICK_TEST_MARGIN 0.9999F

static void replace_worst(Partner *heap, size_t count, Partner partner)
{
    size_t at = 0;

    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_better(heap[child], heap[child + 1]);
        if (!is_better(partner, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = partner;
}

void ranking_offer(Worker *worker, const RelatedSearch *search, Ranking *ranking, uint32_t id,
                   uint32_t count)
{
    uint32_t item = search->baskets->item_of_id[id];
    Partner partner =
        partner_of(search->query->rank_by, item, count, search->baskets->item_counts[item]);

    job_tick(worker, 30);
    if (ranking->heap.count < search->query->k) {
        size_t at = ranking->heap.count;
        Partner *heap = VECTOR_EXTEND(worker, &ranking->heap, 1) - at;

        for (; at > 0 && is_better(heap[(at - 1) / 2], partner); at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
        heap[at] = partner;
    } else if (is_better(partner, *ranking->heap.data)) {
        replace_worst(ranking->heap.data, ranking->heap.count, partner);
    }
    if (ranking->heap.count == search->query->k)
        ranking->floor = QUICK_TEST_MARGIN * (float)ranking->heap.data->weight /
                         (float)ranking->heap.data->divisor;
}

void ranking_report(Worker *worker, const RelatedSearch *search, Ranking *ranking, uint32_t item)
{
    const uint32_t *counts = search->baskets->item_counts;
    Partner *heap = ranking->heap.data;

    for (size_t left = ranking->heap.count; left > 1; left--) {
        Partner worst = heap[0];

        replace_worst(heap, left - 1, heap[left - 1]);
        heap[left - 1] = worst;
        job_tick(worker, 50);
    }
    for (uint32_t i = 0; i < ranking->heap.count; i++) {
        PartnerRank rank = i + 1;

        sink_put(worker, search->sink,
                 &(Finding){{&item, 1},
                            heap[i].count,
                            counts[item],
                            counts[heap[i].item],
                            {&heap[i].item, 1},
                            .payload = PAYLOAD(rank)});
        job_tick(worker, 20);
    }
    ranking->heap.count = 0;
    ranking->floor = 0;
}
