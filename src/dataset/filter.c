/* Threads count what each range of lists keeps, and then copy that to its place. */
#include "dataset/filter.h"

#include "dataset/list_forms.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 1024

typedef struct Filtering {
    const Dataset *from;
    const bool *is_dropped;
    Dataset to;
    size_t *firsts; /* per range: at first its count of entries, one place up, and then its start */
} Filtering;

static inline bool is_kept(const Filtering *filtering, size_t entry)
{
    return !filtering->is_dropped ||
           !filtering->is_dropped[column_at(filtering->from->columns[ITEM_COLUMN], entry)];
}

static void count_range(Worker *worker, void *argument, size_t list, size_t end)
{
    const Filtering *filtering = argument;
    size_t first = dataset_start(filtering->from, list);
    size_t last = dataset_start(filtering->from, end);
    size_t kept = 0;

    for (size_t entry = first; entry < last; entry++)
        kept += is_kept(filtering, entry);
    filtering->firsts[list / LISTS_PER_RANGE + 1] = kept;
    job_tick(worker, last - first);
}

static void copy_range(Worker *worker, void *argument, size_t list, size_t end)
{
    const Filtering *filtering = argument;
    const Dataset *from = filtering->from;

    for (size_t to = filtering->firsts[list / LISTS_PER_RANGE]; list < end; list++) {
        column_put(filtering->to.starts, list, to);
        for (size_t entry = dataset_start(from, list); entry < dataset_start(from, list + 1);
             entry++) {
            job_tick(worker, 4);
            if (!is_kept(filtering, entry))
                continue;
            for (int i = 0; i < from->format.column_count; i++)
                column_put(filtering->to.columns[i], to, column_at(from->columns[i], entry));
            to++;
        }
    }
}

Dataset dataset_filter(Worker *owner, const Dataset *dataset, const bool *is_dropped,
                       bool joins_lists, ListForm form)
{
    size_t ranges = divide_up(dataset->count, LISTS_PER_RANGE);
    Filtering filtering = {dataset, is_dropped, *dataset, NEW_ZEROED(owner, size_t, ranges + 1)};
    Dataset *to = &filtering.to;

    parallel_for(owner, dataset->count, LISTS_PER_RANGE, count_range, &filtering);
    for (size_t range = 0; range < ranges; range++)
        filtering.firsts[range + 1] += filtering.firsts[range];

    size_t entries = filtering.firsts[ranges];
    to->starts = column_create(owner, dataset->count + 1, dataset->starts.width);
    for (int i = 0; i < dataset->format.column_count; i++)
        to->columns[i] = column_create(owner, entries, dataset->columns[i].width);
    parallel_for(owner, dataset->count, LISTS_PER_RANGE, copy_range, &filtering);
    job_free(owner, filtering.firsts);

    if (joins_lists && entries > MAX_LIST_LENGTH)
        job_fail(owner, MINE_SIZE_LIMIT, "One stream may have at most 2000000000 events.");
    if (joins_lists)
        to->count = MIN(to->count, 1);
    column_put(to->starts, to->count, entries);
    form_all_lists(owner, to, form);
    assert(dataset_is_sound(to));
    return *to;
}
