/*
 * Turns a view into events, and time limits into windows of steps. One pass counts each sequence's
 * events and steps, so that the second can write them in place on all threads.
 */
#include "runtime/threads.h"
#include "containers/sort.h"
#include "dataset/steps.h"
#include "mining/sequences/sequences.h"

#define SEQUENCES_PER_RANGE 1024

typedef struct PrepareScratch {
    _Alignas(CACHE_LINE) IdVector step_items;
    WordVector times;
    bool has_item_sets;
    bool has_min_gap; /* these three tell whether such a limit rules out any later step */
    bool has_max_gap;
    bool has_span;
} PrepareScratch;

typedef struct Preparation {
    const ItemView *view;
    const TimeLimits *limits;
    bool has_windows;
    bool keeps_empty_steps; /* those without a frequent item matter only to max_skip */
    PrepareScratch *scratch;
    uint32_t *first_events;
    uint32_t *first_steps;
    Event *events;
    Window *windows;
} Preparation;

/* Counts each sequence's events, and the steps that will be kept. */
static void count_range(Worker *worker, void *argument, size_t sequence, size_t last)
{
    const Preparation *preparation = argument;
    const uint32_t *item_of_id = preparation->view->item_of_id;

    for (; sequence < last; sequence++) {
        TimedList entries = timed_list(preparation->view->dataset, sequence);
        uint32_t events = 0;
        uint32_t steps = 0;

        for (uint32_t i = 0; i < entries.items.length; i++)
            events += item_of_id[list_id(entries.items, i)] != NO_ID;
        for (uint32_t i = 0, is_counted = 0; preparation->has_windows && i < entries.items.length;
             i++) {
            bool counts =
                preparation->keeps_empty_steps || item_of_id[list_id(entries.items, i)] != NO_ID;

            is_counted &= i > 0 && !begins_step(entries, i);
            steps += counts & !is_counted;
            is_counted |= counts;
        }
        preparation->first_events[sequence + 1] = events;
        if (preparation->has_windows)
            preparation->first_steps[sequence + 1] = steps;
        job_tick(worker, 2 * (size_t)entries.items.length + 5);
    }
}

/* Advances `step` to the first one whose verdict under the bound is not `verdict`. */
static uint32_t advance(const TimeLimits *limits, TimeBound bound, bool verdict,
                        const uint64_t *times, uint32_t from, uint32_t step, uint32_t count)
{
    if (!limits->given[bound])
        return verdict ? count : from + 1;
    step = MAX(step, from + 1);
    while (step < count &&
           limits->allows(limits->context, bound, times[from], times[step]) == verdict)
        step++;
    return step;
}

/*
 * Gives each step the first and the last step that may follow it, and the last that a match
 * beginning at it may reach. All three only move forward from step to step, so this takes linear
 * time.
 */
static void write_windows(Worker *worker, PrepareScratch *scratch, const TimeLimits *limits,
                          const uint64_t *times, uint32_t count, Window *windows)
{
    uint32_t first = 0;
    uint32_t gap_end = 0;
    uint32_t span_end = 0;

    for (uint32_t step = 0; step < count; step++) {
        first = advance(limits, MIN_GAP, false, times, step, first, count);
        gap_end = advance(limits, MAX_GAP, true, times, step, gap_end, count);
        span_end = advance(limits, MAX_SPAN, true, times, step, span_end, count);
        windows[step] = (Window){
            first, (uint32_t)MIN(gap_end - 1, (uint64_t)step + 1 + limits->max_skip), span_end - 1};
        scratch->has_min_gap |= first > step + 1;
        scratch->has_max_gap |= windows[step].last_next + 1 < count;
        scratch->has_span |= span_end < count;
        job_tick(worker, 20);
    }
}

/* Writes a sequence's events and its steps' times, and returns the number of steps. */
static uint32_t write_events(Worker *worker, const Preparation *preparation, TimedList entries,
                             Event *event, uint64_t *step_times)
{
    PrepareScratch *scratch = &preparation->scratch[worker->index];
    const uint32_t *item_of_id = preparation->view->item_of_id;
    uint32_t *items = VECTOR_RESERVE(worker, &scratch->step_items, entries.items.length);
    uint32_t step = 0;

    for (uint32_t at = 0; at < entries.items.length;) {
        uint64_t time = time_of(entries, at);
        uint32_t count = 0;

        do {
            items[count] = item_of_id[list_id(entries.items, at)];
            count += items[count] != NO_ID;
        } while (++at < entries.items.length && !begins_step(entries, at));
        assert(at == entries.items.length || time_of(entries, at) >= time);
        if (count > 1) {
            sort_ids(worker, items, count);
            scratch->has_item_sets = true;
        }
        for (uint32_t i = 0; i < count; i++)
            *event++ = (Event){items[i], step};
        if (preparation->keeps_empty_steps || count > 0)
            step_times[step++] = time;
    }
    job_tick(worker, 5 * (size_t)entries.items.length + 5);
    return step;
}

static void write_range(Worker *worker, void *argument, size_t sequence, size_t last)
{
    const Preparation *preparation = argument;
    PrepareScratch *scratch = &preparation->scratch[worker->index];

    for (; sequence < last; sequence++) {
        TimedList entries = timed_list(preparation->view->dataset, sequence);
        uint64_t *times = VECTOR_RESERVE(worker, &scratch->times, entries.items.length);
        uint32_t steps =
            write_events(worker, preparation, entries,
                         preparation->events + preparation->first_events[sequence], times);

        if (preparation->has_windows)
            write_windows(worker, scratch, preparation->limits, times, steps,
                          preparation->windows + preparation->first_steps[sequence]);
    }
}

/* Turns each sequence's count, which lies one place up, into its start. Returns the total. */
static uint32_t accumulate(Worker *owner, uint32_t *firsts, size_t count)
{
    uint64_t total = firsts[0] = 0;

    for (size_t i = 1; i <= count; i++) {
        total += firsts[i];
        firsts[i] = (uint32_t)total;
    }
    if (total > INT32_MAX)
        job_fail(owner, MINE_SIZE_LIMIT,
                 "Sequences may have at most 2147483647 steps and events in all.");
    return (uint32_t)total;
}

Sequences sequences_prepare(Worker *owner, const ItemView *view, const TimeLimits *limits)
{
    size_t count = view->dataset->count;
    Preparation preparation = {
        .view = view,
        .limits = limits,
        .has_windows = limits_steps(limits),
        .keeps_empty_steps = limits->max_skip != UINT32_MAX,
        .scratch = NEW_PER_WORKER(owner, PrepareScratch),
        .first_events = NEW(owner, uint32_t, count + 1),
    };
    bool has_item_sets = false;
    bool has_min_gap = false;
    bool has_span = false;
    bool has_max_gap = false;

    if (preparation.has_windows)
        preparation.first_steps = NEW(owner, uint32_t, count + 1);
    parallel_for(owner, count, SEQUENCES_PER_RANGE, count_range, &preparation);
    preparation.events = NEW(owner, Event, accumulate(owner, preparation.first_events, count));
    if (preparation.has_windows)
        preparation.windows = NEW(owner, Window, accumulate(owner, preparation.first_steps, count));
    parallel_for(owner, count, SEQUENCES_PER_RANGE, write_range, &preparation);
    for (int i = 0; i < owner->job->threads; i++) {
        has_item_sets |= preparation.scratch[i].has_item_sets;
        has_min_gap |= preparation.scratch[i].has_min_gap;
        has_max_gap |= preparation.scratch[i].has_max_gap;
        has_span |= preparation.scratch[i].has_span;
        job_free(owner, preparation.scratch[i].step_items.data);
        job_free(owner, preparation.scratch[i].times.data);
    }

    /* Limits that exclude nothing are dropped, since every search is faster without any. */
    if (!has_min_gap && !has_span && !has_max_gap) {
        job_free(owner, preparation.first_steps);
        job_free(owner, preparation.windows);
        preparation.first_steps = NULL;
        preparation.windows = NULL;
    }
    return (Sequences){view,
                       count,
                       view->item_count,
                       view->item_counts,
                       has_item_sets,
                       preparation.first_events,
                       preparation.events,
                       preparation.first_steps,
                       preparation.windows,
                       preparation.has_windows,
                       has_span,
                       has_max_gap};
}
