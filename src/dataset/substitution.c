/* One pass measures the new lists, so that the second can write them in place on all threads. */
#include "dataset/substitution.h"

#include "dataset/tally.h"
#include "runtime/threads.h"

#define LISTS_PER_RANGE 4096

typedef struct Substitution {
    const Dataset *from;
    InvertedIndex substitutes;
    Dataset to;
    uint32_t *lengths; /* the first pass writes them, and the second has none */
    Tally *tallies;    /* per worker */
} Substitution;

static void substitute_range(Worker *worker, void *argument, size_t list, size_t end)
{
    const Substitution *work = argument;
    Tally *tally = &work->tallies[worker->index];

    tally_prepare(worker, tally, work->to.id_count, end - list);
    for (; list < end; list++) {
        IdList old = dataset_list(work->from, list);
        size_t next = work->lengths ? 0 : dataset_start(&work->to, list);
        uint32_t step = ++tally->step;

        for (uint32_t i = 0; i < old.length; i++) {
            IdSpan ids = lists_holding(&work->substitutes, list_id(old, i));

            for (const uint32_t *id = ids.ids; id < ids.ids + ids.count; id++) {
                if (tally_id(&tally->ids[*id], step, step))
                    continue;
                if (!work->lengths)
                    column_put(work->to.columns[ITEM_COLUMN], next, *id);
                next++;
            }
            job_tick(worker, 3 * (size_t)ids.count + 2);
        }
        if (work->lengths)
            work->lengths[list] = (uint32_t)next;
    }
}

static const uint32_t *run_pass(Worker *owner, Substitution *work)
{
    work->tallies = NEW_PER_WORKER(owner, Tally);
    parallel_for_within(owner, work->to.id_count * sizeof(IdTally), work->from->count,
                        LISTS_PER_RANGE, substitute_range, work);
    return tallies_sum(owner, work->tallies, work->to.id_count);
}

Dataset dataset_substitute(Worker *owner, const Dataset *dataset, InvertedIndex substitutes,
                           size_t id_count)
{
    Substitution work = {dataset, substitutes, *dataset, NEW(owner, uint32_t, dataset->count)};
    size_t entries = 0;

    assert(dataset->format.column_count == FIRST_ATTRIBUTE);
    work.to.id_count = id_count;
    work.to.id_counts = run_pass(owner, &work);
    for (size_t id = 0; id < id_count; id++)
        entries += work.to.id_counts[id];
    work.to.columns[ITEM_COLUMN] = column_create(owner, entries, width_for(id_count));
    work.to.starts =
        column_create(owner, dataset->count + 1, MAX(width_for(entries), sizeof(uint32_t)));
    column_put(work.to.starts, 0, 0);
    for (size_t list = 0; list < dataset->count; list++)
        column_put(work.to.starts, list + 1, column_at(work.to.starts, list) + work.lengths[list]);
    job_free(owner, work.lengths);
    work.lengths = NULL;
    job_free(owner, run_pass(owner, &work));
    assert(dataset_is_sound(&work.to));
    return work.to;
}
