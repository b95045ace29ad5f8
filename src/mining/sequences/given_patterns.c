/*
 * Counts the patterns that a user has given. They go in the order of their first ids, so that
 * neighbours share their prefixes.
 */
#include "containers/sort.h"
#include "mining/sequences/pattern_counter.h"
#include "runtime/threads.h"

#define RANGES_PER_THREAD 8

typedef struct Counting {
    const Sequences *sequences;
    const GivenLists *patterns;
    Sink sink;
    const PatternCounter *counter;
    Keyed *order;
} Counting;

IdSpan given_pattern(Worker *worker, const GivenLists *patterns, size_t index, IdVector *room)
{
    IdSpan given = given_ids(patterns, index, 1);
    uint32_t *ids = VECTOR_RESERVE(worker, room, given.count);
    uint32_t length = 0;

    for (uint32_t i = 0, first = 0; i < given.count; i++) {
        ids[length++] = patterns->item_of_id[item_of(given.ids[i])];
        if (i + 1 < given.count && !(given.ids[i + 1] & NEW_STEP))
            continue;
        length = first + sort_distinct_ids(worker, ids + first, length - first);
        ids[first] |= NEW_STEP;
        first = length;
    }
    job_tick(worker, 20 * (size_t)given.count);
    return (IdSpan){ids, length};
}

uint32_t rarest_in_pattern(const uint32_t *item_counts, IdSpan pattern)
{
    uint32_t rarest = item_of(pattern.ids[0]);

    for (uint32_t i = 1; i < pattern.count; i++)
        if (item_counts[item_of(pattern.ids[i])] < item_counts[rarest])
            rarest = item_of(pattern.ids[i]);
    return rarest;
}

/* Packs as many of the pattern's first ids as fit a word, to sort patterns by. */
static uint64_t leading_ids(IdSpan pattern, size_t item_count)
{
    int bits = WORD_BITS - __builtin_clzll(2 * item_count);
    uint64_t key = 0;

    for (int i = 0; i < (int)MIN(pattern.count, (uint32_t)(WORD_BITS / bits)); i++)
        key |= (2 * (uint64_t)item_of(pattern.ids[i]) + pattern.ids[i] / NEW_STEP + 1)
               << (WORD_BITS - (i + 1) * bits);
    return key;
}

static void count_range(Worker *worker, void *argument, size_t at, size_t end)
{
    const Counting *counting = argument;
    const Sequences *sequences = counting->sequences;
    IdVector room = {0};

    for (; at < end; at++) {
        uint32_t index = counting->order[at].value;
        IdSpan pattern = given_pattern(worker, counting->patterns, index, &room);
        Finding found = {given_ids(counting->patterns, index, 1)};

        if (sequences->item_counts[rarest_in_pattern(sequences->item_counts, pattern)] > 0)
            found.count = pattern_count(worker, counting->counter, pattern);
        sink_put(worker, counting->sink, &found);
        job_step_done(worker->job);
    }
    job_free(worker, room.data);
}

void patterns_count(Worker *owner, const Sequences *sequences, const GivenLists *patterns,
                    Sink sink)
{
    Counting counting = {sequences, patterns, sink,
                         pattern_counter_create(owner, sequences, sequences->item_counts, 1),
                         NEW(owner, Keyed, patterns->count)};
    IdVector room = {0};

    for (uint32_t i = 0; i < patterns->count; i++)
        counting.order[i] = (Keyed){
            leading_ids(given_pattern(owner, patterns, i, &room), sequences->item_count), i};
    sort_keyed(owner, counting.order, patterns->count);
    job_name_algorithm(owner, "shared prefixes, on the CPU alone");
    job_begin_steps(owner->job, patterns->count);
    parallel_for(owner, patterns->count,
                 patterns->count / RANGES_PER_THREAD / (size_t)owner->job->threads + 1, count_range,
                 &counting);
}
