/*
 * The earliest match of one pattern in each sequence. Windows only ever move forward, so the
 * pointwise earlier of two matches is a match too: from any start it is enough to go on to the
 * first step from which the rest of the pattern can be completed.
 */
#include "mining/sequences/matches.h"

#include "mining/sequences/steps.h"
#include "runtime/threads.h"

#define SEQUENCES_PER_RANGE 512

/* A step from which the rest of the pattern can be matched, and how. */
typedef struct Link {
    uint32_t event; /* the step's first */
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
    const MatchQuery *query;
    IdVector step_starts;
    uint32_t step_count;
    MatchScratch *scratch;
} Matching;

static IdSpan items_of_step(const Matching *matching, uint32_t pattern_step)
{
    const uint32_t *starts = matching->step_starts.data + pattern_step;

    return (IdSpan){matching->query->pattern.ids + starts[0], starts[1] - starts[0]};
}

/* Adds the links for one step of the pattern. Those for the step after it begin at `later`. */
static void link_step(Worker *worker, const Matching *matching, size_t sequence,
                      uint32_t pattern_step, bool is_last, size_t later)
{
    const Sequences *sequences = matching->sequences;
    const Window *windows = sequences->windows + sequences->first_steps[sequence];
    IdSpan items = items_of_step(matching, pattern_step);
    MatchScratch *scratch = &matching->scratch[worker->index];
    size_t later_end = scratch->links.count;
    uint32_t at = sequences->first_events[sequence];
    uint32_t end = sequences->first_events[sequence + 1];

    job_tick(worker, 2 * (size_t)(end - at) + 10);
    for (; (at = find_step(sequences->events, at, end, items)) < end;
         at = next_step(sequences->events, at, end)) {
        uint32_t step = sequences->events[at].step;
        Link link = {at, step, step, 0};

        if (!is_last) {
            while (later < later_end && scratch->links.data[later].step < windows[step].first_next)
                later++;
            if (later == later_end || scratch->links.data[later].step > windows[step].last_next)
                continue;
            link = (Link){at, step, scratch->links.data[later].last_step, later};
        }
        if (link.last_step <= windows[step].last_in_span)
            VECTOR_PUSH(worker, &scratch->links, link);
    }
}

/* A match so far, whose times lie in the scratch. */
typedef struct Match {
    uint32_t step_count;
    uint32_t first_step;
    uint32_t last_event;
} Match;

static void append_step(const Matching *matching, MatchScratch *scratch, size_t sequence,
                        uint32_t event, Match *match)
{
    const Sequences *sequences = matching->sequences;
    uint32_t step = sequences->events[event].step;

    match->first_step = match->step_count == 0 ? step : match->first_step;
    match->last_event = event;
    scratch->times.data[match->step_count++] =
        sequences->times[sequences->first_steps[sequence] + step];
}

/* Links the steps from the last one back, and then follows the first link. */
static bool match_by_links(Worker *worker, const Matching *matching, size_t sequence,
                           uint32_t step_count, Match *match)
{
    MatchScratch *scratch = &matching->scratch[worker->index];
    size_t first = scratch->links.count = 0;

    for (uint32_t step = step_count; step-- > 0;) {
        size_t later = first;

        first = scratch->links.count;
        link_step(worker, matching, sequence, step, step + 1 == step_count, later);
        if (scratch->links.count == first)
            return false;
    }
    for (match->step_count = 0; match->step_count < step_count;
         first = scratch->links.data[first].next)
        append_step(matching, scratch, sequence, scratch->links.data[first].event, match);
    return true;
}

/*
 * Goes on to the nearest step that has the next items. Only if that is too far does it start anew.
 */
static bool extend_match(Worker *worker, const Matching *matching, size_t sequence, Match *match)
{
    const Sequences *sequences = matching->sequences;
    const Event *events = sequences->events;
    const Window *windows = sequences->windows + sequences->first_steps[sequence];
    uint32_t at = sequences->first_events[sequence];
    uint32_t end = sequences->first_events[sequence + 1];
    Window allowed = {0, UINT32_MAX, UINT32_MAX};

    if (match->step_count > 0) {
        at = match->last_event;
        allowed = windows[events[at].step];
        allowed.last_in_span = windows[match->first_step].last_in_span;
    }
    while (at < end && events[at].step < allowed.first_next)
        at++;
    at = find_step(events, at, end, items_of_step(matching, match->step_count));
    if (at == end)
        return false;
    if (events[at].step > MIN(allowed.last_next, allowed.last_in_span))
        return match_by_links(
            worker, matching, sequence,
            matching->query->has_prefixes ? match->step_count + 1 : matching->step_count, match);
    append_step(matching, &matching->scratch[worker->index], sequence, at, match);
    return true;
}

static void match_range(Worker *worker, void *argument, size_t index, size_t end)
{
    const Matching *matching = argument;
    const MatchQuery *query = matching->query;
    const uint32_t *first_events = matching->sequences->first_events;
    uint64_t *times =
        VECTOR_RESERVE(worker, &matching->scratch[worker->index].times, matching->step_count);

    for (; index < end; index++) {
        size_t sequence = query->among ? query->among->ids[index] : index;
        Match match = {0};

        while (match.step_count < matching->step_count &&
               extend_match(worker, matching, sequence, &match))
            if (query->has_prefixes || match.step_count == matching->step_count)
                query->emit(worker, query->context, sequence, times, match.step_count);
        job_tick(worker, 2 * (size_t)(first_events[sequence + 1] - first_events[sequence]) + 10);
    }
}

void sequences_match(Worker *owner, const Sequences *sequences, const MatchQuery *query)
{
    Matching matching = {sequences, query, .scratch = NEW_PER_WORKER(owner, MatchScratch)};

    job_name_algorithm(owner, "earliest match");
    matching.step_count =
        list_step_starts(owner, &matching.step_starts, query->pattern.ids, query->pattern.count);
    parallel_for(owner, query->among ? query->among->count : sequences->count, SEQUENCES_PER_RANGE,
                 match_range, &matching);
    for (int i = 0; i < owner->job->threads; i++) {
        job_free(owner, matching.scratch[i].links.data);
        job_free(owner, matching.scratch[i].times.data);
    }
    job_free(owner, matching.scratch);
    job_free(owner, matching.step_starts.data);
}
