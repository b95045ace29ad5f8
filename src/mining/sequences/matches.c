/*
 * The earliest match of one pattern in each sequence.
 *
 * Each step of the pattern has a place in the sequence. It starts as early as it can, and moves on
 * only when a limit forces it to, so the first places that satisfy all limits are the earliest.
 *
 * Take a -> b with a max_gap of 2, in the sequence a@1 a@5 b@6. The first step starts at a@1, and
 * the second finds b@6. That is too far, and no later b could be nearer, so it is the first step
 * that moves on, to a@5. No place ever moves back, which bounds the work by the sequence's length
 * times the pattern's.
 */
#include "mining/sequences/matches.h"

#include "mining/sequences/steps.h"
#include "runtime/threads.h"

#define SEQUENCES_PER_RANGE 512

typedef struct Matching {
    const Sequences *sequences;
    const MatchQuery *query;
    IdVector step_starts;
    uint32_t step_count;
    uint32_t *last_alike; /* with ties: the nearest earlier step with the same item, or NO_ID */
} Matching;

/* One sequence, with the first event of the place of each step of the pattern. */
typedef struct Match {
    const Event *events;
    const Window *windows;
    uint32_t end;
    uint32_t *places;
} Match;

static IdSpan items_of_step(const Matching *matching, uint32_t step)
{
    const uint32_t *starts = matching->step_starts.data + step;

    return (IdSpan){matching->query->pattern.ids + starts[0], starts[1] - starts[0]};
}

static uint32_t place_of(const Match *match, uint32_t step)
{
    return match->events[match->places[step]].step;
}

/* The first step of the sequence that the earlier steps of the pattern leave to this one. */
static uint32_t first_allowed(const Matching *matching, const Match *match, uint32_t step)
{
    if (step == 0)
        return 0;

    uint32_t before = place_of(match, step - 1);
    if (!matching->query->allows_ties)
        return match->windows[before].first_next;

    /* An event counts only once, so a repeated item needs a later step. */
    uint32_t alike = matching->last_alike[step];
    return alike == NO_ID ? before : MAX(before, place_of(match, alike) + 1);
}

/* Turns the earliest match of the steps before `last` into that of those up to it, if any. */
static bool extend_match(Worker *worker, const Matching *matching, Match *match, uint32_t last)
{
    for (uint32_t step = last; step <= last;) {
        uint32_t lowest = first_allowed(matching, match, step);
        uint32_t at = match->places[step];

        while (at < match->end && match->events[at].step < lowest)
            at++;
        at = find_step(match->events, at, match->end, items_of_step(matching, step));
        if (at == match->end)
            return false;
        match->places[step] = at;
        job_tick(worker, 10);

        uint32_t place = place_of(match, step);
        if (step > 0 && place > match->windows[place_of(match, step - 1)].last_next) {
            step--;
        } else if (place > match->windows[place_of(match, 0)].last_in_span) {
            step = 0;
        } else {
            step++;
            continue;
        }
        /* That earlier step lies too far back. */
        match->places[step] = next_step(match->events, match->places[step], match->end);
    }
    return true;
}

static void match_range(Worker *worker, void *argument, size_t index, size_t end)
{
    const Matching *matching = argument;
    const Sequences *sequences = matching->sequences;
    const MatchQuery *query = matching->query;
    uint32_t *places = NEW(worker, uint32_t, matching->step_count);
    uint64_t *times = NEW(worker, uint64_t, matching->step_count);

    for (; index < end; index++) {
        size_t sequence = query->among ? query->among->ids[index] : index;
        uint32_t first_event = sequences->first_events[sequence];
        uint32_t first_step = sequences->first_steps[sequence];
        Match match = {sequences->events, sequences->windows + first_step,
                       sequences->first_events[sequence + 1], places};

        for (uint32_t last = 0; last < matching->step_count; last++) {
            places[last] = last > 0 ? places[last - 1] : first_event;
            if (!extend_match(worker, matching, &match, last))
                break;
            if (!query->has_prefixes && last + 1 < matching->step_count)
                continue;
            for (uint32_t step = 0; step <= last; step++)
                times[step] = sequences->times[first_step + place_of(&match, step)];
            query->emit(worker, query->context, sequence, times, last + 1);
        }
        job_tick(worker, 2 * (size_t)(match.end - first_event) + 10);
    }
    job_free(worker, places);
    job_free(worker, times);
}

static uint32_t *find_repeats(Worker *owner, IdSpan pattern, size_t item_count)
{
    uint32_t *last_alike = NEW(owner, uint32_t, pattern.count);
    uint32_t *last_with_item = new_id_map(owner, item_count);

    for (uint32_t step = 0; step < pattern.count; step++) {
        last_alike[step] = last_with_item[item_of(pattern.ids[step])];
        last_with_item[item_of(pattern.ids[step])] = step;
    }
    job_free(owner, last_with_item);
    return last_alike;
}

void sequences_match(Worker *owner, const Sequences *sequences, const MatchQuery *query)
{
    Matching matching = {sequences, query};

    job_name_algorithm(owner, "earliest match");
    matching.step_count =
        list_step_starts(owner, &matching.step_starts, query->pattern.ids, query->pattern.count);
    if (query->allows_ties)
        matching.last_alike = find_repeats(owner, query->pattern, sequences->item_count);
    parallel_for(owner, query->among ? query->among->count : sequences->count, SEQUENCES_PER_RANGE,
                 match_range, &matching);
    job_free(owner, matching.last_alike);
    job_free(owner, matching.step_starts.data);
}
