/* Keeps the k best records that any thread offers, and tells searches what can still enter. */
#ifndef PG_MINE_TOP_K_H
#define PG_MINE_TOP_K_H

#include "base/job.h"

/* A higher score is better. Between equal scores, the record whose words sort first is. */
typedef struct Ranked {
    uint64_t score;
    size_t length;
    uint32_t words[];
} Ranked;

typedef struct TopK {
    pthread_mutex_t lock;
    uint64_t k;
    Ranked **heap; /* the worst is first */
    size_t count;
    size_t capacity;
    _Alignas(CACHE_LINE) atomic_uint_fast64_t floor;
} TopK;

TopK *top_k_create(Worker *worker, uint64_t k);

/* Returns whether the record is among the best so far. */
bool top_k_offer(Worker *worker, TopK *top, uint64_t score, const uint32_t *words, size_t length);

/* No record with a lower score can enter any more. `top` may be NULL. */
static inline uint64_t top_k_floor(const TopK *top)
{
    return top ? atomic_load_explicit(&top->floor, memory_order_relaxed) : 0;
}

/* The most frequent pattern wins, then the shorter one. */
static inline uint64_t pattern_score(uint32_t count, uint32_t length)
{
    return (uint64_t)count << 32 | (UINT32_MAX - length);
}

static inline uint32_t score_count(uint64_t score)
{
    return (uint32_t)(score >> 32);
}

/* Sorts the heap, best first. Nothing may be offered afterwards. */
void top_k_finish(Worker *worker, TopK *top);

#endif
