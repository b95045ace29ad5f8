/* Asks for whole rows of the matrix of pairs, and keeps the best of each. */
#include "mining/counted/counted.h"

#include <stdlib.h>

typedef struct SummedPartner {
    uint64_t shared;
    uint64_t divisor;
    unsigned __int128 weight;
    uint32_t item;
} SummedPartner;

/* The order of partner.h, for counts of up to 40 bits. */
static int compare_partners(const void *left, const void *right)
{
    const SummedPartner *a = left;
    const SummedPartner *b = right;

    if (a->weight * b->divisor != b->weight * a->divisor)
        return a->weight * b->divisor > b->weight * a->divisor ? -1 : 1;
    if (a->shared != b->shared)
        return a->shared > b->shared ? -1 : 1;
    return (a->item > b->item) - (a->item < b->item);
}

typedef struct PairRows {
    const CountedSource *counted;
    const RelatedQuery *query;
    const uint32_t *columns;
    SummedPartner *partners;
    Sink sink;
} PairRows;

/*
 * Whenever there are twice k partners, the worse half goes, and the worst that stays bars others.
 */
static void report_row(Worker *owner, const PairRows *rows, uint32_t item, const uint64_t *sums)
{
    const Shards *shards = &rows->counted->shards;
    RelatedRank rank_by = rows->query->rank_by;
    SummedPartner *best = rows->partners;
    size_t k = rows->query->k;
    size_t count = 0;
    bool is_full = false;

    for (uint32_t column = 0; column < shards->item_count; column++) {
        uint32_t other = rows->columns[column];
        uint64_t shared = sums[column];

        if (shared < rows->counted->least || other == item)
            continue;
        best[count] = (SummedPartner){
            shared, rank_by == RELATED_BY_COUNT ? 1 : shards->item_counts[other],
            (unsigned __int128)shared * (rank_by == RELATED_BY_COSINE ? shared : 1), other};
        count += !is_full || compare_partners(best + count, best + k - 1) < 0;
        if (count == 2 * k) {
            qsort(best, count, sizeof *best, compare_partners);
            count = k;
            is_full = true;
        }
    }
    qsort(best, count, sizeof *best, compare_partners);
    for (PartnerRank rank = 1; rank <= MIN(count, k); rank++, best++)
        sink_put(owner, rows->sink,
                 &(Finding){{&item, 1},
                            best->shared,
                            shards->item_counts[item],
                            shards->item_counts[best->item],
                            {&best->item, 1},
                            .payload = PAYLOAD(rank)});
    job_tick(owner, 2 * (size_t)shards->item_count + 200 * count);
}

void counted_related_mine(Worker *owner, const CountedSource *counted, const RelatedQuery *query,
                          Sink sink)
{
    uint32_t items = counted->shards.item_count;
    uint32_t wanted = query->for_items ? query->for_items->count : items;
    uint32_t *columns = NEW(owner, uint32_t, items);
    PairRows rows = {counted, query, columns,
                     NEW(owner, SummedPartner, MIN(items, 2 * (size_t)query->k)), sink};
    Batch batch = {0};

    job_name_algorithm(owner, "rows of pairs");
    for (uint32_t item = 0, first = 0, rest = wanted; item < items; item++)
        columns[!query->for_items || id_set_has(*query->for_items, item) ? first++ : rest++] = item;
    for (uint32_t first = 0, count; first < wanted; first += count) {
        batch_begin(owner, &batch);
        count = MIN(batch_room(&batch, items), wanted - first);
        batch_add(&batch, (Question){.columns = {columns, items}, first, count});

        const uint64_t *sums = batch_ask(&batch, &counted->shards);
        for (uint32_t row = 0; row < count; row++)
            report_row(owner, &rows, columns[first + row], sums + (size_t)row * items);
    }
}
