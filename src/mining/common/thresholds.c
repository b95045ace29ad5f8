/* From a share and a top k to a count. */
#include "mining/common/thresholds.h"

#include <math.h>

#include "containers/sort.h"

uint64_t count_for_support(double minsup, size_t total)
{
    uint64_t count = (uint64_t)ceil(minsup * (double)total);

    while (count > 1 && (double)(count - 1) / (double)total >= minsup)
        count--;
    while (count < total && (double)count / (double)total < minsup)
        count++;
    return count;
}

/* The k-th largest count, or `least` if that is more. */
static uint32_t kth_largest_count(Worker *worker, IdSpan counts, uint64_t k, uint32_t least)
{
    uint32_t *higher = NEW(worker, uint32_t, (size_t)counts.count + 1);
    size_t found = 0;

    for (uint32_t i = 0; i < counts.count; i++) {
        higher[found] = counts.ids[i];
        found += counts.ids[i] > least;
    }
    sort_ids(worker, higher, found);

    uint32_t count = found >= k ? higher[found - k] : least;
    job_free(worker, higher);
    return count;
}

/* If single items are results, the k-th of them is as far down as the top k can reach. */
uint32_t needed_count(Worker *worker, const Thresholds *thresholds, IdSpan counts, size_t total)
{
    const PatternQuery *query = &thresholds->query;
    uint32_t least = MAX(query->min_count, (uint32_t)count_for_support(thresholds->minsup, total));

    return query->top_k > 0 && thresholds->singles_are_results
               ? kth_largest_count(worker, counts, query->top_k, least)
               : least;
}

uint64_t needed_sum(Worker *worker, const Thresholds *thresholds, const uint64_t *sums,
                    size_t count, uint64_t total)
{
    uint64_t least =
        MAX(MAX(thresholds->min_count, 1), count_for_support(thresholds->minsup, total));
    uint64_t k = thresholds->query.top_k;

    if (k == 0 || k > count || !thresholds->singles_are_results)
        return least;

    uint64_t *sorted = memcpy(NEW(worker, uint64_t, count), sums, count * sizeof *sums);
    sort_words(worker, sorted, count);
    least = MAX(least, sorted[count - k]);
    job_free(worker, sorted);
    return least;
}

void search_in_rounds(Worker *owner, Descent descent, RoundFunction search, void *context)
{
    uint64_t previous = UINT64_MAX;

    for (uint64_t next = descent.first;;) {
        Round round = {MAX(next, descent.lowest), previous, next <= descent.lowest, &next};

        next -= divide_up(next, descent.pace);
        if (!search(owner, context, round) || (round.is_last && next <= descent.lowest))
            return;
        previous = round.threshold;
    }
}
