/*
 * Extrapolates the time of BiBit's Algorithm 1 on one thread, for rows of 0s and 1s on standard
 * input. Every pair is intersected. Patterns are sampled by hash, so that the number of distinct
 * ones is estimated without bias, and some of those are completed by a pass over all rows, as
 * published.
 *
 *   plain_bibit MIN_COLUMNS
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORDS 4
#define MOST_ROWS 32768
#define SAMPLING 512
#define SLOTS (1 << 22)
#define COMPLETED 5000

typedef struct Bits {
    uint64_t words[WORDS];
} Bits;

static Bits rows[MOST_ROWS];
static Bits sample[COMPLETED];
static uint64_t seen[SLOTS];

static double seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}

static bool is_new(uint64_t hash)
{
    size_t at = hash / SAMPLING % SLOTS;

    while (seen[at] != 0 && seen[at] != hash)
        at = (at + 1) % SLOTS;

    bool was_free = seen[at] == 0;
    seen[at] = hash;
    return was_free;
}

static long sample_patterns(int count, long min_columns)
{
    long distinct = 0;

    for (int a = 0; a < count; a++) {
        for (int b = 0; b < a; b++) {
            Bits pattern;
            uint64_t hash = 0;
            int ones = 0;

            for (int i = 0; i < WORDS; i++) {
                pattern.words[i] = rows[a].words[i] & rows[b].words[i];
                ones += __builtin_popcountll(pattern.words[i]);
                hash = (hash ^ pattern.words[i]) * 0x9E3779B97F4A7C15;
                hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
                hash ^= hash >> 32;
            }
            if (ones >= min_columns && hash % SAMPLING == 0 && is_new(hash))
                sample[distinct++ % COMPLETED] = pattern;
        }
    }
    return distinct;
}

static long count_tids(int count, const Bits *pattern)
{
    long tids = 0;

    for (int row = 0; row < count; row++) {
        uint64_t missing = 0;

        for (int i = 0; i < WORDS; i++)
            missing |= pattern->words[i] & ~rows[row].words[i];
        tids += missing == 0;
    }
    return tids;
}

int main(int argc, char **argv)
{
    char line[64 * WORDS + 2];
    int count = 0;
    long tids = 0;

    for (; count < MOST_ROWS && fgets(line, sizeof line, stdin); count++)
        for (int column = 0; line[column] >= '0' && column < 64 * WORDS; column++)
            rows[count].words[column / 64] |= (uint64_t)(line[column] == '1') << column % 64;

    double start = seconds();
    long distinct = sample_patterns(count, argc > 1 ? strtol(argv[1], NULL, 10) : 2);
    double paired = seconds();
    long completed = distinct < COMPLETED ? distinct : COMPLETED;

    for (long i = 0; i < completed; i++)
        tids += count_tids(count, &sample[i]);
    printf("%f %ld %ld\n",
           paired - start +
               (seconds() - paired) * (double)(distinct * SAMPLING) / (double)completed,
           distinct * SAMPLING, tids);
    return 0;
}
