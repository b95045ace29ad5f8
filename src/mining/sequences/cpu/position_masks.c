/*
 * An insertion must be possible in every sequence of the pattern. So this lists those that the
 * first sequence has room for, and drops each one that a later sequence lacks.
 *
 * For a -> b, the sequence a x y b has room for x or y before b. If the next is a y b, only y is
 * left, and after a third, a b, nothing is. Most patterns are settled by a few sequences.
 */
#include "mining/sequences/cpu/position_masks.h"

#include "mining/common/plan.h"
#include "mining/sequences/steps.h"

#define MOST_WORDS_PER_EVENT 16
#define MOST_BYTES (64 * MEGABYTE)

/* A place is the gap before a step of the pattern, or the step itself. */
#define PLACES_PER_STEP 2

typedef struct Insertion {
    uint32_t item;
    uint32_t place;
} Insertion;

typedef struct InsertionScratch {
    _Alignas(CACHE_LINE) VECTOR(Insertion) possible;
    IdVector longer;
} InsertionScratch;

PositionMasks *position_masks_create(Worker *owner, const Sequences *sequences, IdSpan searched)
{
    size_t words = searched.count * sequences->item_count;
    size_t events = 0;

    for (uint32_t i = 0; i < searched.count; i++)
        events +=
            sequences->first_events[searched.ids[i] + 1] - sequences->first_events[searched.ids[i]];
    if (words > MOST_WORDS_PER_EVENT * events ||
        (words + sequences->count) * sizeof(uint64_t) > MIN(MOST_BYTES, job_room(owner) / 8) ||
        !plan_switch(owner->job, CHOICE_POSITION_MASKS, true))
        return NULL;

    PositionMasks *masks = NEW(owner, PositionMasks, 1);
    uint64_t *row = NEW_ZEROED(owner, uint64_t, words);
    *masks = (PositionMasks){sequences, NEW_ZEROED(owner, const uint64_t *, sequences->count),
                             searched.count, NEW_PER_WORKER(owner, InsertionScratch)};
    for (uint32_t i = 0; i < searched.count; i++, row++) {
        const Event *event = sequences->events + sequences->first_events[searched.ids[i]];
        const Event *end = sequences->events + sequences->first_events[searched.ids[i] + 1];

        job_tick(owner, sequences->item_count + (size_t)(end - event));
        if (event < end && end[-1].step >= WORD_BITS)
            continue;
        masks->rows[searched.ids[i]] = row;
        for (; event < end; event++)
            row[event->item * masks->stride] |= 1ULL << event->step;
    }
    return masks;
}

/* Writes the sequence's steps at which each place can lie, and returns the number of places. */
static inline size_t locate_places(const uint64_t *row, size_t stride, IdSpan pattern,
                                   uint64_t *places)
{
    uint64_t allowed = UINT64_MAX;
    uint64_t matches = 0;
    size_t count = 0;

    for (uint32_t i = 0; i < pattern.count; i++) {
        if (pattern.ids[i] & NEW_STEP) {
            allowed = i > 0 ? bits_above_lowest(matches) : allowed;
            places[count] = matches = allowed;
            count += PLACES_PER_STEP;
        }
        places[count - 1] = matches &= row[item_of(pattern.ids[i]) * stride];
    }
    allowed = UINT64_MAX;
    for (size_t place = count; place > 0; place -= PLACES_PER_STEP) {
        places[place - 1] &= allowed;
        allowed = (UINT64_MAX >> 1) >> __builtin_clzll(places[place - 1]);
        places[place - 2] &= allowed;
    }
    return count;
}

static bool step_has_item(IdSpan pattern, size_t step, uint32_t item)
{
    size_t begun = 0;

    for (uint32_t i = 0; i < pattern.count; i++) {
        begun += (pattern.ids[i] & NEW_STEP) != 0;
        if (begun == step + 1 && item_of(pattern.ids[i]) == item)
            return true;
    }
    return false;
}

/* Lists every insertion that one sequence has room for, and returns how many those are. */
static size_t list_insertions(Worker *worker, const PositionMasks *masks, IdSpan pattern,
                              uint32_t sequence)
{
    const Sequences *sequences = masks->sequences;
    const Event *first = sequences->events + sequences->first_events[sequence];
    const Event *end = sequences->events + sequences->first_events[sequence + 1];
    uint64_t places[PLACES_PER_STEP * WORD_BITS];
    size_t place_count = locate_places(masks->rows[sequence], masks->stride, pattern, places);
    Insertion *possible = VECTOR_RESERVE(worker, &masks->scratch[worker->index].possible,
                                         place_count * (size_t)(end - first));
    size_t count = 0;

    /* Where every step has one item, its number is its event's, and no item can join it. */
    bool is_plain = !sequences->has_item_sets && end[-1].step + 1 == end - first;
    for (uint32_t place = 0; is_plain && place < place_count; place += PLACES_PER_STEP)
        for (uint64_t rest = places[place]; rest; rest &= rest - 1)
            possible[count++] = (Insertion){first[__builtin_ctzll(rest)].item, place};
    for (uint32_t place = 0; !is_plain && place < place_count; place++)
        for (const Event *event = first; event < end && places[place] >> event->step; event++)
            if (places[place] >> event->step & 1 &&
                !(place % PLACES_PER_STEP &&
                  step_has_item(pattern, place / PLACES_PER_STEP, event->item)))
                possible[count++] = (Insertion){event->item, place};
    job_tick(worker, place_count * (size_t)(end - first));
    return count;
}

/* Writes the pattern with the insertion made. */
static void insert(IdSpan pattern, Insertion insertion, uint32_t *longer)
{
    uint32_t at = 0;

    for (uint32_t begun = 0;
         (begun += pattern.ids[at] / NEW_STEP) <= insertion.place / PLACES_PER_STEP;)
        at++;

    bool joins = insertion.place % PLACES_PER_STEP;
    uint32_t step_begin = at;
    while (joins && at < pattern.count && (at == step_begin || !(pattern.ids[at] & NEW_STEP)) &&
           item_of(pattern.ids[at]) < insertion.item)
        at++;
    *copy_ids(longer, pattern.ids, at) = insertion.item | (at == step_begin ? NEW_STEP : 0);
    copy_ids(longer + at + 1, pattern.ids + at, pattern.count - at);
    if (joins && at == step_begin)
        longer[at + 1] &= ~NEW_STEP;
}

/* Sequences of over 64 steps have no masks, so the longer pattern is matched in their events. */
static bool fits_long_supporters(Worker *worker, const PositionMasks *masks, IdSpan pattern,
                                 Insertion insertion, IdSpan supporters)
{
    const Sequences *sequences = masks->sequences;
    uint32_t *longer =
        VECTOR_RESERVE(worker, &masks->scratch[worker->index].longer, pattern.count + 1);

    insert(pattern, insertion, longer);

    for (uint32_t i = 0; i < supporters.count; i++) {
        if (masks->rows[supporters.ids[i]])
            continue;

        uint32_t at = sequences->first_events[supporters.ids[i]];
        uint32_t end = sequences->first_events[supporters.ids[i] + 1];
        job_tick(worker, end - at);
        if (!events_hold(sequences->events, at, end, (IdSpan){longer, pattern.count + 1}))
            return false;
    }
    return true;
}

/* Strikes out the insertions that one of the short sequences has no room for. */
static size_t keep_possible(const PositionMasks *masks, IdSpan pattern, IdSpan supporters,
                            Insertion *possible, size_t count)
{
    uint64_t places[PLACES_PER_STEP * WORD_BITS];
    size_t stride = masks->stride;

    for (uint32_t at = 0; count > 0 && at < supporters.count; at++) {
        const uint64_t *row = masks->rows[supporters.ids[at]];
        size_t kept = 0;

        if (!row)
            continue;
        locate_places(row, stride, pattern, places);
        for (size_t i = 0; i < count; i++) {
            Insertion insertion = possible[kept] = possible[i];

            kept += (row[insertion.item * stride] & places[insertion.place]) != 0;
        }
        count = kept;
    }
    return count;
}

bool may_have_insertion(Worker *worker, const PositionMasks *masks, IdSpan pattern,
                        IdSpan supporters)
{
    uint32_t first = 0;

    while (first < supporters.count && !masks->rows[supporters.ids[first]])
        first++;
    if (first == supporters.count)
        return true;

    size_t count = list_insertions(worker, masks, pattern, supporters.ids[first++]);
    Insertion *possible = masks->scratch[worker->index].possible.data;
    count =
        keep_possible(masks, pattern, (IdSpan){supporters.ids + first, supporters.count - first},
                      possible, count);
    while (count > 0 &&
           !fits_long_supporters(worker, masks, pattern, possible[count - 1], supporters))
        count--;
    return count > 0;
}
