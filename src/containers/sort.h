/* In-place ascending sorts. Unlike qsort they allocate nothing and notice a cancel. */
#pragma once

#include "runtime/job.h"

typedef struct Keyed {
    uint64_t key;
    uint32_t value;
} Keyed;

/* A number and its count as one word, which sorts by descending count. */
static inline uint64_t with_count(uint32_t number, uint32_t count)
{
    return (uint64_t)~count << 32 | number;
}

static inline uint32_t count_of(uint64_t counted)
{
    return ~(uint32_t)(counted >> 32);
}

void sort_ids(Worker *worker, uint32_t *elements, size_t count);
void sort_words(Worker *worker, uint64_t *elements, size_t count);
void sort_keyed(Worker *worker, Keyed *elements, size_t count);

/* The word that would be at `place` if they were sorted. It reorders them. */
uint64_t select_word(Worker *worker, uint64_t *words, size_t count, size_t place);

/*
 * The fastest for a few ids, which must be distinct and below 2^31. It is not in place, and reads
 * up to RANKED_AT_ONCE ids past the last.
 */
#define RANKED_AT_ONCE 8
void sort_by_ranking(Worker *worker, const uint32_t *ids, size_t count, uint32_t *sorted);

/*
 * For lists of the given lengths that will lie end to end. Entry i + 1 is where list i's next
 * element goes; once all are filled, entry i is where list i starts.
 */
uint32_t *list_cursors(Worker *worker, const uint32_t *lengths, size_t count);

/* Also drops repeats and NO_ID, and returns how many ids are left. */
uint32_t sort_distinct_ids(Worker *worker, uint32_t *ids, size_t count);
