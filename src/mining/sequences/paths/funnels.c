/* Each sequence is matched once for all steps, and leaves a gap with each step that it reaches. */
#include "mining/sequences/paths/funnels.h"

#include "runtime/threads.h"

/* What one worker has found for one step. */
typedef struct Arrivals {
    _Alignas(CACHE_LINE) IdVector cohorts;
    WordVector gaps;
} Arrivals;

typedef struct Counting {
    const ItemView *view;
    IdSpan pattern;
    Cohorts cohorts;
    const GapMeasure *measure;
    Arrivals **arrivals; /* per worker, and then per step */
    FunnelCounts result;
} Counting;

static uint32_t cohort_of(const Counting *counting, const Match *match)
{
    const Dataset *dataset = counting->view->dataset;
    Column cohorts = dataset_attribute(dataset, ROLE_COHORT);
    uint32_t least = NO_ID;

    if (!counting->cohorts.of_id)
        return 0;
    for (size_t entry = match->first_entry; entry < match->first_end; entry++)
        if (counting->view->item_of_id[column_at(dataset->columns[ITEM_COLUMN], entry)] ==
            item_of(counting->pattern.ids[0]))
            least = MIN(least, counting->cohorts.of_id[column_at(cohorts, entry)]);
    return least;
}

static void note_arrivals(Worker *worker, void *context, const Match *match)
{
    const Counting *counting = context;
    Arrivals **own = &counting->arrivals[worker->index];
    uint32_t cohort = cohort_of(counting, match);

    if (!*own)
        *own = NEW_ZEROED(worker, Arrivals, counting->pattern.count);
    for (uint32_t step = 0; step < match->reached; step++) {
        VECTOR_PUSH(worker, &(*own)[step].cohorts, cohort);
        if (step > 0)
            VECTOR_PUSH(
                worker, &(*own)[step].gaps,
                gap_key(counting->measure, match->gaps[step].earlier, match->gaps[step].later));
    }
}

/* Counts a step's cohorts, and brings each one's gaps together by a counting sort. */
static void sum_up_step(Worker *worker, void *argument, size_t step, size_t end)
{
    const Counting *counting = argument;
    size_t cohort_count = counting->cohorts.count;
    uint32_t *counts = counting->result.counts + step * cohort_count;
    size_t gap_count = 0;

    (void)end;
    for (int i = 0; i < worker->job->threads; i++) {
        const Arrivals *own = counting->arrivals[i] ? &counting->arrivals[i][step] : &(Arrivals){0};

        for (size_t at = 0; at < own->cohorts.count; at++)
            counts[own->cohorts.data[at]]++;
        gap_count += own->gaps.count;
        job_tick(worker, 2 * own->cohorts.count);
    }

    uint32_t *cursors = list_cursors(worker, counts, cohort_count);
    uint64_t *gaps = NEW(worker, uint64_t, gap_count);
    for (int i = 0; i < worker->job->threads; i++) {
        const Arrivals *own = counting->arrivals[i] ? &counting->arrivals[i][step] : &(Arrivals){0};

        for (size_t at = 0; at < own->gaps.count; at++)
            gaps[cursors[own->cohorts.data[at] + 1]++] = own->gaps.data[at];
        job_tick(worker, 3 * own->gaps.count);
    }
    for (size_t cohort = 0; cohort < cohort_count; cohort++)
        counting->result.median_gaps[step * cohort_count + cohort] =
            step > 0 ? median_gap(worker, counting->measure, gaps + cursors[cohort], counts[cohort])
                     : NAN;
    job_free(worker, gaps);
    job_free(worker, cursors);
}

FunnelCounts funnel_count(Worker *owner, const ItemView *view, MatchQuery query, Cohorts cohorts,
                          const GapMeasure *measure)
{
    size_t cells = query.pattern.count * cohorts.count;
    Counting counting = {view,
                         query.pattern,
                         cohorts,
                         measure,
                         NEW_PER_WORKER(owner, Arrivals *),
                         {NEW_ZEROED(owner, uint32_t, cells), NEW(owner, double, cells)}};

    query.emit = note_arrivals;
    query.context = &counting;
    query.stays_on_owner = measure->needs_owner;
    sequences_match(owner, view, &query);
    parallel_for(owner, query.pattern.count, 1, sum_up_step, &counting);
    return counting.result;
}
