/* The first sequence names the insertions that it allows, and each further one strikes some out. */
#include "mining/sequences/position_masks.h"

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
} InsertionScratch;

struct PositionMasks {
    const Sequences *sequences;
    const uint64_t **rows; /* by sequence, a word for each item; NULL for a long one */
    InsertionScratch *scratch;
};

PositionMasks *position_masks_create(Worker *owner, const Sequences *sequences, IdSpan searched)
{
    size_t words = searched.count * sequences->item_count;
    size_t events = 0;

    for (uint32_t i = 0; i < searched.count; i++)
        events +=
            sequences->first_events[searched.ids[i] + 1] - sequences->first_events[searched.ids[i]];
    if (words > MOST_WORDS_PER_EVENT * events ||
        (words + sequences->count) * sizeof(uint64_t) > MIN(MOST_BYTES, job_room(owner) / 8))
        return NULL;

    PositionMasks *masks = NEW(owner, PositionMasks, 1);
    uint64_t *row = NEW_ZEROED(owner, uint64_t, words);
    *masks = (PositionMasks){sequences, NEW_ZEROED(owner, const uint64_t *, sequences->count),
                             NEW_PER_WORKER(owner, InsertionScratch)};
    for (uint32_t i = 0; i < searched.count; i++, row += sequences->item_count) {
        const Event *event = sequences->events + sequences->first_events[searched.ids[i]];
        const Event *end = sequences->events + sequences->first_events[searched.ids[i] + 1];

        job_tick(owner, sequences->item_count + (size_t)(end - event));
        if (event < end && end[-1].step >= WORD_BITS)
            continue;
        masks->rows[searched.ids[i]] = row;
        for (; event < end; event++)
            row[event->item] |= 1ULL << event->step;
    }
    return masks;
}

/* Writes the sequence's steps at which each place can lie, and returns the number of places. */
static inline size_t locate_places(const uint64_t *row, IdSpan pattern, uint64_t *places)
{
    uint64_t allowed = UINT64_MAX;
    uint64_t matches = 0;
    size_t count = 0;

    for (uint32_t i = 0; i < pattern.count; i++) {
        if (pattern.ids[i] & NEW_STEP) {
            allowed = i > 0 ? matches ^ -matches : allowed;
            places[count] = matches = allowed;
            count += PLACES_PER_STEP;
        }
        places[count - 1] = matches &= row[item_of(pattern.ids[i])];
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

static size_t list_insertions(Worker *worker, const PositionMasks *masks, IdSpan pattern,
                              uint32_t sequence)
{
    const Sequences *sequences = masks->sequences;
    const Event *first = sequences->events + sequences->first_events[sequence];
    const Event *end = sequences->events + sequences->first_events[sequence + 1];
    uint64_t places[PLACES_PER_STEP * WORD_BITS];
    size_t place_count = locate_places(masks->rows[sequence], pattern, places);
    Insertion *possible = VECTOR_RESERVE(worker, &masks->scratch[worker->index].possible,
                                         place_count * (size_t)(end - first));
    size_t count = 0;

    /* With one item a step, a step's number is its event's, and no item can join one. */
    for (uint32_t place = 0; !sequences->has_item_sets && place < place_count;
         place += PLACES_PER_STEP)
        for (uint64_t rest = places[place]; rest; rest &= rest - 1)
            possible[count++] = (Insertion){first[__builtin_ctzll(rest)].item, place};
    for (uint32_t place = 0; sequences->has_item_sets && place < place_count; place++)
        for (const Event *event = first; event < end && places[place] >> event->step; event++)
            if (places[place] >> event->step & 1 &&
                !(place % PLACES_PER_STEP &&
                  step_has_item(pattern, place / PLACES_PER_STEP, event->item)))
                possible[count++] = (Insertion){event->item, place};
    job_tick(worker, place_count * (size_t)(end - first));
    return count;
}

bool may_have_insertion(Worker *worker, const PositionMasks *masks, IdSpan pattern,
                        IdSpan supporters)
{
    uint64_t places[PLACES_PER_STEP * WORD_BITS];
    uint32_t at = 0;

    while (at < supporters.count && !masks->rows[supporters.ids[at]])
        at++;
    if (at == supporters.count)
        return true;

    size_t count = list_insertions(worker, masks, pattern, supporters.ids[at]);
    Insertion *possible = masks->scratch[worker->index].possible.data;
    while (count > 0 && ++at < supporters.count) {
        const uint64_t *row = masks->rows[supporters.ids[at]];
        size_t kept = 0;

        if (!row)
            continue;
        locate_places(row, pattern, places);
        for (size_t i = 0; i < count; i++) {
            Insertion insertion = possible[kept] = possible[i];

            kept += (row[insertion.item] & places[insertion.place]) != 0;
        }
        count = kept;
    }
    return count > 0;
}
