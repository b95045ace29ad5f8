/* Counts ids on all threads, each with a tally of its own. */
#include "base/id_counts.h"

#include "base/pool.h"
#include "base/sort.h"

#define LISTS_PER_RANGE 2048
#define PREFETCH_LISTS 4

typedef struct IdTally {
    uint32_t count;
    uint32_t last_list; /* plus 1 */
} IdTally;

typedef struct Counting {
    IdList *const *lists;
    size_t id_count;
    bool as_sets;
    IdTally **tallies; /* per worker */
} Counting;

static void count_range(Worker *worker, void *argument, size_t begin, size_t end)
{
    const Counting *counting = argument;

    if (!counting->tallies[worker->index])
        counting->tallies[worker->index] = NEW_ZEROED(worker, IdTally, counting->id_count);

    IdTally *tallies = counting->tallies[worker->index];
    for (size_t index = begin; index < end; index++) {
        IdList *list = counting->lists[index];
        uint32_t stamp = (uint32_t)index + 1;
        uint32_t length = list->length;

        __builtin_prefetch(counting->lists[MIN(index + PREFETCH_LISTS, end - 1)]);
        for (uint32_t i = 0; i < length; i++) {
            uint32_t id = list->ids[i];

            if (id != NO_ID && tallies[id].last_list != stamp) {
                tallies[id].count++;
                tallies[id].last_list = stamp;
            } else if (counting->as_sets) {
                list->ids[i--] = list->ids[--length];
                list->length = length;
            }
        }
        job_tick(worker, 2 * (size_t)list->length + 2);
    }
}

uint32_t *count_ids(Worker *owner, IdList *const *lists, size_t list_count, size_t id_count,
                    bool as_sets)
{
    Counting counting = {lists, id_count, as_sets, NEW_PER_WORKER(owner, IdTally *)};
    uint32_t *counts = NEW_ZEROED(owner, uint32_t, id_count);

    parallel_for_within(owner, id_count * sizeof(IdTally), list_count, LISTS_PER_RANGE, count_range,
                        &counting);
    for (int i = 0; i < owner->job->threads; i++) {
        if (!counting.tallies[i])
            continue;
        for (size_t id = 0; id < id_count; id++)
            counts[id] += counting.tallies[i][id].count;
        job_free(owner, counting.tallies[i]);
        job_tick(owner, id_count);
    }
    return counts;
}

uint32_t kth_largest_count(Worker *owner, const uint32_t *counts, size_t id_count, uint64_t k)
{
    if (k == 0 || k > id_count)
        return 0;

    uint32_t *sorted = NEW(owner, uint32_t, id_count);
    copy_ids(sorted, counts, id_count);
    sort_ids(owner, sorted, id_count);

    uint32_t count = sorted[id_count - k];
    job_free(owner, sorted);
    return count;
}
