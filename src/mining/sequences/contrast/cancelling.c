/*
 * A tighter bound for contrasts in logs of similar cases.
 *
 * Say that after the pattern a labelled sequence goes on with b c, and an unlabelled one with b x
 * c. Each longer pattern that matches the first matches the second too, so together they add
 * nothing to its excess: their shares cancel. Only the labelled shares that are left bound the
 * subtree.
 *
 * To test such a pair, the rest of the first is matched like a pattern in the rest of the second.
 */
#include "containers/sort.h"
#include "mining/sequences/contrast/node.h"
#include "mining/sequences/steps.h"

/* The rest of a sequence as a pattern, without the items that no longer result can have. */
static IdSpan rest_as_pattern(Worker *worker, const Sides *sides, const Share *share,
                              IdVector *room)
{
    const Event *events = sides->spams->sequences->events;
    uint32_t *ids = VECTOR_RESERVE(worker, room, share->length);
    uint32_t count = 0;

    for (uint32_t at = share->event, step = NO_ID; at < share->event + share->length; at++) {
        if (!sides->is_live[events[at].item])
            continue;
        ids[count++] = events[at].item | (events[at].step != step ? NEW_STEP : 0);
        step = events[at].step;
    }
    return (IdSpan){ids, count};
}

/* Whether the rest of a sequence matches the pattern. */
static inline bool rest_holds(const Sides *sides, const Share *share, IdSpan pattern)
{
    const Event *events = sides->spams->sequences->events;
    const uint64_t *row = sides_masks(sides, share->sequence);
    uint64_t ends = 0;
    uint32_t at = share->event;

    if (share->length < pattern.count)
        return false;
    if (!row)
        return events_hold(events, at, at + share->length, pattern);
    for (uint32_t i = 0; i < pattern.count; i++) {
        ends = i == 0                      ? UINT64_MAX << events[at].step
               : pattern.ids[i] & NEW_STEP ? bits_above_lowest(ends)
                                           : ends;
        ends &= row[item_of(pattern.ids[i]) * sides->masks->stride];
        if (ends == 0)
            return false;
    }
    return true;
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
    IdVector room = {0};

    for (size_t i = 0;
         i < shares[LABELLED].count && sum >= floor && lasting < MAX(floor, 1) && tries > 0; i++) {
        Share *own = &shares[LABELLED].each[i];
        IdSpan rest = rest_as_pattern(worker, sides, own, &room);

        for (Share *other = shares[OTHERS].each; other < others_end && own->left > 0 && tries > 0;
             other++, tries--) {
            job_tick(worker, other->length + 2);
            if (other->left == 0 || !rest_holds(sides, other, rest))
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
static void sort_shares(Worker *owner, Arena *arena, Shares *shares, int64_t length_factor)
{
    Keyed *order = NEW(owner, Keyed, shares->count);
    Share *sorted = ARENA_NEW(owner, arena, Share, shares->count);

    for (uint32_t i = 0; i < shares->count; i++) {
        const Share *share = &shares->each[i];
        uint64_t length = (uint64_t)(length_factor * share->length);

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

    /* An item that only labelled sequences have is in no result but its own. */
    sides->is_live = ARENA_NEW(owner, arena, bool, sequences->item_count);
    for (size_t item = 0; item < sequences->item_count; item++)
        sides->is_live[item] =
            sides->counts[LABELLED][item] >= min_count && sides->counts[OTHERS][item] > 0;

    /* Long labelled sequences matter most, and each takes the shortest others that hold it. */
    for (Side side = LABELLED; side < SIDES; side++) {
        IdSpan searched = sides->spams[side].searched;
        Shares *shares = &root->shares[side];

        *shares = (Shares){ARENA_NEW(owner, arena, Share, searched.count), searched.count};
        for (uint32_t i = 0; i < searched.count; i++) {
            const uint32_t *firsts = sequences->first_events + searched.ids[i];

            shares->each[i] =
                (Share){searched.ids[i], firsts[0], firsts[1] - firsts[0],
                        (int64_t)sides->useful_weights[searched.ids[i]] * sides->totals[!side]};
        }
        sort_shares(owner, arena, shares, side == LABELLED ? -1 : 1);
    }
    shares_cancel(owner, sides, root->shares, 0, tries);
    for (Side side = LABELLED; side < SIDES; side++)
        sort_shares(owner, arena, &root->shares[side], 0);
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
        if (at == list.end || at->sequence != share.sequence)
            continue;

        uint32_t event = step_start(events, share.event, at->event);
        kept.each[kept.count++] =
            (Share){share.sequence, event, share.length - (event - share.event), share.left};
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
