/*
 * The earliest match of one pattern in each sequence. Windows only ever move forward, so the
 * pointwise earlier of two matches is a match too: from any start it is enough to go on to the
 * first step from which the rest of the pattern can be completed.
 */
#include "runtime/threads.h"
#include "mining/sequences/steps.h"

#define SEQUENCES_PER_RANGE 512

/* A step from which the rest of the pattern can be matched, and how. */
typedef struct Link {
    uint32_t step;
    uint32_t last_step;
    size_t next;
} Link;

typedef struct MatchScratch {
    _Alignas(CACHE_LINE) VECTOR(Link) links;
    WordVector times;
} MatchScratch;

typedef struct Matching {
    const Sequences *sequences;
    const uint32_t *ids;
    IdVector step_starts;
    uint32_t step_count;
    MatchFunction emit;
    void *context;
    MatchScratch *scratch;
} Matching;

/* Adds the links for one step of the pattern. Those for the step after it begin at `later`. */
static void link_step(Worker *worker, const Matching *matching, size_t sequence,
                      uint32_t pattern_step, size_t later)
{
    const Sequences *sequences = matching->sequences;
    const Window *windows = sequences->windows + sequences->first_steps[sequence];
    const uint32_t *starts = matching->step_starts.data + pattern_step;
    IdSpan items = {matching->ids + starts[0], starts[1] - starts[0]};
    MatchScratch *scratch = &matching->scratch[worker->index];
    size_t later_end = scratch->links.count;
    uint32_t at = sequences->first_events[sequence];
    uint32_t end = sequences->first_events[sequence + 1];

    job_tick(worker, 2 * (size_t)(end - at) + 10);
    for (; (at = find_step(sequences->events, at, end, items)) < end;
         at = next_step(sequences->events, at, end)) {
        uint32_t step = sequences->events[at].step;
        Link link = {step, step, 0};

        if (pattern_step + 1 < matching->step_count) {
            while (later < later_end && scratch->links.data[later].step < windows[step].first_next)
                later++;
            if (later == later_end || scratch->links.data[later].step > windows[step].last_next)
                continue;
            link = (Link){step, scratch->links.data[later].last_step, later};
        }
        if (link.last_step <= windows[step].last_in_span)
            VECTOR_PUSH(worker, &scratch->links, link);
    }
}

/* Links each sequence's steps from the pattern's last step back, then follows the first link. */
static void match_range(Worker *worker, void *argument, size_t sequence, size_t end)
{
    const Matching *matching = argument;
    MatchScratch *scratch = &matching->scratch[worker->index];
    uint64_t *times = VECTOR_RESERVE(worker, &scratch->times, matching->step_count);

    for (; sequence < end; sequence++) {
        size_t first = scratch->links.count = 0;
        bool matches = true;

        for (uint32_t step = matching->step_count; matches && step-- > 0;) {
            size_t later = first;

            first = scratch->links.count;
            link_step(worker, matching, sequence, step, later);
            matches = scratch->links.count > first;
        }
        if (!matches)
            continue;
        for (uint32_t step = 0; step < matching->step_count;
             step++, first = scratch->links.data[first].next)
            times[step] = matching->sequences->times[matching->sequences->first_steps[sequence] +
                                                     scratch->links.data[first].step];
        matching->emit(worker, matching->context, sequence, times, matching->step_count);
    }
}

void sequences_match(Worker *owner, const Sequences *sequences, IdSpan pattern, MatchFunction emit,
                     void *context)
{
    Matching matching = {sequences, pattern.ids, .emit = emit, .context = context,
                         .scratch = NEW_PER_WORKER(owner, MatchScratch)};

    job_name_algorithm(owner, "earliest match");
    matching.step_count =
        list_step_starts(owner, &matching.step_starts, pattern.ids, pattern.count);
    parallel_for(owner, sequences->count, SEQUENCES_PER_RANGE, match_range, &matching);
}
