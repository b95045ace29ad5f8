/* Sorts the sequences by a hash, so that equal ones meet. */
#include "containers/sort.h"
#include "mining/sequences/contrast/node.h"
#include "runtime/threads.h"

#define SEQUENCES_PER_RANGE 2048

typedef struct Hashing {
    const Sequences *sequences;
    const uint64_t *labelled;
    Keyed *hashes;
} Hashing;

static Bytes events_of(const Sequences *sequences, size_t sequence)
{
    const uint32_t *firsts = sequences->first_events + sequence;

    return (Bytes){(const char *)(sequences->events + firsts[0]),
                   (firsts[1] - firsts[0]) * sizeof(Event)};
}

static Bytes windows_of(const Sequences *sequences, size_t sequence)
{
    if (!sequences->windows)
        return (Bytes){"", 0};

    const uint32_t *firsts = sequences->first_steps + sequence;
    return (Bytes){(const char *)(sequences->windows + firsts[0]),
                   (firsts[1] - firsts[0]) * sizeof(Window)};
}

/* The lowest bit of a hash is the label. */
static void hash_range(Worker *worker, void *argument, size_t sequence, size_t end)
{
    const Hashing *hashing = argument;

    for (; sequence < end; sequence++) {
        Bytes events = events_of(hashing->sequences, sequence);
        Bytes windows = windows_of(hashing->sequences, sequence);
        uint64_t hash =
            hash_memory(events.data, events.size) + hash_memory(windows.data, windows.size);

        hashing->hashes[sequence] =
            (Keyed){hash << 1 | test_bit(hashing->labelled, sequence), (uint32_t)sequence};
        job_tick(worker, events.size / 2 + 10);
    }
}

/* Gives the first of equal sequences their number as its weight, and the others 0. */
static uint32_t *weigh_sequences(Worker *owner, const Sequences *sequences,
                                 const uint64_t *labelled)
{
    Keyed *hashes = NEW(owner, Keyed, sequences->count);
    uint32_t *weights = NEW_ZEROED(owner, uint32_t, sequences->count);

    parallel_for(owner, sequences->count, SEQUENCES_PER_RANGE, hash_range,
                 &(Hashing){sequences, labelled, hashes});
    sort_keyed(owner, hashes, sequences->count);
    for (size_t at = 0, first = 0; at < sequences->count; at++) {
        uint32_t own = hashes[at].value;

        if (hashes[at].key != hashes[first].key ||
            !bytes_equal(events_of(sequences, own), events_of(sequences, hashes[first].value)) ||
            !bytes_equal(windows_of(sequences, own), windows_of(sequences, hashes[first].value)))
            first = at;
        weights[hashes[first].value]++;
        job_tick(owner, 20);
    }
    job_free(owner, hashes);
    return weights;
}

/* Counts the items of one side, with the weights and without. */
static void fill_side(Worker *worker, void *argument, size_t side, size_t end)
{
    Sides *sides = argument;
    Spam *spam = &sides->spams[side];
    const Sequences *sequences = spam->sequences;
    uint32_t *distinct = NEW_ZEROED(worker, uint32_t, sequences->item_count);
    uint32_t *counts = NEW_ZEROED(worker, uint32_t, sequences->item_count);
    uint32_t *last_seen = new_id_map(worker, sequences->item_count);

    (void)end;
    for (uint32_t i = 0; i < spam->searched.count; i++) {
        uint32_t sequence = spam->searched.ids[i];

        for (uint32_t at = sequences->first_events[sequence];
             at < sequences->first_events[sequence + 1]; at++) {
            uint32_t item = sequences->events[at].item;
            bool is_first = last_seen[item] != sequence;

            distinct[item] += is_first;
            counts[item] += is_first * sides->weights[sequence];
            last_seen[item] = sequence;
            job_tick(worker, 3);
        }
        if (side == OTHERS || holds_required(&spam->query, last_seen, sequence))
            sides->useful_weights[sequence] = sides->weights[sequence];
    }
    job_free(worker, last_seen);
    spam->item_counts = distinct;
    sides->counts[side] = counts;
}

Sides sides_create(Worker *owner, const Sequences *sequences, const SequenceQuery *query,
                   const Contrast *contrast)
{
    Sides sides = {
        .weights = weigh_sequences(owner, sequences, contrast->labelled),
        .useful_weights = NEW_ZEROED(owner, uint32_t, sequences->count),
        .totals = {contrast->label_total, (uint32_t)sequences->count - contrast->label_total}};

    for (Side side = LABELLED; side < SIDES; side++) {
        uint32_t *searched = NEW(owner, uint32_t, sides.totals[side]);
        Spam *spam = &sides.spams[side];

        *spam = (Spam){sequences, *query, .searched = {searched, 0}};
        spam->query.pattern.min_count = 1;
        for (uint32_t sequence = 0; sequence < sequences->count; sequence++)
            if (sides.weights[sequence] > 0 &&
                test_bit(contrast->labelled, sequence) == (side == LABELLED))
                searched[spam->searched.count++] = sequence;
    }
    parallel_for(owner, SIDES, 1, fill_side, &sides);
    if (!sequences->windows)
        sides.masks = position_masks_create(owner, sequences, sides.spams[OTHERS].searched);
    return sides;
}

uint32_t weigh_occurrences(Worker *worker, const uint32_t *weights, OccurrenceList list)
{
    uint32_t count = 0;
    uint32_t last = NO_ID;

    for (const Occurrence *at = list.begin; at != list.end; last = at++->sequence)
        count += (at->sequence != last) * weights[at->sequence];
    job_tick(worker, (size_t)(list.end - list.begin));
    return count;
}
