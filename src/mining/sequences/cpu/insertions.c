/*
 * An item fits a gap of the pattern in a sequence if it lies after the earliest match of the steps
 * before the gap, and before the latest match of those after it. In a x b y b, the gap of a -> b
 * has room for x, b and y.
 *
 * Most gaps are ruled out by the first few sequences, so matches are found only when a gap asks.
 */
#include "mining/sequences/cpu/insertions.h"

#include "mining/sequences/steps.h"

typedef struct ItemTally {
    uint64_t last_stamp;
    uint32_t count;
} ItemTally;

struct InsertionCheck {
    const Sequences *sequences;
    ItemTally *tallies;
    uint64_t stamp; /* rises with every sequence or step that is tallied, so nothing is cleared */
    uint64_t first_stamp;
    uint32_t best;

    const uint32_t *ids;
    IdVector step_starts;
    uint32_t step_count;
    IdSpan supporters;
    bool ends_earliest; /* the latest matches end where the earliest one does */

    /* For each located supporter and step: the event after its earliest match, and its latest. */
    uint32_t located;
    IdVector bounds;
};

InsertionCheck *insertion_check_create(Worker *worker, const Sequences *sequences)
{
    InsertionCheck *check = NEW_ZEROED(worker, InsertionCheck, 1);

    check->sequences = sequences;
    check->tallies = NEW_ZEROED(worker, ItemTally, sequences->item_count);
    return check;
}

static IdSpan pattern_step(const InsertionCheck *check, uint32_t step)
{
    const uint32_t *starts = check->step_starts.data;

    return (IdSpan){check->ids + starts[step], starts[step + 1] - starts[step]};
}

/*
 * Returns 2m + 2 event numbers for m steps. Entry i is where step i may begin at the earliest, and
 * entry m + 1 + i is where its latest match begins; the last is the end of the searched events.
 */
static const uint32_t *locate(Worker *worker, InsertionCheck *check, uint32_t supporter)
{
    const Event *events = check->sequences->events;
    uint32_t steps = check->step_count;
    size_t width = 2 * (size_t)steps + 2;

    if (supporter < check->located)
        return check->bounds.data + supporter * width;

    uint32_t *earliest =
        VECTOR_RESERVE(worker, &check->bounds, ++check->located * width) + supporter * width;
    uint32_t *latest = earliest + steps + 1;
    uint32_t begin = check->sequences->first_events[check->supporters.ids[supporter]];
    uint32_t end = check->sequences->first_events[check->supporters.ids[supporter] + 1];

    earliest[0] = begin;
    for (uint32_t step = 0; step < steps; step++)
        earliest[step + 1] = next_step(
            events, find_step(events, earliest[step], end, pattern_step(check, step)), end);
    latest[steps] = check->ends_earliest ? earliest[steps] : end;
    for (uint32_t step = steps; step-- > 0;)
        latest[step] = find_last_step(events, begin, latest[step + 1], pattern_step(check, step));
    job_tick(worker, 4 * (size_t)(end - begin));
    return earliest;
}

/* Makes all earlier counts stale, without clearing them. */
static void begin_tally(InsertionCheck *check)
{
    check->first_stamp = check->stamp + 1;
    check->best = 0;
}

/* Counts the item once for the current stamp. */
static inline void tally(InsertionCheck *check, uint32_t item)
{
    ItemTally *entry = &check->tallies[item];

    if (entry->last_stamp == check->stamp)
        return;
    entry->count = entry->last_stamp < check->first_stamp ? 1 : entry->count + 1;
    entry->last_stamp = check->stamp;
    check->best = MAX(check->best, entry->count);
}

/* Tallies the step's items below `item_end` that are not among `present`. Returns its end. */
static uint32_t tally_step(InsertionCheck *check, uint32_t at, uint32_t end, IdSpan present,
                           uint32_t item_end)
{
    const Event *events = check->sequences->events;
    uint32_t skipped = 0;

    for (end = next_step(events, at, end); at < end; at++) {
        if (skipped < present.count && item_of(present.ids[skipped]) == events[at].item)
            skipped++;
        else if (events[at].item < item_end)
            tally(check, events[at].item);
    }
    return end;
}

/* Tries a new step before `step`, or with `joins` an item more in it. */
static bool gap_has_insertion(Worker *worker, InsertionCheck *check, uint32_t step, bool joins,
                              uint32_t needed)
{
    const Event *events = check->sequences->events;
    IdSpan items = pattern_step(check, step);
    uint32_t count = check->supporters.count;

    begin_tally(check);
    for (uint32_t i = 0; check->best < needed; i++) {
        if (check->best + (count - i) < needed)
            return false;

        const uint32_t *bounds = locate(worker, check, i);
        uint32_t at = bounds[step];
        uint32_t end = bounds[check->step_count + 1 + step + joins];

        job_tick(worker, 2 * (size_t)(end - at) + 5);
        check->stamp++;
        for (; !joins && at < end; at++)
            tally(check, events[at].item);
        while (joins && (at = find_step(events, at, end, items)) < end)
            at = tally_step(check, at, end, items, NO_ID);
    }
    return true;
}

/* An extension may move the last step to any later match, so the item must be in all of them. */
static bool last_step_has_lasting_insertion(Worker *worker, InsertionCheck *check)
{
    const Event *events = check->sequences->events;
    IdSpan items = pattern_step(check, check->step_count - 1);
    uint32_t matches = 0;

    begin_tally(check);
    for (uint32_t i = 0; i < check->supporters.count; i++) {
        uint32_t at = locate(worker, check, i)[check->step_count - 1];
        uint32_t end = check->sequences->first_events[check->supporters.ids[i] + 1];

        while ((at = find_step(events, at, end, items)) < end) {
            check->stamp++;
            at = tally_step(check, at, end, items, item_of(items.ids[items.count - 1]));
            if (check->best < ++matches)
                return false;
        }
    }
    return true;
}

/* Tries each gap and each step, from the last one back. */
static bool any_gap_has_insertion(Worker *worker, InsertionCheck *check, const uint32_t *ids,
                                  uint32_t length, IdSpan supporters, uint32_t needed)
{
    check->ids = ids;
    check->supporters = supporters;
    check->located = 0;
    check->step_count = list_step_starts(worker, &check->step_starts, ids, length);
    for (uint32_t step = check->step_count; step-- > 0;) {
        if (gap_has_insertion(worker, check, step, false, needed))
            return true;
        if (!check->sequences->has_item_sets)
            continue;
        if (check->ends_earliest && step + 1 == check->step_count
                ? last_step_has_lasting_insertion(worker, check)
                : gap_has_insertion(worker, check, step, true, needed))
            return true;
    }
    return false;
}

bool has_insertion(Worker *worker, InsertionCheck *check, const uint32_t *ids, uint32_t length,
                   IdSpan supporters, uint32_t needed)
{
    check->ends_earliest = false;
    return any_gap_has_insertion(worker, check, ids, length, supporters, needed);
}

bool has_lasting_insertion(Worker *worker, InsertionCheck *check, const uint32_t *ids,
                           uint32_t length, IdSpan supporters)
{
    check->ends_earliest = true;
    return any_gap_has_insertion(worker, check, ids, length, supporters, supporters.count);
}

/* The event at which the pattern's earliest match has its last item. */
static uint32_t earliest_end(const Event *events, uint32_t at, uint32_t end, IdSpan pattern)
{
    for (uint32_t first = 0, next; first < pattern.count; first = next) {
        next = step_end(pattern, first);
        at = find_step(events, first > 0 ? next_step(events, at, end) : at, end,
                       (IdSpan){pattern.ids + first, next - first});
    }
    while (events[at].item != item_of(pattern.ids[pattern.count - 1]))
        at++;
    return at;
}

IdSpan with_shared_rest(Worker *worker, Arena *arena, const Sequences *sequences, IdSpan pattern,
                        IdSpan supporters)
{
    const Event *events = sequences->events;
    uint32_t *rest = NULL;
    uint32_t length = 0;

    for (uint32_t i = 0; i < supporters.count; i++) {
        const uint32_t *bounds = sequences->first_events + supporters.ids[i];
        uint32_t first = earliest_end(events, bounds[0], bounds[1], pattern) + 1;

        job_tick(worker, 3 * (size_t)(bounds[1] - bounds[0]));
        if (i == 0) {
            length = bounds[1] - first;
            rest = copy_ids(ARENA_NEW(worker, arena, uint32_t, pattern.count + length), pattern.ids,
                            pattern.count);
        }
        if (bounds[1] - first != length)
            return (IdSpan){0};
        for (uint32_t at = first; at < bounds[1]; at++) {
            uint32_t id = events[at].item | (events[at].step > events[at - 1].step ? NEW_STEP : 0);

            if (i > 0 && rest[at - first] != id)
                return (IdSpan){0};
            rest[at - first] = id;
        }
    }
    return rest ? (IdSpan){rest - pattern.count, pattern.count + length} : (IdSpan){0};
}
