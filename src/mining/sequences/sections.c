/* Buckets sequences by length. */
#include "mining/sequences/sections.h"

#define NARROWEST 4
#define BUCKETS 5
#define SAMPLED_SEQUENCES 1024

static int bucket_of(uint64_t steps)
{
    return __builtin_ctzll(power_of_two_from(MAX(steps, NARROWEST)) / NARROWEST);
}

uint64_t bitmap_steps(Worker *worker, const Sequences *sequences, uint32_t sequence)
{
    job_tick(worker, 5);
    if (!sequences->windows) {
        const uint32_t *events = sequences->first_events + sequence;

        return events[0] < events[1] ? sequences->events[events[1] - 1].step + 1 : 0;
    }

    const uint32_t *firsts = sequences->first_steps + sequence;
    uint64_t bits = sequences->has_span ? 0 : firsts[1] - firsts[0];
    Stretch stretch = {0};
    while (sequences->has_span &&
           next_stretch(sequences->windows + firsts[0], firsts[1] - firsts[0], &stretch))
        bits += stretch.end - stretch.first;
    job_tick(worker, stretch.first + 5);
    return bits;
}

double estimate_bitmap_steps(Worker *worker, const Sequences *sequences)
{
    size_t spacing = sequences->has_span ? 1 : divide_up(sequences->count, SAMPLED_SEQUENCES);
    double bits = 0;

    for (size_t sequence = 0; sequence < sequences->count; sequence += spacing)
        bits += (double)bitmap_steps(worker, sequences, (uint32_t)sequence);
    return bits * (double)spacing;
}

Sections sections_assign(Worker *worker, Arena *arena, uint64_t *steps_to_bits, size_t count)
{
    static const uint64_t ends[BUCKETS] = {0x8888888888888888, 0x8080808080808080,
                                           0x8000800080008000, 0x8000000080000000,
                                           0x8000000000000000};
    uint64_t next_bit[BUCKETS] = {0};
    Sections sections = {0};
    uint32_t word = 0;

    for (size_t i = 0; i < count; i++) {
        if (steps_to_bits[i] > WORD_BITS)
            sections.long_count++;
        else if (steps_to_bits[i] > 0)
            next_bit[bucket_of(steps_to_bits[i])] += NARROWEST << bucket_of(steps_to_bits[i]);
    }
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        sections.short_words += (uint32_t)words_for(next_bit[bucket]);
    sections.ends = arena_push_words(worker, arena, sections.short_words);
    sections.long_starts = ARENA_NEW(worker, arena, uint32_t, sections.long_count + 1);
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        size_t words = words_for(next_bit[bucket]);

        next_bit[bucket] = (uint64_t)word * WORD_BITS;
        while (words-- > 0)
            sections.ends[word++] = ends[bucket];
    }

    uint32_t *long_start = sections.long_starts;
    for (size_t i = 0; i < count; i++) {
        uint64_t steps = steps_to_bits[i];

        if (steps > WORD_BITS) {
            steps_to_bits[i] = (uint64_t)word * WORD_BITS;
            *long_start++ = word;
            word += (uint32_t)words_for(steps);
        } else if (steps > 0) {
            steps_to_bits[i] = next_bit[bucket_of(steps)];
            next_bit[bucket_of(steps)] += NARROWEST << bucket_of(steps);
        }
    }
    job_tick(worker, 4 * count);
    sections.words = *long_start = word;
    return sections;
}
