/* Steps are compared as masks. The rarer items share one bit, which nothing is taken to match. */
#include "containers/sort.h"
#include "mining/sequences/contrast_node.h"
#include "mining/sequences/steps.h"

#define RARE_BIT (WORD_BITS - 1)

static void write_masks(Worker *owner, Sides *sides)
{
    const Sequences *sequences = sides->spams[LABELLED].sequences;
    uint64_t *order = NEW(owner, uint64_t, sequences->item_count);

    sides->bit_of_item = NEW(owner, uint8_t, sequences->item_count);
    sides->masks = NEW_ZEROED(owner, uint64_t, sequences->first_events[sequences->count]);
    for (uint32_t item = 0; item < sequences->item_count; item++)
        order[item] = with_count(item, sides->counts[LABELLED][item]);
    sort_words(owner, order, sequences->item_count);
    for (uint32_t rank = 0; rank < sequences->item_count; rank++)
        sides->bit_of_item[(uint32_t)order[rank]] = (uint8_t)MIN(rank, RARE_BIT);
    job_free(owner, order);
    for (Side side = LABELLED; side < SIDES; side++) {
        IdSpan searched = sides->spams[side].searched;
        uint64_t kept = side == LABELLED ? UINT64_MAX : ~HIGHEST_BIT;

        for (uint32_t i = 0; i < searched.count; i++) {
            const uint32_t *firsts = sequences->first_events + searched.ids[i];

            for (uint32_t at = firsts[0], first = at; at < firsts[1]; at++) {
                first = sequences->events[at].step == sequences->events[first].step ? first : at;
                sides->masks[first] |= kept & 1ULL
                                                  << sides->bit_of_item[sequences->events[at].item];
                job_tick(owner, 3);
            }
        }
    }
}

static uint32_t end_of(const Sides *sides, const Share *share)
{
    return sides->spams[LABELLED].sequences->first_events[share->sequence + 1];
}

/* Writes the live items of each of the share's steps that has any, and then 0. */
static uint32_t list_needs(const Sides *sides, const Share *share, uint64_t *needs)
{
    uint32_t count = 0;

    for (uint32_t at = share->event; at < end_of(sides, share); at++) {
        needs[count] = sides->masks[at] & sides->live_bits;
        count += needs[count] != 0;
    }
    needs[count] = 0;
    return count;
}

static inline bool meets_needs(const uint64_t *needs, uint32_t count, const uint64_t *masks,
                               uint32_t length)
{
    uint32_t met = 0;

    for (uint32_t at = 0; met < count && length - at >= count - met; at++)
        met += (needs[met] & ~masks[at]) == 0;
    return met == count;
}

static void drop_spent(Shares *shares)
{
    size_t kept = 0;

    for (size_t i = 0; i < shares->count; i++) {
        shares->each[kept] = shares->each[i];
        kept += shares->each[kept].left > 0;
    }
    shares->count = kept;
}

void shares_cancel(Worker *worker, const Sides *sides, Shares *shares, int64_t floor, size_t tries)
{
    Share *others_end = shares[OTHERS].each + shares[OTHERS].count;
    int64_t sum = shares_sum(shares[LABELLED]);
    int64_t lasting = 0;
    WordVector room = {0};

    for (size_t i = 0;
         i < shares[LABELLED].count && sum >= floor && lasting < MAX(floor, 1) && tries > 0; i++) {
        Share *own = &shares[LABELLED].each[i];
        uint64_t *needs = VECTOR_RESERVE(worker, &room, end_of(sides, own) - own->event + 1);
        uint32_t count = list_needs(sides, own, needs);

        for (Share *other = shares[OTHERS].each; other < others_end && own->left > 0 && tries > 0;
             other++, tries--) {
            uint32_t length = end_of(sides, other) - other->event;

            job_tick(worker, length + 2);
            if (other->left == 0 || !meets_needs(needs, count, sides->masks + other->event, length))
                continue;

            int64_t cancelled = MIN(own->left, other->left);
            own->left -= cancelled;
            other->left -= cancelled;
            sum -= cancelled;
        }
        lasting += floor > 0 ? own->left : 0;
    }
    job_free(worker, room.data);
    drop_spent(&shares[LABELLED]);
    drop_spent(&shares[OTHERS]);
}

/* Puts the shares in the order of a key, which is their sequence's length or else its number. */
static void sort_shares(Worker *owner, Arena *arena, const Sides *sides, Shares *shares,
                        int64_t length_factor)
{
    Keyed *order = NEW(owner, Keyed, shares->count);
    Share *sorted = ARENA_NEW(owner, arena, Share, shares->count);

    for (uint32_t i = 0; i < shares->count; i++) {
        const Share *share = &shares->each[i];
        uint64_t length = (uint64_t)(length_factor * (end_of(sides, share) - share->event));

        order[i] = (Keyed){length << 32 | share->sequence, i};
    }
    sort_keyed(owner, order, shares->count);
    for (size_t i = 0; i < shares->count; i++)
        sorted[i] = shares->each[order[i].value];
    shares->each = sorted;
    job_free(owner, order);
}

void shares_begin(Worker *owner, Arena *arena, Sides *sides, uint32_t min_count, size_t tries,
                  ContrastNode *root)
{
    const Sequences *sequences = sides->spams[LABELLED].sequences;

    if (!sides->masks)
        write_masks(owner, sides);

    /* An item that only labelled sequences have is in no result but its own. */
    sides->live_bits = 0;
    for (size_t item = 0; item < sequences->item_count; item++)
        if (sides->counts[LABELLED][item] >= min_count && sides->counts[OTHERS][item] > 0)
            sides->live_bits |= 1ULL << sides->bit_of_item[item];

    /* Long labelled sequences matter most, and each takes the shortest others that hold it. */
    for (Side side = LABELLED; side < SIDES; side++) {
        IdSpan searched = sides->spams[side].searched;
        Shares *shares = &root->shares[side];

        *shares = (Shares){ARENA_NEW(owner, arena, Share, searched.count), searched.count};
        for (uint32_t i = 0; i < searched.count; i++)
            shares->each[i] =
                (Share){searched.ids[i], sequences->first_events[searched.ids[i]],
                        (int64_t)sides->weights[searched.ids[i]] * sides->totals[!side]};
        sort_shares(owner, arena, sides, shares, side == LABELLED ? -1 : 1);
    }
    shares_cancel(owner, sides, root->shares, 0, tries);
    for (Side side = LABELLED; side < SIDES; side++)
        sort_shares(owner, arena, sides, &root->shares[side], 0);
}

Shares shares_within(Worker *worker, Arena *arena, const Sides *sides, Shares shares,
                     OccurrenceList list)
{
    const Event *events = sides->spams[LABELLED].sequences->events;
    size_t length = (size_t)(list.end - list.begin);
    Shares kept = {ARENA_NEW(worker, arena, Share, MIN(shares.count, length)), 0};
    const Occurrence *at = list.begin;

    for (size_t i = 0; i < shares.count && at != list.end; i++) {
        Share share = shares.each[i];

        while (at != list.end && at->sequence < share.sequence)
            at++;
        if (at != list.end && at->sequence == share.sequence)
            kept.each[kept.count++] =
                (Share){share.sequence, step_start(events, share.event, at->event), share.left};
    }
    job_tick(worker, 2 * (shares.count + length));
    return kept;
}

int64_t shares_sum(Shares shares)
{
    int64_t sum = 0;

    for (size_t i = 0; i < shares.count; i++)
        sum += shares.each[i].left;
    return sum;
}
