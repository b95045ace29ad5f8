/*
 * The earliest match of one pattern in each sequence, found in the Dataset's own lists.
 *
 * Each step of the pattern has a place in the sequence. It starts as early as it can, and moves on
 * only when a limit forces it to, so the first places that satisfy all limits are the earliest.
 *
 * Take a -> b with a max_gap of 2, in the sequence a@1 a@5 b@6. The first step starts at a@1, and
 * the second finds b@6. That is too far, and no later b could be nearer, so it is the first step
 * that moves on, to a@5. A barrier between the two has the same effect. No place ever moves back,
 * which bounds the work by the sequence's length times the pattern's.
 */
#include "mining/sequences/matches.h"

#include "dataset/steps.h"
#include "mining/sequences/steps.h"
#include "runtime/threads.h"

#define SEQUENCES_PER_RANGE 512

typedef struct Matching {
    const ItemView *view;
    const MatchQuery *query;
    IdVector step_starts;
    uint32_t step_count;
    uint32_t *last_alike; /* with ties: the nearest earlier step with the same item, or NO_ID */
} Matching;

/* A step of a sequence, as its entries. An end of 0 means that the place is still to be found. */
typedef struct Place {
    uint32_t begin;
    uint32_t end;
    uint64_t time;
} Place;

/* One sequence, with the place of each step of the pattern. */
typedef struct Cursor {
    TimedList list;
    Place *places;
    uint32_t *step_numbers; /* per entry, under max_skip */
    uint32_t unblocked;     /* no barrier lies from the first place's end up to this entry */
} Cursor;

static IdSpan items_of_step(const Matching *matching, uint32_t step)
{
    const uint32_t *starts = matching->step_starts.data + step;

    return (IdSpan){matching->query->pattern.ids + starts[0], starts[1] - starts[0]};
}

static bool has_all_items(const Matching *matching, TimedList list, Place place, IdSpan items)
{
    IdSpan others = {items.ids + 1, items.count - 1};
    uint32_t found = 0;

    for (uint32_t at = place.begin; others.count > 0 && at < place.end; at++)
        found += id_set_has(others, matching->view->item_of_id[list_id(list.items, at)]);
    return found == others.count;
}

/* The first step from entry `from` on that has the items. Its end is 0 if there is none. */
static inline Place find_place(const Matching *matching, TimedList list, uint32_t from,
                               IdSpan items)
{
    const uint32_t *item_of_id = matching->view->item_of_id;
    uint32_t wanted = item_of(items.ids[0]);

    for (uint32_t at = from; at < list.items.length; at++) {
        if (item_of_id[list_id(list.items, at)] != wanted)
            continue;

        Place place = {at, at + 1, time_of(list, at)};
        while (place.begin > from && !begins_step(list, place.begin))
            place.begin--;
        while (place.end < list.items.length && !begins_step(list, place.end))
            place.end++;
        if (has_all_items(matching, list, place, items))
            return place;
        at = place.end - 1;
    }
    return (Place){0};
}

/* The first entry that the earlier steps of the pattern leave to this one. */
static uint32_t first_allowed(const Matching *matching, const Place *places, uint32_t step)
{
    if (step == 0)
        return 0;
    if (!matching->query->allows_ties)
        return places[step - 1].end;

    /* An event counts only once, so a repeated item needs a later step. */
    uint32_t alike = matching->last_alike[step];
    return alike == NO_ID ? places[step - 1].begin : MAX(places[step - 1].begin, places[alike].end);
}

static inline bool is_within(const TimeLimits *limits, TimeBound bound, Place earlier, Place later)
{
    return !limits->given[bound] ||
           limits->allows(limits->context, bound, earlier.time, later.time);
}

static bool skips_too_many(const Matching *matching, const Cursor *cursor, Place earlier,
                           Place later)
{
    return cursor->step_numbers &&
           cursor->step_numbers[later.begin] - cursor->step_numbers[earlier.begin] >
               (uint64_t)matching->query->limits->max_skip + 1;
}

static bool is_blocked(const Matching *matching, Cursor *cursor, Place last)
{
    const bool *is_barrier = matching->query->is_barrier;

    if (!is_barrier)
        return false;
    cursor->unblocked = MAX(cursor->unblocked, cursor->places[0].end);
    while (cursor->unblocked < last.begin &&
           !is_barrier[list_id(cursor->list.items, cursor->unblocked)])
        cursor->unblocked++;
    return cursor->unblocked < last.begin;
}

static void move_on(Place *place)
{
    *place = (Place){place->end};
}

/* Turns the earliest match of the steps before `last` into that of those up to it, if any. */
static bool extend_match(Worker *worker, const Matching *matching, Cursor *cursor, uint32_t last)
{
    const MatchQuery *query = matching->query;
    Place *places = cursor->places;

    places[last] = (Place){0};
    for (uint32_t step = last; step <= last;) {
        uint32_t from = MAX(places[step].begin, first_allowed(matching, places, step));

        if (places[step].end == 0 || from > places[step].begin)
            places[step] = find_place(matching, cursor->list, from, items_of_step(matching, step));
        if (places[step].end == 0)
            return false;
        job_tick(worker, 10 + places[step].end - from);
        if (step == 0) {
            step++;
            continue;
        }

        const TimeLimits *gaps = query->step_gaps ? query->step_gaps[step - 1] : query->limits;
        if (!is_within(gaps, MIN_GAP, places[step - 1], places[step]))
            move_on(&places[step]);
        else if (!is_within(gaps, MAX_GAP, places[step - 1], places[step]) ||
                 skips_too_many(matching, cursor, places[step - 1], places[step]))
            move_on(&places[--step]);
        else if (!is_within(query->limits, MAX_SPAN, places[0], places[step]) ||
                 is_blocked(matching, cursor, places[step]))
            move_on(&places[step = 0]);
        else
            step++;
    }
    return true;
}

static uint32_t *number_steps(Worker *worker, TimedList list, IdVector *room)
{
    uint32_t *numbers = VECTOR_RESERVE(worker, room, list.items.length);

    for (uint32_t at = 0, step = 0; at < list.items.length; at++)
        numbers[at] = step += at > 0 && begins_step(list, at);
    return numbers;
}

static void match_range(Worker *worker, void *argument, size_t index, size_t end)
{
    const Matching *matching = argument;
    const MatchQuery *query = matching->query;
    const Dataset *dataset = matching->view->dataset;
    Place *places = NEW(worker, Place, matching->step_count);
    uint64_t *times = NEW(worker, uint64_t, matching->step_count);
    TimePair *gaps = NEW(worker, TimePair, matching->step_count);
    IdVector step_numbers = {0};

    for (; index < end; index++) {
        Match match = {query->among ? query->among->ids[index] : index, 0, times, gaps};
        Cursor cursor = {timed_list(dataset, match.sequence), places};

        if (query->limits->max_skip < UINT32_MAX)
            cursor.step_numbers = number_steps(worker, cursor.list, &step_numbers);
        for (uint32_t last = 0;
             last < matching->step_count && extend_match(worker, matching, &cursor, last);
             match.reached = ++last) {
            for (uint32_t step = 0; step <= last; step++)
                times[step] = places[step].time;
            if (last > 0) {
                gaps[last] = (TimePair){times[last - 1], times[last]};
            } else {
                match.first_entry = dataset_start(dataset, match.sequence) + places[0].begin;
                match.first_end = match.first_entry + places[0].end - places[0].begin;
            }
        }
        if (match.reached > 0)
            query->emit(worker, query->context, &match);
        job_tick(worker, (size_t)cursor.list.items.length + 10);
    }
    job_free(worker, places);
    job_free(worker, times);
    job_free(worker, gaps);
    job_free(worker, step_numbers.data);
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

void sequences_match(Worker *owner, const ItemView *view, const MatchQuery *query)
{
    Matching matching = {view, query};

    job_name_algorithm(owner, "earliest match");
    matching.step_count =
        list_step_starts(owner, &matching.step_starts, query->pattern.ids, query->pattern.count);
    if (query->allows_ties)
        matching.last_alike = find_repeats(owner, query->pattern, view->item_count);
    parallel_for_within(owner, query->stays_on_owner ? ON_OWNER_ALONE : 0,
                        query->among ? query->among->count : view->dataset->count,
                        SEQUENCES_PER_RANGE, match_range, &matching);
    job_free(owner, matching.last_alike);
    job_free(owner, matching.step_starts.data);
}
