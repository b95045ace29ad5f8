/* Each round starts afresh, and those before the last cost little beside it. */
#include "mining/counted/search.h"

void search_in_rounds(Worker *owner, const CountedSource *counted, uint64_t k, bool goes_by_count,
                      Round round, const void *context, Sink sink)
{
    const Shards *shards = &counted->shards;
    bool is_floor_known = counted->singles_are_results && shards->item_count >= k;
    uint64_t next = 0;

    for (uint32_t item = 0; k > 0 && goes_by_count && !is_floor_known && item < shards->item_count;
         item++)
        next = MAX(next, shards->item_counts[item]);
    for (;; next -= (next + 3) / 4) {
        TopK *top = top_k_create(owner, k, pattern_tie_order, sink);

        round(owner, context, MAX(next, counted->least), top);
        if (next <= counted->least || top->count == k) {
            top_k_finish(owner, top);
            return;
        }
    }
}
