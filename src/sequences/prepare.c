/* Turns grouped rows into sequences of steps, and time limits into windows of steps. */
#include "base/pool.h"
#include "base/sort.h"
#include "sequences/sequences.h"

#define SEQUENCES_PER_RANGE 1024

typedef struct PrepareScratch {
    _Alignas(CACHE_LINE) VECTOR(Keyed) rows;
    WordVector times;
    bool has_item_sets;
} PrepareScratch;

typedef struct Preparation {
    const SequenceInput *input;
    bool keeps_steps; /* else steps without a frequent item vanish */
    PrepareScratch *scratch;
    uint32_t *first_events;
    uint32_t *first_steps;
    Event *events;
    Window *windows;
    uint64_t *times;
} Preparation;

static void sort_by_time(Worker *worker, PrepareScratch *scratch, IdList *list, uint64_t *times)
{
    uint32_t ordered = 1;

    while (ordered < list->length && times[ordered - 1] <= times[ordered])
        ordered++;
    if (ordered >= list->length)
        return;

    Keyed *rows = VECTOR_RESERVE(worker, &scratch->rows, list->length);
    for (uint32_t i = 0; i < list->length; i++)
        rows[i] = (Keyed){times[i], list->ids[i]};
    sort_keyed(worker, rows, list->length);
    for (uint32_t i = 0; i < list->length; i++) {
        times[i] = rows[i].key;
        list->ids[i] = rows[i].value;
    }
}

static uint32_t step_end(const IdList *list, const uint64_t *times, uint32_t begin)
{
    uint32_t end = begin + 1;

    while (times && end < list->length && times[end] == times[begin])
        end++;
    return end;
}

/* Leaves each step's items in order, with NO_ID for repeats, and counts events and steps. */
static void order_range(Worker *worker, void *argument, size_t sequence, size_t last)
{
    const Preparation *preparation = argument;
    const SequenceInput *input = preparation->input;

    for (; sequence < last; sequence++) {
        IdList *list = input->groups.values[sequence];
        uint64_t *times = input->groups.extras ? input->groups.extras[sequence] : NULL;
        uint32_t events = 0;
        uint32_t steps = 0;

        if (times)
            sort_by_time(worker, &preparation->scratch[worker->index], list, times);
        replace_ids(worker, &list, 1, input->item_of_id);
        for (uint32_t begin = 0, end; begin < list->length; begin = end, steps++) {
            end = step_end(list, times, begin);
            if (end - begin > 1)
                sort_ids(worker, list->ids + begin, end - begin);
            for (uint32_t i = end; i-- > begin;) {
                if (i > begin && list->ids[i] == list->ids[i - 1])
                    list->ids[i] = NO_ID;
                events += list->ids[i] != NO_ID;
            }
            job_tick(worker, 10);
        }
        preparation->first_events[sequence + 1] = events;
        if (preparation->keeps_steps)
            preparation->first_steps[sequence + 1] = steps;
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

static void write_windows(Worker *worker, const TimeLimits *limits, const uint64_t *times,
                          uint32_t count, Window *windows)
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
        job_tick(worker, 20);
    }
}

static void write_range(Worker *worker, void *argument, size_t sequence, size_t last)
{
    const Preparation *preparation = argument;
    const SequenceInput *input = preparation->input;
    PrepareScratch *scratch = &preparation->scratch[worker->index];

    for (; sequence < last; sequence++) {
        const IdList *list = input->groups.values[sequence];
        const uint64_t *times = input->groups.extras ? input->groups.extras[sequence] : NULL;
        uint64_t *step_times = VECTOR_RESERVE(worker, &scratch->times, list->length);
        Event *event = preparation->events + preparation->first_events[sequence];
        uint32_t step = 0;

        for (uint32_t begin = 0, end; begin < list->length; begin = end) {
            const Event *first = event;

            end = step_end(list, times, begin);
            for (uint32_t i = begin; i < end; i++)
                if (list->ids[i] != NO_ID)
                    *event++ = (Event){list->ids[i], step};
            scratch->has_item_sets |= event - first > 1;
            step_times[step] = times ? times[begin] : begin;
            step += preparation->keeps_steps || event > first;
        }
        job_tick(worker, 3 * (size_t)list->length + 5);
        if (preparation->keeps_steps)
            write_windows(worker, &input->limits, step_times, step,
                          preparation->windows + preparation->first_steps[sequence]);
        if (preparation->times)
            memcpy(preparation->times + preparation->first_steps[sequence], step_times,
                   step * sizeof *step_times);
    }
}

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

Sequences sequences_prepare(Worker *owner, const SequenceInput *input)
{
    const TimeLimits *limits = &input->limits;
    size_t count = input->groups.count;
    Preparation preparation = {
        .input = input,
        .keeps_steps = input->keeps_times || limits->max_skip != UINT32_MAX ||
                       limits->given[MIN_GAP] || limits->given[MAX_GAP] || limits->given[MAX_SPAN],
        .scratch = NEW_PER_WORKER(owner, PrepareScratch),
        .first_events = NEW(owner, uint32_t, count + 1),
    };
    bool has_item_sets = false;

    if (preparation.keeps_steps)
        preparation.first_steps = NEW(owner, uint32_t, count + 1);
    parallel_for(owner, count, SEQUENCES_PER_RANGE, order_range, &preparation);
    preparation.events = NEW(owner, Event, accumulate(owner, preparation.first_events, count));
    if (preparation.keeps_steps)
        preparation.windows = NEW(owner, Window, accumulate(owner, preparation.first_steps, count));
    if (input->keeps_times)
        preparation.times = NEW(owner, uint64_t, preparation.first_steps[count]);
    parallel_for(owner, count, SEQUENCES_PER_RANGE, write_range, &preparation);
    for (int i = 0; i < owner->job->threads; i++) {
        has_item_sets |= preparation.scratch[i].has_item_sets;
        job_free(owner, preparation.scratch[i].rows.data);
        job_free(owner, preparation.scratch[i].times.data);
    }
    return (Sequences){count,
                       input->item_count,
                       input->item_counts,
                       has_item_sets,
                       preparation.first_events,
                       preparation.events,
                       preparation.first_steps,
                       preparation.windows,
                       preparation.times};
}
